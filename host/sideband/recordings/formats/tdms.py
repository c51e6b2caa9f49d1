"""LabVIEW's TDMS, through npTDMS."""

from collections.abc import Sequence
from pathlib import Path

from nptdms import TdmsFile

from sideband.errors import InputError
from sideband.recordings.formats._variables import named_columns, pick
from sideband.recordings.limits import check_values
from sideband.recordings.quantities import parse_unit, stated_rate_hz
from sideband.recordings.table import ArrayTable, Column, Note, Runs, Table


def open_table(path: Path, variable: str | None) -> Table:
    with TdmsFile.open(path) as file:
        groups = {
            group.name: [c for c in group.channels() if len(c) and c.dtype.kind in "iufM"]
            for group in file.groups()
        }
        name = pick([name for name in groups if groups[name]], variable, "group of samples")
        channels = groups[name]
        check_values(sum(map(len, channels)))
        arrays = [channel[:] for channel in channels]
        shared = {**file.properties, **file[name].properties}
        cut_off = file.file_status.incomplete_final_segment
    columns = named_columns([channel.name for channel in channels], arrays)
    rates = {}
    for column, channel in zip(columns, channels, strict=True):
        stated = {name: str(value) for name, value in (shared | channel.properties).items()}
        unit = stated.get("unit_string") or stated.get("NI_UnitDescription", "")
        named = parse_unit(column.unit)
        vague = named in (None, ("A", 1.0)) or column.unit == channel.name
        if unit and parse_unit(unit) != named and vague:
            column.name, column.unit = channel.name, unit  # as in `Phase A`, it ended in no unit
        column.unit = column.unit or unit
        stated["time unit"] = stated.get("wf_xunit_string", "")
        if stated.get("wf_increment") == "1.0" and stated["time unit"] in ("", "s"):
            del stated["wf_increment"]  # LabVIEW's default, where no rate was set
        if rate_hz := stated_rate_hz(stated.items()):
            rates[column.number] = rate_hz
    table = _TdmsTable(columns, arrays)
    table.rates = rates
    table.remarks = ["its last segment is cut off"] if cut_off else []
    return table


class _TdmsTable(ArrayTable):
    """Each channel has a rate of its own, so the table's is that of the channels read."""

    rates: dict[int, float]

    def rows(self, columns: Sequence[Column], timed: bool, note: Note) -> Runs:
        rates = {str(c): self.rates[c.number] for c in columns if c.number in self.rates}
        if len(set(rates.values())) > 1:
            found = ", ".join(f"{name} at {rate_hz:g} Hz" for name, rate_hz in rates.items())
            raise InputError(f"its channels differ in rate ({found}): choose with --channels")
        self.rate_hz = next(iter(rates.values()), None)
        return super().rows(columns, timed, note)
