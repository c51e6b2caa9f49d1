"""What a text says beyond its columns' names: settings, and units that are stated apart."""

import re
from itertools import pairwise

from sideband.recordings.formats._layout import Layout, cell_at, kind_of, split
from sideband.recordings.names import implied_unit, is_voltage
from sideband.recordings.quantities import NUMBER, key, parse_unit, split_units, to_float
from sideband.recordings.table import Column

UNIT_KEY = re.compile(
    r"(vert(ical)?|hor(z|izontal)|time|[xyvh]|[xy]-?axis|current|engineering|ch(?:annel)?(?P<ch>\d+))?"
    r"(units?(label)?|einheit|unité|unidad):?|xdimension"
)
_SPACED = re.compile(r"[#% ]*([^\W\d][^\d,;:=]{0,40}) (\d\S*(?: \D{1,10})?)")  # Rate 4096 Hz


def named_values(
    preamble: list[str], above: list[list[str]], beside: list[list[str]], layout: Layout
) -> list[tuple[str, str]]:
    """Everything that may be a name and its value: on one line, or one under the other."""
    pairs = []
    for line in preamble:
        for found in re.finditer(
            r"([^\W\d][\w ()\[\]/]{0,40})[:=][ \t]*((?:[^\t;|\",]|,\d)+)", line
        ):
            pairs.append((found[1], found[2]))
        if spaced := _SPACED.fullmatch(line.strip()):
            pairs.append((spaced[1].strip(), spaced[2]))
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


def climbs(number: int, beside: list[list[str]], layout: Layout) -> bool:
    """Whether a column counts time or samples, both in the first rows and further down."""
    if layout.kinds[number - 1 : number] == "c":
        return True
    for rows in (beside, layout.sample):
        cells = [cell for row in rows if re.fullmatch(NUMBER, cell := cell_at(row, number - 1))]
        values = [to_float(cell) for cell in cells]
        if values != sorted(values):
            return False
    return len(set(values)) > 1


def add_groups(
    columns: list[Column], groups: list[str], beside: list[list[str]], layout: Layout
) -> None:
    """Use merged headings, such as `Current (mA)` over `L1`, `L2` and `L3`."""
    if any(re.search(r"(?<!\w)\d|[:=]", cell) or UNIT_KEY.fullmatch(key(cell)) for cell in groups):
        return  # a setting, or a title that gives one
    names = [column.name for column in columns]
    for column in columns:
        over = [cell for cell in groups[: column.number] if cell] or [""]
        name, unit = split_units(over[-1:])[0]
        base = (parse_unit(unit) or "-")[0]
        if climbs(column.number, beside, layout):
            if base == "s" and not column.name:
                column.name, column.unit = name, column.unit or unit
            continue
        if base in ("A", "V") and (len(unit) > 1 or over[-1].endswith((")", "]"))):  # not Phase V
            column.unit = column.unit or unit
        else:
            name = over[-1]
        if names.count(column.name) > 1 and len(set(groups) - {""}) > 1:
            column.name = f"{name} {column.name}".strip()


def add_stated_units(
    columns: list[Column], above: list[list[str]], beside: list[list[str]], layout: Layout
) -> None:
    """Use rows such as `Vertical Units,V`, `Units,CH1:V CH2:A` and `Unit: mA`."""
    numeric = [column for column in columns if column.number - 1 in layout.numeric]
    counters = [c for c in numeric if c.clock or re.match("time|xvalue", key(c.name))]
    if climbs(numeric[0].number, beside, layout):  # each channel may have its own copy of it
        times = [[cells[c.number - 1] for cells in layout.sample] for c in numeric]
        counters += [
            c
            for c, own in zip(numeric, times, strict=True)
            if own == times[0] and c not in counters
        ]
    for cells in above + beside:
        first, *rest = re.split("[:=]", cells[0], maxsplit=1)
        if not (found := UNIT_KEY.fullmatch(name := key(first))):
            continue
        units = [
            unit.strip("()[] ")
            for cell in rest + cells[1:]
            if kind_of(cell) == "t" and cell != cells[0]  # each channel may repeat the name
            for unit in re.findall(r":(\S+)", cell) or [cell]
        ]
        along_time = re.match("h|x|time", name)
        targets = [column for column in numeric if column not in counters]
        if found["ch"]:
            targets = [c for c in targets if re.findall(r"\d+", c.name)[-1:] == [found["ch"]]]
        elif name.startswith("current"):
            targets = [c for c in targets if not is_voltage(c) and not implied_unit(c)]
        elif along_time:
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
