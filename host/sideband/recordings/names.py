"""What a column's heading says that it holds."""

import re

from sideband.recordings.quantities import parse_unit, plain, split_units
from sideband.recordings.table import Column

TIME = re.compile(r"\b(time\w*|\w*time|zeit\w*|temps|tiempo|elapsed|date|datum|epoch)\b|时间|время")
INDEX = re.compile(
    r"\b(index|idx|samples?|sequence|seq|no|nr|number|row|scan|counter|frame|unnamed)\b|^#$"
)
_WHERE = r"(abc|in|out|load|m|mot|motor|stator|supply|source|line|mains|grid)[abc123]?"
CURRENT = re.compile(
    rf"\b(i ?(l ?|s ?|ph(ase)? ?)?[abcuvwrsty123]?|i[abc]s|i{_WHERE}|\w*current\w*|curr?"
    r"|amps?|\w*strom|courant|corriente|corrente|intensi(dad|té))\b|电流|ток"
)
_VOLTAGE = re.compile(
    rf"\b([uv] ?(l ?|ph(ase)? ?)?([abcuvwrsty123]{{1,2}}[ng]?|[nx]|dc|bus)|v ?{_WHERE}|uabc"
    r"|\w*volta[gj]e\w*|volts? ?[abc123]{1,2}n?|\w*spannung|tensi[oó]ne?|tens[aã]o)\b"
    r"|^([uv]|[abc]v)$|电压|напряжение"
)
_NOT_A_PHASE = re.compile(
    r"\b(i ?[ng0e]|3i0|neutral|ground|earth|residual|rms|avg|mean|angle|temp\w*|speed|rpm|torque"
    r"|power|freq\w*|load|label|class|status|state|fault|target|flags?|i[dq]|ref"
    r"|trigger|marker|alarm|alm|events?|detect)\b"
)


def words_of(column: Column) -> str:
    return re.sub(r"[_\-.]+", " ", plain(re.sub(r"(?<=[a-z]{3})(?=[A-Z])", " ", column.name)))


def base_unit(column: Column) -> str:
    return (parse_unit(column.unit) or (column.unit, 1))[0]


def is_current(column: Column) -> bool:
    return base_unit(column) == "A" or bool(CURRENT.search(words_of(column)))


def is_voltage(column: Column) -> bool:
    """In `Voltage A` the A is a phase, but `U1-1 [A]` is a logger's input and `U [mA]` a phase."""
    terminal = len(column.name) == 1 and len(column.unit) > 1
    in_amperes = base_unit(column) == "A" and (terminal or re.search(r"\d", column.name))
    return bool(_VOLTAGE.search(words_of(column))) and not in_amperes


def may_be_a_phase(column: Column) -> bool:
    return not _NOT_A_PHASE.search(words_of(column)) and "rms" not in plain(column.unit)


def names_a_current(heading: str) -> bool:
    column = Column(0, *split_units([heading])[0])
    return is_current(column) and not is_voltage(column)


def names_a_voltage(heading: str) -> bool:
    return is_voltage(Column(0, *split_units([heading])[0]))
