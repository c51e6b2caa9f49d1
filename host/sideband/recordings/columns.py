"""Which columns are read as the currents, and which one keeps their time."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from sideband.errors import InputError
from sideband.recordings.counters import counting_role, is_ramp
from sideband.recordings.names import (
    CURRENT,
    UNKNOWN_UNIT,
    base_unit,
    implied_unit,
    is_current,
    is_voltage,
    may_be_a_phase,
    words_of,
)
from sideband.recordings.quantities import key, parse_unit, plain
from sideband.recordings.table import Column, Note, Table

Channels = str | int | Sequence[str | int] | None
Previews = dict[int, np.ndarray]  # the first finite values, by column number

_FEWEST_LEVELS = 8  # a stopped current flickers between fewer
_PHASE_ORDERS = ("abc", "123", "012", "uvw", "rst", "ryb")


@dataclass(frozen=True)
class Choice:
    """`clock` is the column that counts time or samples, if one does.

    `time_of_day` stands beside another clock: too coarse for a rate, it still shows a pause.
    """

    channels: list[Column]
    clock: Column | None
    clock_is_index: bool = False
    time_of_day: Column | None = None


def choose(table: Table, wanted: Channels, scaled: bool, note: Note) -> Choice:
    """Take the columns that were asked for, or else those that can only be the currents."""
    previews = {
        column.number: values[finite]
        for column, values in zip(table.columns, table.preview(), strict=True)
        if (finite := np.isfinite(values)).any()
    }
    roles = _roles(table, previews)
    for column in () if table.ours else table.columns:
        column.implied_unit = column.implied_unit or implied_unit(column)
    # A named current with nothing in it is kept, so that it is missed aloud.
    signals = [
        c
        for c in table.columns
        if c.number not in roles and (c.number in previews or CURRENT.search(words_of(c)))
    ]
    if not any(column.number in previews for column in signals):
        raise InputError(f"holds no samples. Its columns: {listing(table.columns) or 'none'}")
    if wanted is None:
        channels = signals if table.ours else _currents(_moving(signals, previews, note), scaled)
        unnamed = not any(c.name or base_unit(c) not in ("", "A") for c in channels)
        if unnamed and len(channels) in (1, 3):
            names = ("ia", "ib", "ic")
            channels = [replace(c, name=name) for c, name in zip(channels, names, strict=False)]
    else:
        channels = _asked_for(wanted, table.columns, signals)
    clock = _best_clock([c for c in table.columns if c.number in roles], roles, previews)
    if clock is None:
        return Choice(channels, None)
    if len(signals) > 1 and all(roles.get(c.number - 1, "index") != "index" for c in signals):
        if roles[own := channels[0].number - 1] == "time":
            clock = next(column for column in table.columns if column.number == own)
        _check_one_rate(channels, clock, previews)
    time_of_day = next((c for c in table.columns if c.clock and c.number in previews), None)
    if time_of_day and clock.unit == clock.name:
        # Beside a time of day, `ms` may be the fraction of its second.
        clock = replace(clock, span=round(1 / (parse_unit(clock.unit) or ("", 1))[1]))
    is_index = roles[clock.number] == "index"
    return Choice(channels, clock, is_index, None if clock.clock else time_of_day)


def listing(columns: Sequence[Column]) -> str:
    described = [
        f"{c.number} {c.name or '(no name)'}" + (f" [{c.unit}]" if c.unit else "") for c in columns
    ]
    return ", ".join(described[:40]) + (", ..." if len(columns) > 40 else "")


def _roles(table: Table, previews: Previews) -> dict[int, str]:
    """What each column that is no signal counts, by its number."""
    if table.ours or table.all_signals:
        return {}
    roles = {
        c.number: role
        for c in table.columns
        if c.number in previews
        and (role := counting_role(c, previews[c.number], len(table.columns)))
    }
    if table.rate_hz or "time" in roles.values():
        # With the rate known, one of CH1, CH2 and CH3 that climbs is a slow wave.
        doubted = [c for c in table.columns if roles.get(c.number) not in ("time", "index")]
        for column in chain(*_phase_sets(doubted)):
            roles.pop(column.number, None)
    unsure = [
        c.number
        for c in table.columns
        if c.number in previews and (roles.get(c.number) not in ("time", "index") or c.name == "x")
    ]
    for three in zip(unsure, unsure[1:], unsure[2:], strict=False):
        if roles.keys() & three and _cancel([previews[number] for number in three]):
            roles = {number: role for number, role in roles.items() if number not in three}
    return roles


def _cancel(three: list[np.ndarray]) -> bool:
    """Whether they add up to a constant, as phases do however little of a cycle they show."""
    if len(set(map(len, three))) > 1:
        return False
    return bool(np.ptp(np.sum(three, axis=0)) < 0.01 * np.median(np.ptp(three, axis=1)))


def _best_clock(counters: list[Column], roles: dict[int, str], previews: Previews) -> Column | None:
    ranked = []
    for column in counters:
        role, steady = roles[column.number], is_ramp(previews[column.number])
        if role == "time" or (steady and role != "total"):
            ranked.append(((steady, role == "time", not column.late_s, role == "ramp"), column))
    return max(ranked, key=lambda pair: pair[0])[1] if ranked else None


def _check_one_rate(channels: list[Column], clock: Column, previews: Previews) -> None:
    """For channels that each have a column of times before them."""

    def pace(number: int) -> float:
        return np.ptp(previews[number]) / max(1, len(previews[number]) - 1)

    for channel in channels:
        if not np.isclose(own := pace(channel.number - 1), pace(clock.number), 0.01, 0):
            raise InputError(
                f"{channel} has times of its own, which step by {own:.6g} and not by "
                f"{pace(clock.number):.6g}: choose channels of one rate with --channels"
            )


def _moving(signals: list[Column], previews: Previews, note: Note) -> list[Column]:
    """Without a lone unnamed constant, such as a label. Several may be currents yet to start."""
    still = [c for c in signals if not c.name and not np.ptp(previews[c.number])]
    waves = [v for c in signals if _goes_round(v := previews.get(c.number, np.empty(0)))]
    if len(still) != 1 or not waves:
        return signals
    level = previews[still[0].number][0]
    if len(signals) == 3 and (level == 0 or any(v.min() <= level <= v.max() for v in waves)):
        return signals  # it may be a lost phase
    note(f"set {still[0]} aside: it has no name, and stays at {level:g} in the first rows")
    return [column for column in signals if column not in still]


def _goes_round(values: np.ndarray) -> bool:
    """Whether it shows whole cycles, in which a phase beside it, even clipped, would have moved."""
    if len(np.unique(values)) <= _FEWEST_LEVELS or np.diff(values).std() > values.std():
        return False
    return min(map(np.ptp, np.array_split(values, 2))) > 0.8 * np.ptp(values)


def _currents(signals: list[Column], scaled: bool) -> list[Column]:
    # Beside W1, U1 and V1 are a motor's terminals.
    phases = [c for three in _phase_sets(signals) if not is_voltage(three[-1]) for c in three]
    pool = [c for c in signals if c in phases or not is_voltage(c)]
    pool = list(filter(is_current, pool)) or pool
    if not pool and not scaled:
        raise InputError(
            f"holds voltages and no current: {listing(signals)}. "
            "If they come from current probes, give --scale in amperes per volt"
        )
    pool = pool or signals
    pool = list(filter(may_be_a_phase, pool)) or pool
    sets = _phase_sets(pool)
    if len(sets) == 1 and len({base_unit(c) or c.implied_unit or "A" for c in sets[0]}) == 1:
        return sets[0]
    units = {base_unit(c) or c.implied_unit for c in pool}
    plausible = units <= {"", "A", "V", UNKNOWN_UNIT} or pool == signals
    if len(pool) <= 3 and len(units) == 1 and plausible:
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
        members = {letter: column for letter, column in family if letter != "n"}
        if sum(letter != "n" for letter, _ in family) != 3:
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
