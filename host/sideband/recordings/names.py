"""What a column's heading says that it holds."""

import re

from sideband.recordings.quantities import parse_unit, plain, split_units
from sideband.recordings.table import Column

UNKNOWN_UNIT = "unknown units"  # of something else: a current too can be stated in `a.u.`

TIME = re.compile(
    r"\b(time\w*|\w*time|tout|zeit\w*|temp[so]|tiempo|tijd|czas|elapsed|date|datum|epoch)\b"
    r"|时间|時間|время"
)
INDEX = re.compile(
    r"\b(index|idx|samples?|sequence|seq|no|nr|number|row|scan|counter|frame|unnamed)\b|^#$"
)
_WHERE = r"(abc|in|out|load|m|mot|motor|stator|supply|source|line|mains|grid)[abc123]?"
CURRENT = re.compile(
    rf"\b(i ?(l ?|s ?|ph(ase)? ?)?[abcuvwrsty123]?|i[abc]s|i{_WHERE}|\w*current\w*|curr?"
    r"|amps?|\w*strom|courant|corriente|corrente|intensi(dad|té))\b|电流|電流|ток"
)
_VOLTAGE = re.compile(
    rf"\b([uv] ?(l ?|ph(ase)? ?)?([abcuvwrsty123]{{1,2}}[ng]?|[nx]|dc|bus)|v ?{_WHERE}|uabc"
    r"|[uv](\d|l[ln]|l\dl\d|rms)|v(pp|shunt|sense)|e[abc]|b?emf"
    r"|\w*volta[gj]e\w*|volts? ?[abc123]{1,2}n?|\w*spannung|tensi[oó]ne?|tens[aã]o)\b"
    r"|^([uv]|[abc]v|v\(.*\))$|电压|電圧|напряжение"
)
_SLOW_QUANTITY = r"angle|temp\w*|speed|rpm|torque|power|freq\w*|drehzahl|drehmoment|leistung"
# In `Power line A` or `Variable speed drive`, the quantity only describes the conductor.
_CONDUCTOR = r"lines?|cables?|leads?|feed(er)?|supply|drive(?! end)|pump|analy[sz]er|clamp|ct"
_OTHER_QUANTITY = re.compile(
    rf"\b({_SLOW_QUANTITY}|flux|force|pressure|position)\d*\b(?! ({_CONDUCTOR}|gate)\b)"
    r"|\b(acc(el[a-z]*|[xyz])?|a[xyz]|vib(r(?!ator)[a-z]*|[xyz])?|gyro\w*|mic(rophone)?"
    r"|velocity|displacement|strain|beschleunigung|schwingung)\d*\b|^g$"
)
_NOT_A_PHASE = re.compile(
    rf"\b({_SLOW_QUANTITY}|i ?[ng0e]|3i0|neutral|ground|earth|residual|i[dq]|field"
    r"|(?<!\d )i?dc|(?<!broken )rotor(?! bar)"  # but for `CH1 DC` and `Broken rotor bar`
    r"|rms|avg|mean|min|max|i?total|i?sum|thd|filt(ered)?|ref|limit|setpoint|demand|cmd"
    r"|load|label|class|status|state|fault|target|flags?"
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


def implied_unit(column: Column) -> str:
    """For a column that states none. Empty if it may be in amperes, as terminal `V1` may."""
    if column.unit or is_current(column):
        return ""
    if is_voltage(column):
        return "" if re.search(r"\b[uv]\d?\b(?!\()", words_of(column)) else "V"
    return UNKNOWN_UNIT if _OTHER_QUANTITY.search(words_of(column)) else ""


def may_be_a_phase(column: Column) -> bool:
    return not _NOT_A_PHASE.search(words_of(column)) and "rms" not in plain(column.unit)


def names_a_current(heading: str) -> bool:
    column = Column(0, *split_units([heading])[0])
    return is_current(column) and not is_voltage(column)


def names_a_voltage(heading: str) -> bool:
    return is_voltage(Column(0, *split_units([heading])[0]))
