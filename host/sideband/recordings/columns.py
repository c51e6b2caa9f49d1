"""Which columns keep time, and which hold the currents."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sideband.errors import InputError
from sideband.recordings.quantities import key, parse_unit, plain, split_units
from sideband.recordings.table import Column, Table

Channels = str | int | Sequence[str | int] | None

_TIME = re.compile(
    r"\b(time\w*|\w*time|zeit\w*|temps|tiempo|elapsed|date|datum|epoch)\b|时间|время"
)
_INDEX = re.compile(
    r"\b(index|idx|samples?|sequence|seq|no|nr|number|row|scan|counter|frame|unnamed)\b|^#$"
)
_WHERE = r"(abc|in|out|load|m|mot|motor|stator|supply|source|line|mains|grid)[abc123]?"
_CURRENT = re.compile(
    rf"\b(i ?(l ?|s ?|ph(ase)? ?)?[abcuvwrsty123]?|i[abc]s|i{_WHERE}|\w*current\w*|curr?"
    r"|amps?|\w*strom|courant|corriente|corrente|intensi(dad|té))\b|电流|ток"
)
_VOLTAGE = re.compile(
    rf"\b([uv] ?(l ?|ph(ase)? ?)?([abcuvwrsty123]{{1,2}}[ng]?|[nx]|dc|bus)|v ?{_WHERE}|uabc"
    r"|\w*volta[gj]e\w*|volts? ?[abc123]{1,2}n?|\w*spannung|tensi[oó]ne?|tens[aã]o)\b"
    r"|^[uv]$|电压|напряжение"
)
_NOT_A_PHASE = re.compile(
    r"\b(i ?[ng0e]|3i0|neutral|ground|earth|residual|rms|avg|mean|angle|temp\w*|speed|rpm|torque"
    r"|power|freq\w*|load|label|class|status|state|fault|target|flags?|i[dq]|ref"
    r"|trigger|marker|alarm|alm|events?|detect)\b"
)
_PHASE_ORDERS = ("abc", "123", "012", "uvw", "rst", "ryb")


@dataclass(frozen=True)
class Choice:
    """`clock` is the column that counts time or samples, if one does.

    `time_of_day` stands beside an index: too coarse for a rate, it still shows a pause.
    """

    channels: list[Column]
    clock: Column | None
    clock_is_index: bool = False
    time_of_day: Column | None = None


def choose(table: Table, wanted: Channels, scaled: bool) -> Choice:
    """Take the columns that were asked for, or else those that can only be the currents."""
    filled, counters, paces = [], {}, {}
    for column, values in zip(table.columns, table.preview(), strict=True):
        values = values[np.isfinite(values)]
        if len(values):
            filled.append(column)
            if not table.ours and (role := _counting_role(column, values, len(table.columns))):
                counters[column.number] = (role, _is_ramp(values), -column.number, column)
                paces[column.number] = np.ptp(values) / max(1, len(values) - 1)
    # A named current with nothing in it is kept, so that it is missed aloud.
    signals = [
        column
        for column in table.columns
        if column.number not in counters and (column in filled or _CURRENT.search(_words(column)))
    ]
    if not any(column in filled for column in signals):
        raise InputError(f"holds no samples. Its columns: {listing(table.columns) or 'none'}")
    if wanted is None:
        channels = signals if table.ours else _currents(signals, scaled)
        unnamed = not any(c.name or _base_unit(c) not in ("", "A") for c in channels)
        if unnamed and len(channels) in (1, 3):
            names = ("ia", "ib", "ic")
            channels = [replace(c, name=name) for c, name in zip(channels, names, strict=False)]
    else:
        channels = _asked_for(wanted, table.columns, signals)
    usable = [c for c in counters.values() if c[0] == "time" or (c[1] and c[0] != "total")]
    if not usable:
        return Choice(channels, None)
    own_times = len(signals) > 1 and all(
        c.number - 1 in counters and counters[c.number - 1][0] != "index" for c in signals
    )
    if own_times and (own := counters[channels[0].number - 1])[0] == "time":
        usable = [own]
    role, *_, clock = max(
        usable, key=lambda c: (c[1], c[0] == "time", not c[3].late_s, c[0] == "ramp", c[2])
    )
    for channel in channels if own_times else ():
        if not np.isclose(pace := paces[channel.number - 1], paces[clock.number], 0.01, 0):
            raise InputError(
                f"{channel} has times of its own, which step by {pace:.6g} and not by "
                f"{paces[clock.number]:.6g}: choose channels of one rate with --channels"
            )
    time_of_day = next((column for column in filled if column.clock), None)
    if time_of_day and clock.unit == clock.name:
        # Beside a time of day, `ms` may be the fraction of its second.
        clock = replace(clock, span=round(1 / (parse_unit(clock.unit) or ("", 1))[1]))
    return Choice(channels, clock, role == "index", time_of_day if role == "index" else None)


def names_a_current(heading: str) -> bool:
    column = Column(0, *split_units([heading])[0])
    return _is_current(column) and not _is_voltage(column)


def names_a_voltage(heading: str) -> bool:
    return _is_voltage(Column(0, *split_units([heading])[0]))


def listing(columns: Sequence[Column]) -> str:
    described = [
        f"{c.number} {c.name or '(no name)'}" + (f" [{c.unit}]" if c.unit else "") for c in columns
    ]
    return ", ".join(described[:40]) + (", ..." if len(columns) > 40 else "")


def _words(column: Column) -> str:
    return re.sub(r"[_\-.]+", " ", plain(re.sub(r"(?<=[a-z]{3})(?=[A-Z])", " ", column.name)))


def _base_unit(column: Column) -> str:
    return (parse_unit(column.unit) or (column.unit, 1))[0]


def _is_ramp(values: np.ndarray) -> bool:
    """Whether the values climb steadily, but for the odd gap, repeat or restart."""
    steps = np.diff(values)
    if not (steps > 0).any() or np.count_nonzero(steps < 0) > len(steps) // 100:
        return False
    # A slow wave also climbs for a while, but not at one pace. Rounding is averaged out.
    paces = [part.mean() for part in np.array_split(steps, min(8, len(steps)))]
    low, high = np.percentile(paces, [25, 75])
    return bool(high < 1.25 * low or len(np.unique(steps[steps > 0].round(9))) == 1)


def _is_bowed(values: np.ndarray) -> bool:
    """Finely sampled, the start of a wave is nearly a ramp. But a cubic fits it far better."""
    if len(values) < 400:
        return False
    rows, climb = np.linspace(-1, 1, len(values)), values - values[0]
    line, cubic = (np.ptp(climb - np.polyval(np.polyfit(rows, climb, n), rows)) for n in (1, 3))
    return bool(line > 5 * cubic + np.ptp(values) / len(values))


def _counting_role(column: Column, values: np.ndarray, columns: int) -> str | None:
    """`time`, `index`, a `ramp` that may be time, a running `total`; or None for a signal."""
    words, unit = _words(column), _base_unit(column)
    if column.clock or unit == "s":
        return "time"
    if unit in ("A", "V") or (_CURRENT.search(words) and words != "i" and not _TIME.search(words)):
        return None
    steps = np.diff(values)
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    if min(rises, falls) <= max(1, len(steps) // 10):  # it goes one way, as no wave does
        if _TIME.search(words) or words in ("t", "x", "x value", "x axis"):
            return "time"
        if _INDEX.search(words) and np.array_equal(values, np.rint(values)):
            return "index"
    if columns == 1:
        return None
    if not _is_ramp(values) or _is_bowed(values):
        restarting = len(steps) > 50 and np.count_nonzero(steps == 1) > 0.8 * len(steps)
        return "total" if restarting else None
    if np.median(steps) == 1:
        return "index"
    strays = values - np.linspace(values[0], values[-1], len(values))
    rounded = rises > 100 and values[0] >= 0 and np.ptp(strays) < 2 * steps.max()
    if column.number == 1 or (not words and (steps.all() or rounded)):
        return "ramp"
    return "total" if len(steps) > 50 and steps.all() else None


def _is_current(column: Column) -> bool:
    return _base_unit(column) == "A" or bool(_CURRENT.search(_words(column)))


def _is_voltage(column: Column) -> bool:
    """In `Voltage A` the A is a phase, but `U1-1 [A]` is a logger's unit 1."""
    in_amperes = _base_unit(column) == "A" and re.search(r"\d", column.name)
    return bool(_VOLTAGE.search(_words(column))) and not in_amperes


def _currents(signals: list[Column], scaled: bool) -> list[Column]:
    # Beside W1, U1 and V1 are a motor's terminals.
    phases = [c for three in _phase_sets(signals) if not _is_voltage(three[-1]) for c in three]
    pool = [c for c in signals if c in phases or not _is_voltage(c)]
    pool = list(filter(_is_current, pool)) or pool
    if not pool and not scaled:
        raise InputError(
            f"holds voltages and no current: {listing(signals)}. "
            "If they come from current probes, give --scale in amperes per volt"
        )
    pool = pool or signals
    pool = [c for c in pool if not _NOT_A_PHASE.search(_words(c))] or pool
    sets = _phase_sets(pool)
    if len(sets) == 1 and len({_base_unit(c) or "A" for c in sets[0]}) == 1:
        return sets[0]
    units = {_base_unit(c) for c in pool}
    if len(pool) <= 3 and len(units) == 1 and (units <= {"", "A", "V"} or pool == signals):
        return pool
    raise InputError(
        f"does not say which columns are the currents. Found: {listing(signals)}. "
        "Choose with --channels, by name or by number"
    )


def _phase_sets(pool: list[Column]) -> list[list[Column]]:
    """Threes whose names differ only in the phase's letter, each in phase order."""
    families: dict[tuple[str, str], list[tuple[str, Column]]] = defaultdict(list)
    stated = [(plain(c.phase), c) for c in pool if plain(c.phase) in ("a", "b", "c")]
    if len(stated) == 3:
        families["", ""] = stated
    else:
        for column in pool:
            name = key(column.name)
            for at, letter in enumerate(name):
                families[name[:at], name[at + 1 :]].append((letter, column))
    sets = []
    for family in families.values():
        members = dict(family)
        if "".join(sorted(members)) == "abcn":
            del members["n"]
        elif len(family) != 3:
            continue
        sets += [
            [members[p] for p in order] for order in _PHASE_ORDERS if set(order) == set(members)
        ]
    return sets


def _asked_for(wanted: Channels, columns: list[Column], signals: list[Column]) -> list[Column]:
    if isinstance(wanted, str):
        whole = any(key(wanted) == key(column.name) for column in signals)
        if key(wanted) == "all" and not whole:
            return signals
        wanted = [wanted] if whole else re.split("[,;]", wanted)
    chosen: list[Column] = []
    for item in wanted if isinstance(wanted, Sequence) else [wanted]:
        alias, _, name = str(item).rpartition("=")
        found = [
            c for c in columns if c.name and key(name) in (key(c.name), key(f"{c.name}({c.unit})"))
        ]
        if not found or not isinstance(item, str):
            found = [c for c in columns if key(name) in (str(c.number), f"column{c.number}")]
        if len(found) != 1 or found[0] not in signals:
            cause = "no" if not found else "more than one" if len(found) > 1 else "no samples in"
            raise InputError(
                f"has {cause} column {name.strip()!r}. --channels can take: {listing(signals)}"
            )
        if any(column.number == found[0].number for column in chosen):
            raise InputError(f"--channels names {found[0]} twice")
        chosen.append(replace(found[0], name=alias.strip() or found[0].name))
    if not chosen:
        raise InputError(f"--channels names nothing. It can take: {listing(signals)}")
    return chosen
