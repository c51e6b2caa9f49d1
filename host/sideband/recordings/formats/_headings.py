"""What the text around a table says: the columns' names and units, and the sample rate."""

import re
from dataclasses import dataclass
from itertools import pairwise

from sideband.errors import InputError
from sideband.recordings.formats._layout import SPACES, Layout, kind_of, split
from sideband.recordings.limits import MAX_CELL_LENGTH
from sideband.recordings.quantities import (
    NUMBER,
    key,
    parse_unit,
    split_units,
    stated_rate_hz,
    to_float,
)
from sideband.recordings.table import Column

SOURCE_KEY = "sideband source"

_SIDE_ROWS = 40  # some scopes write their settings beside the first samples
_HEADING_ROWS = 12
_MEASUREMENT = re.compile(r"[-+]?\d+(?:[.,]\d+ ?| )[^\W\d]{1,3}")  # 20.0ms; 1A may be a name
_UNIT_KEY = re.compile(r"(vert(ical)?|hor(z|izontal)|time|[xyvh])?units?(label)?:?|xdimension")
_NAMES_KEY = re.compile(r"(signal|trace|ch(annel)?|source)(name)?s?:?|names?:?|title:?")


@dataclass(frozen=True)
class Headings:
    columns: list[Column]
    width: int  # cells that a row may fill
    names: list[str]
    rate_hz: float | None
    source: str


def read_headings(lines: list[str], layout: Layout) -> Headings:
    above = [_cells(line, layout) for line in lines[: layout.start]]
    above = [cells for cells in above if any(cells)]
    names, units = _names_and_units(_aligned(above, layout), layout)
    beside = [split(line, layout.separator) for line in lines[layout.start :][:_SIDE_ROWS]]
    settings = _settings(lines[: layout.start], above, beside, layout)
    named = names + [""] * (len(layout.kinds) - len(names))
    columns = []
    for at, (name, unit) in enumerate(split_units(named)):
        kind = layout.kinds[at : at + 1] or "-"
        if kind in "nc" or name:
            unit = _cell(units, at).strip("()[]- ") or unit
            if kind == "n":
                name, unit = _named_in_each_row(layout, at, name, unit, _cell(named, at + 1))
            columns.append(Column(at + 1, name, unit, clock=kind == "c"))
            if kind == "n":
                columns[-1].resolution = _resolution([cells[at] for cells in layout.sample])
        elif kind == "t":
            _check_no_samples_in([cells[at] for cells in layout.sample], at)
    _add_stated_units(columns, above, beside, layout)

    source = next((value for name, value in settings if key(name) == key(SOURCE_KEY)), "file")
    return Headings(columns, len(named), names, stated_rate_hz(settings), source)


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


def _named_in_each_row(
    layout: Layout, at: int, name: str, unit: str, next_name: str
) -> tuple[str, str]:
    """A column's name and unit, where every row repeats them, as in `Current = 512 mA`."""

    def constant(at: int) -> str:
        texts = {_cell(cells, at) for cells in layout.sample} if at >= 0 else set()
        return texts.pop() if len(texts) == 1 and layout.kinds[at : at + 1] == "t" else ""

    label = constant(at - 1)
    if label.endswith((":", "=")) and not name:
        name, unit = split_units([label[:-1] or constant(at - 2)])[0]
    after = constant(at + 1) if re.fullmatch("|.*unit.*|einheit", key(next_name)) else ""
    return name, unit or (after if parse_unit(after) else "")


def _check_no_samples_in(texts: list[str], at: int) -> None:
    """Passing over such a column would lose a phase."""
    number = r"(?:^|[ :=,;])-?\d+[.,]\d+ ?\w{0,2}$|^b?[\[({<$']-?\d+(?:[.,]\d+)?$"
    found = [re.search(number, text) for text in texts]
    if all(found) and len({match[0] for match in found if match}) > 4:
        raise InputError(
            f"column {at + 1} mixes text with numbers, as in {texts[0]!r}: "
            "give each number a cell of its own"
        )


def _cell(cells: list[str], at: int) -> str:
    return cells[at] if at < len(cells) else ""


def _cells(line: str, layout: Layout) -> list[str]:
    line = re.sub(r"^(#+|%|//) *(?=[^\W_])", "", line)
    if layout.separator != SPACES:
        return split(line, layout.separator)
    line = line[: MAX_CELL_LENGTH * len(layout.kinds)]
    # Headings have spaces of their own: take the way of cutting that fits the table.
    ways = (re.split(r"\s{2,}|\t", line.strip()), re.split(r"\s+(?![\s(\[])", line.strip()))
    return next((way for way in ways if len(way) == len(layout.kinds)), split(line, SPACES))


def _names_and_units(above: list[list[str]], layout: Layout) -> tuple[list[str], list[str]]:
    """The nearest row that names the columns, and any row of units under it."""
    numeric = layout.numeric
    units: list[str] = []
    for higher, cells in reversed(list(pairwise([[], *above]))[-_HEADING_ROWS:]):
        own = [cell for at in numeric if (cell := _cell(cells, at))]
        if len(own) < max(1, len(numeric) - 1) and not (own and all(map(_is_unit, own))):
            continue
        if layout.separator == SPACES and len(cells) != len(layout.kinds):
            continue
        if _UNIT_KEY.fullmatch(key(cells[0])) and (0 not in numeric or len(numeric) == 1):
            continue
        if len(own) > 1 and all(_MEASUREMENT.fullmatch(cell) for cell in own[1:]):
            continue
        if not units and _are_units(own):
            units = cells
            continue
        numbered = (units or cells is above[-1]) and _are_numbered(own)
        complete = len(own) == len(numeric) or not _cell(cells, numeric[0])
        alike = len(own) > 1 and len(set(own)) == 1  # a setting that the channels share
        if complete and not alike and (numbered or kind_of(own[-1]) == "t"):
            over = [_cell(higher, at) for at in numeric]
            return cells, units or (
                higher if all(map(parse_unit, over)) and _are_units(over) else []
            )
    return units, units if _are_units([cell for cell in units if len(cell) > 1]) else []


def _is_unit(cell: str) -> bool:
    return bool(
        parse_unit(cell) or re.fullmatch(r"[(\[].*[)\]]|°.?|%|-|deg ?[CF]?|rpm|N ?m|g", cell)
    )


def _are_units(cells: list[str]) -> bool:
    if len(cells) > 1 and sorted(map(key, cells[-2:])) in (["a", "b"], ["u", "v"], ["v", "w"]):
        return False
    return bool(cells) and 2 * sum(map(_is_unit, cells)) >= len(cells)


def _are_numbered(cells: list[str]) -> bool:
    return all(re.fullmatch(r"\d", cell) for cell in cells[1:])


def _settings(
    preamble: list[str], above: list[list[str]], beside: list[list[str]], layout: Layout
) -> list[tuple[str, str]]:
    """Everything that may be a name and its value: on one line, or one under the other."""
    pairs = []
    for line in preamble:
        for found in re.finditer(
            r"([^\W\d][\w ()\[\]/]{0,40})[:=][ \t]*((?:[^\t;|\",]|,\d)+)", line
        ):
            pairs.append((found[1], found[2]))
    spread = [split(line, s) for line in preamble for s in {",", ";", "\t"} - {layout.separator}]
    sides = [[c if at not in layout.numeric else "" for at, c in enumerate(row)] for row in beside]
    for cells in above + spread + sides:
        filled = [cell for cell in cells if cell]
        for name, value, after in zip(filled, filled[1:], [*filled[2:], ""], strict=False):
            if kind_of(name) == "t":
                pairs.append((name, f"{value} {after}" if parse_unit(after) else value))
    for upper, lower in pairwise(above + beside[:1] if len(above) == 1 else above):
        pairs += [
            pair
            for at, pair in enumerate(zip(upper, lower, strict=False))
            if at not in layout.numeric or lower is not beside[0]
        ]
    return pairs


def _climbs(column: Column, beside: list[list[str]], layout: Layout) -> bool:
    """Whether it counts time or samples, both in the first rows and further down."""
    for rows in (beside, layout.sample):
        cells = [
            cell for row in rows if re.fullmatch(NUMBER, cell := _cell(row, column.number - 1))
        ]
        values = [to_float(cell) for cell in cells]
        if values != sorted(values):
            return False
    return len(set(values)) > 1


def _add_stated_units(
    columns: list[Column], above: list[list[str]], beside: list[list[str]], layout: Layout
) -> None:
    """Use rows such as `Vertical Units,V`, `Units,CH1:V CH2:A` and `Unit: mA`."""
    numeric = [column for column in columns if column.number - 1 in layout.numeric]
    counters = [c for c in numeric if c.clock or re.match("time|xvalue", key(c.name))]
    if numeric[0] not in counters and _climbs(numeric[0], beside, layout):
        counters.append(numeric[0])
    for cells in above + beside:
        first, *rest = re.split("[:=]", cells[0], maxsplit=1)
        if not _UNIT_KEY.fullmatch(name := key(first)):
            continue
        units = [
            unit.strip("()[] ")
            for cell in rest + cells[1:]
            if kind_of(cell) == "t"
            for unit in re.findall(r":(\S+)", cell) or [cell]
        ]
        along_time = re.match("h|x|time", name)
        targets = [column for column in numeric if column not in counters]
        if along_time:
            targets = counters
            units = ["s" if key(unit) == "time" else unit for unit in units[:1]]
        elif len(units) == len(numeric) and len(set(units)) > 1:
            targets = numeric
        if len(set(units)) == 1:
            units = units[:1] * len(targets)
        if len(units) == len(targets):
            for column, unit in zip(targets, units, strict=True):
                if column.unit and column.unit != unit and not parse_unit(column.unit):
                    column.name += f" ({column.unit})"  # the brackets held a remark
                column.unit = column.unit if parse_unit(column.unit) else unit


def _resolution(cells: list[str]) -> float | None:
    """The last digit, of numbers that are all printed to the same one."""
    if not any(cell.endswith("0") for cell in cells):
        return None
    found = [re.fullmatch(r"[-+]?\d*[.,](\d+)", cell) for cell in cells]
    decimals = {len(match[1]) if match else None for match in found}
    return 10.0**-digits if len(decimals) == 1 and (digits := decimals.pop()) else None
