"""What the text around a table says: the columns' names and units, and the sample rate."""

import re
from dataclasses import dataclass
from itertools import pairwise

from sideband.errors import InputError
from sideband.recordings.formats._layout import SPACES, Layout, cell_at, kind_of, split
from sideband.recordings.formats._settings import (
    UNIT_KEY,
    add_groups,
    add_stated_units,
    climbs,
    named_values,
)
from sideband.recordings.limits import MAX_CELL_LENGTH
from sideband.recordings.names import names_a_current, names_a_voltage
from sideband.recordings.quantities import (
    is_unit,
    key,
    parse_unit,
    split_units,
    stated_rate_hz,
)
from sideband.recordings.table import Column

SOURCE_KEY = "sideband source"

_SIDE_ROWS = 40  # some scopes write their settings beside the first samples
_HEADING_ROWS = 12
# 20.0ms or Vpp=2; 1A may be a name
_MEASUREMENT = re.compile(r"[-+]?\d+(?:[.,]\d+ ?| )[^\W\d]{1,3}|[^=]+= ?[-+]?\d.*")
_QUOTED = re.compile(r'(?m)(?:^|(?<=[,;\t]))"(?:[^"]|""){0,200}"(?=[,;\t]|$)')
_SCALE_KEY = re.compile(r"(vert(ical)?|y)(scale|inc|mult):?")
_NAMES_KEY = re.compile(r"(signal|trace|ch(annel)?|source)(name)?s?:?|names?:?|title:?")


@dataclass(frozen=True)
class Headings:
    columns: list[Column]
    width: int  # cells that a row may fill
    names: list[str]
    above: list[list[str]]
    rate_hz: float | None
    source: str
    scaled: bool  # the settings give volts or amperes for each division


def read_headings(lines: list[str], layout: Layout) -> Headings:
    # A spreadsheet keeps the line breaks of a heading, in quotes.
    preamble = _QUOTED.sub(
        lambda cell: cell[0].replace("\n", " "), "\n".join(lines[: layout.start])
    )
    above = [cells for line in preamble.split("\n") if any(cells := _cells(line, layout))]
    beside = [split(line, layout.separator) for line in lines[layout.start :][:_SIDE_ROWS]]
    rows = _filled_out(_aligned(above, layout), beside, layout)
    groups, names, units = _heading_rows(rows, layout)
    settings = named_values(lines[: layout.start], above, beside, layout)
    named = _told_apart(names, rows, layout) + [""] * (len(layout.kinds) - len(names))
    columns = []
    for at, (name, unit) in enumerate(split_units(named)):
        kind = layout.kinds[at : at + 1] or "-"
        if kind in "nc" or name:
            unit = _unit_in(cell_at(units, at)) or unit
            if kind == "n":
                name, unit = _named_in_each_row(layout, at, name, unit, cell_at(named, at + 1))
            columns.append(Column(at + 1, name, unit, clock=kind == "c"))
            if kind == "n":
                columns[-1].resolution = _resolution([cells[at] for cells in layout.sample])
        elif kind == "t":
            _check_no_samples_in([cells[at] for cells in layout.sample], at)
    add_groups(columns, groups, beside, layout)
    add_stated_units(columns, above, beside, layout)
    _check_not_in_turn(beside, named, layout)

    source = next((value for name, value in settings if key(name) == key(SOURCE_KEY)), "file")
    scaled = any(_SCALE_KEY.fullmatch(key(name)) for name, _ in settings)
    return Headings(columns, len(named), names, above, stated_rate_hz(settings), source, scaled)


def _aligned(above: list[list[str]], layout: Layout) -> list[list[str]]:
    """Some loggers start each row of settings with its name, and give the table no such column."""
    wider = [cells for cells in above if sum(map(bool, cells)) == len(layout.kinds) + 1]
    if not any(_NAMES_KEY.fullmatch(key(cells[0])) for cells in wider):
        return above
    return [
        cells[1:] if cells in wider else cells
        for cells in above
        if cells not in wider or _NAMES_KEY.fullmatch(key(cells[0]))
    ]


def _filled_out(above: list[list[str]], beside: list[list[str]], layout: Layout) -> list[list[str]]:
    """Headings that are one short leave out a first column of counts, as R does, or the last."""
    last = above[-1] if above else []
    if len(last) != len(layout.kinds) - 1 or not any(map(names_a_current, last)):
        return above
    first, *others = (names_a_current(name) or names_a_voltage(name) for name in last)
    if not all(others) or not (first or re.match(r"(?i)t\b|time", last[0])):
        return above  # a title, or a setting
    if climbs(1, beside, layout) and (first or climbs(2, beside, layout)):
        return [*above[:-1], ["", *last]]
    return [*above[:-1], [*last, f"column {len(layout.kinds)}"]] if others else above


def _told_apart(names: list[str], above: list[list[str]], layout: Layout) -> list[str]:
    """Where all channels have one heading, such as a date, a row of settings may name them."""
    own = [cell_at(names, at) for at in layout.numeric]
    if len(set(own)) > 2 or own.count(own[-1]) < 2 or split_units(own)[-1][1]:
        return names
    better = next((cells for cells in above if _NAMES_KEY.fullmatch(key(cells[0]))), [])
    if len(better) < len(layout.kinds):
        return names
    return [cell_at(better, at) if name == own[-1] else name for at, name in enumerate(names)]


def _named_in_each_row(
    layout: Layout, at: int, name: str, unit: str, next_name: str
) -> tuple[str, str]:
    """A column's name and unit, where every row repeats them, as in `Current = 512 mA`."""

    def constant(at: int) -> str:
        texts = {cell_at(cells, at) for cells in layout.sample} if at >= 0 else set()
        return texts.pop() if len(texts) == 1 and layout.kinds[at : at + 1] == "t" else ""

    label = constant(at - 1)
    if label.endswith((":", "=")) and not name:
        name, unit = split_units([label[:-1] or constant(at - 2)])[0]
    if re.fullmatch("|.*unit.*|einheit", key(next_name)):
        after = {cell_at(cells, at + 1) for cells in layout.sample}
        if all(map(parse_unit, after)) and len(set(map(parse_unit, after))) > 1:
            raise InputError(
                f"column {at + 1} changes its unit, between {' and '.join(sorted(after))}: "
                "record on one range"
            )
        unit = unit or next(filter(parse_unit, [constant(at + 1)]), "")
    return name, unit


def _check_not_in_turn(rows: list[list[str]], names: list[str], layout: Layout) -> None:
    """Channels that take turns in one column would pass for one signal at a higher rate."""
    rows = [cells for cells in rows if any(cells)]
    for at, kind in enumerate(layout.kinds):
        tags = [cell_at(cells, at) for cells in rows]
        turn = list(dict.fromkeys(tags))
        tagging = kind == "t" or re.fullmatch(r"(ch(annel)?|phase|sensor)(id)?", key(names[at]))
        if tagging and 1 < len(turn) <= len(tags) / 4 and tags[len(turn) :] == tags[: -len(turn)]:
            raise InputError(
                f"its rows take turns, between {', '.join(tag.strip(':') for tag in turn)}: "
                "save it with a column for each channel and a row for each sample"
            )


def _check_no_samples_in(texts: list[str], at: int) -> None:
    """Passing over such a column would lose a phase."""
    number = r"(?:^|[ :=,;])-?\d+[.,]\d+ ?\w{0,2}$|^b?[\[({<$']-?\d+(?:[.,]\d+)?$"
    found = [re.search(number, text) for text in texts]
    if all(found) and len({match[0] for match in found if match}) > 4:
        raise InputError(
            f"column {at + 1} mixes text with numbers, as in {texts[0]!r}: "
            "give each number a cell of its own"
        )


def _cells(line: str, layout: Layout) -> list[str]:
    line = re.sub(r"^(#+|%|//) *(?=[^\W_])", "", line)
    if layout.separator != SPACES:
        return split(line, layout.separator)
    line = line[: MAX_CELL_LENGTH * len(layout.kinds)]
    # Headings have spaces of their own: take the way of cutting that fits the table.
    ways = (re.split(r"\s{2,}|\t", line.strip()), re.split(r"\s+(?![\s(\[])", line.strip()))
    fitting = (way for way in ways if len(way) == len(layout.kinds) and '"' not in line)
    return next(fitting, split(line, SPACES))


def _heading_rows(above: list[list[str]], layout: Layout) -> tuple[list[str], ...]:
    """The nearest row that names the columns, between the row over it and any row of units."""
    numeric = layout.numeric
    units: list[str] = []
    for higher, cells in reversed(list(pairwise([[], *above]))[-_HEADING_ROWS:]):
        own = [cell for at in numeric if (cell := cell_at(cells, at))]
        if len(own) < max(1, len(numeric) - 1) and not (own and all(map(_is_unit, own))):
            continue
        if layout.separator == SPACES and len(cells) != len(layout.kinds):
            continue
        if UNIT_KEY.fullmatch(key(cells[0])) and (0 not in numeric or len(numeric) == 1):
            continue
        if len(numeric) == 1 and stated_rate_hz([(cells[0], cell_at(cells, 1))]):
            continue
        if len(numeric) > 1 and all(_MEASUREMENT.fullmatch(cell) for cell in own[1:] or own):
            continue
        if not units and _are_units(own):
            units = cells
            continue
        numbered = (units or cells is above[-1]) and _are_numbered(own)
        complete = len(own) == len(numeric) or not cell_at(cells, numeric[0])
        alike = len(own) > 1 and len(set(own)) == 1  # a setting that the channels share
        if complete and not alike and (numbered or kind_of(own[-1]) == "t"):
            over = [cell_at(higher, at) for at in numeric]
            if all(map(parse_unit, over)) and _are_units(over):
                return [], cells, units or higher
            return higher, cells, units or _units_further_up(above[: above.index(cells)], layout)
    if not _are_units([cell for cell in units if len(cell) > 1]):
        return [], units, []
    return [], units, [cell if _is_unit(cell) else "" for cell in units]  # as in `ms,adc`


def _units_further_up(above: list[list[str]], layout: Layout) -> list[str]:
    """A row such as `s,mA,mA`, where rows of remarks stand between it and the samples."""
    for cells in above:
        time, *others = (parse_unit(cell_at(cells, at)) for at in layout.numeric)
        if time and time[0] == "s" and any(unit and unit[0] in "AV" for unit in others):
            return cells
    return []


def _unit_in(cell: str) -> str:
    """Of a cell in the row of units, which may be `Time (ms)` beside `Amps`."""
    unit = split_units([cell])[0][1]
    return unit if parse_unit(unit) and not parse_unit(cell) else cell.strip("()[]- ")


def _is_unit(cell: str) -> bool:
    return is_unit(cell) or bool(re.fullmatch(r"[(\[].*[)\]]|°.|-|deg [CF]|N m", cell))


def _are_units(cells: list[str]) -> bool:
    if len(cells) > 1 and sorted(map(key, cells[-2:])) in (["a", "b"], ["u", "v"], ["v", "w"]):
        return False
    names = [cell for cell in cells if not _is_unit(cell) and not split_units([cell])[0][1]]
    if any(names_a_current(name) or names_a_voltage(name) for name in names):
        return False
    return bool(cells) and 2 * sum(map(_is_unit, cells)) >= len(cells)


def _are_numbered(cells: list[str]) -> bool:
    return all(re.fullmatch(r"\d", cell) for cell in cells[1:])


def _resolution(cells: list[str]) -> float | None:
    """The last digit, of numbers that are all printed to the same one."""
    if not any(cell.endswith("0") for cell in cells):
        return None
    found = [re.fullmatch(r"[-+]?\d*[.,](\d+)", cell) for cell in cells]
    decimals = {len(match[1]) if match else None for match in found}
    return 10.0**-digits if len(decimals) == 1 and (digits := decimals.pop()) else None
