"""The rules: one table over the record. The firmware evaluates the same table, generated from here.

For each finding, the first rule whose tests all hold decides. A test of NaN fails, but `missing`.
"""

import math
from array import array
from dataclasses import dataclass
from enum import IntEnum

from sideband.analysis import Reason, Status
from sideband.diagnosis import constants as k
from sideband.diagnosis.record import Record, SlipSource
from sideband.features.condition import SUPPLY_SHARE

FINDINGS = ("rotor", "stator", "mechanical", "bearing")


class Check(IntEnum):
    AT_LEAST = 0
    BELOW = 1
    EQUAL = 2
    MISSING = 3


Test = tuple[str, Check, float]


@dataclass(frozen=True)
class Rule:
    findings: tuple[str, ...]
    state: Status
    code: str  # the key of its wording
    tests: tuple[Test, ...]
    reason: Reason = Reason.NONE  # set where the whole window is unfit

    def holds(self, record: Record) -> bool:
        for name, check, exact_limit in self.tests:
            value, limit = array("f", (getattr(record, name), exact_limit))  # as on the board
            if not (value >= limit, value < limit, value == limit, math.isnan(value))[check]:
                return False
        return True


def at_least(name: str, limit: float) -> Test:
    return name, Check.AT_LEAST, limit


def below(name: str, limit: float) -> Test:
    return name, Check.BELOW, limit


def equal(name: str, value: float) -> Test:
    return name, Check.EQUAL, value


def missing(name: str) -> Test:
    return name, Check.MISSING, 0


WATCH_BARS, ALARM_BARS = k.WATCH_BARS, 1.4
WATCH_NEGATIVE, ALARM_NEGATIVE = 0.048, 0.15  # 0.3 % of voltage unbalance and the sensors reach 4 %
WATCH_CHANGE, ALARM_CHANGE = 0.03, 0.08
WATCH_RISE_DB, ALARM_RISE_DB = k.WATCH_RISE_DB, 10.0

OK, WATCH, ALARM, UNKNOWN = Status.OK, Status.WATCH, Status.ALARM, Status.UNKNOWN
ROTOR, STATOR, MECHANICAL, BEARING = ((name,) for name in FINDINGS)
FROM_LINES = ROTOR + MECHANICAL + BEARING


def _rule(findings: tuple[str, ...], state: Status, code: str, *tests: Test) -> Rule:
    return Rule(findings, state, code, tests)


def _unfit(code: str, reason: Reason, *tests: Test) -> Rule:
    return Rule(FINDINGS, UNKNOWN, code, tests or (equal("condition", reason),), reason)


_ROTOR_LINE = at_least("rotor_periods", k.MIN_ROTOR_CELLS), at_least("rotor_prominence_db", 10)
_BROKEN = (*_ROTOR_LINE, at_least("severity", WATCH_BARS))
_SEVERAL = at_least("broken_bars", ALARM_BARS), at_least("severity", 1)
# A line is the rotor's if it has a rotor's shape and lies near where slip puts it, or if it lies
# exactly there and nothing disputes that slip.
_FOLLOWS_SLIP = (
    (below("rotor_offset", 3), below("rotor_swing", k.SWING_SHAPE)),
    (below("rotor_offset", 0.4), equal("slip_disputed", 0)),
)

_RECORDING = (
    _unfit("stopped", Reason.STOPPED),
    _unfit("stalled", Reason.STALLED),
    _unfit("too_short", Reason.TOO_SHORT),
    _unfit("unsteady", Reason.UNSTEADY, at_least("rms_ratio", 2.5)),
    _unfit("no_supply", Reason.NO_SUPPLY_LINE, below("supply_share", SUPPLY_SHARE)),
    _rule(
        STATOR, ALARM, "lost_phase", equal("condition", Reason.DEAD_CHANNEL), below("zero", 0.25)
    ),
    _unfit("dead_channel", Reason.DEAD_CHANNEL),
    _unfit("not_three_phase", Reason.NOT_THREE_PHASE, at_least("zero", 0.25)),
)

_STATOR_FAULTS = (
    _rule(STATOR, UNKNOWN, "one_phase", equal("channels", 1)),
    _rule(STATOR, ALARM, "episode", at_least("step", ALARM_CHANGE)),
    _rule(STATOR, WATCH, "episode", at_least("step", k.MIN_STEP)),
    _rule(STATOR, ALARM, "unbalance_changed", at_least("negative_change", ALARM_CHANGE)),
    _rule(STATOR, WATCH, "unbalance_changed", at_least("negative_change", WATCH_CHANGE)),
    *(
        _rule(STATOR, state, code, missing("negative_change"), at_least("negative", limit), *more)
        for state, code, limit, *more in (
            (UNKNOWN, "unequal_sensors", WATCH_NEGATIVE, below("gain_residual", 0.2)),
            (ALARM, "unbalanced", ALARM_NEGATIVE),
            (WATCH, "unbalanced", WATCH_NEGATIVE),
        )
    ),
)

_FAULTS_IN_LINES = (
    _rule(FROM_LINES, UNKNOWN, "too_short_for_lines", below("seconds", 1.5)),
    *(
        _rule(ROTOR, state, code, *tests, *follows)
        for state, code, tests in (
            (ALARM, "broken_bars", (*_ROTOR_LINE, *_SEVERAL)),
            (ALARM, "broken_bars", (*_BROKEN, at_least("rotor_rise_db", 3))),
            (WATCH, "broken_bars", _BROKEN),
            (
                WATCH,
                "rotor_changed",
                (
                    _ROTOR_LINE[1],
                    at_least("rotor_periods", 8),
                    at_least("severity", 0.4),
                    at_least("rotor_rise_db", 8),
                ),
            ),
        )
        for follows in _FOLLOWS_SLIP
    ),
    *(
        _rule(
            MECHANICAL,
            state,
            f"{line}_rose",
            at_least(f"{line}_rise_db", rise_db),
            at_least(f"{line}_prominence_db", 15),
        )
        for state, rise_db in ((ALARM, ALARM_RISE_DB), (WATCH, WATCH_RISE_DB))
        for line in ("shaft", "twice", "pair")
    ),
    # Current shows a bearing too faintly to raise an alarm on.
    *(
        _rule(
            BEARING,
            WATCH,
            f"{line}_rose",
            at_least(f"{line}_rise_db", WATCH_RISE_DB),
            at_least(f"{line}_prominence_db", 6),
        )
        for line in ("outer_race", "inner_race")
    ),
)

# From here on no fault shows. What follows asks whether one would have.
_DOUBTS = (
    _unfit("clipped", Reason.CLIPPED),
    Rule(FROM_LINES, UNKNOWN, "supply_drifts", (at_least("supply_drift", 0.004),), Reason.UNSTEADY),
    Rule(FROM_LINES, UNKNOWN, "load_drifts", (at_least("load_drift", 0.06),), Reason.UNSTEADY),
    _unfit("jitter", Reason.NOISY, at_least("noise_db", -60), at_least("jitter_db", 9)),
    _unfit("noisy", Reason.NOISY, at_least("noise_db", -46), below("load_drift", 0.06)),
    _rule(ROTOR, UNKNOWN, "slip_out_of_range", missing("rotor_periods")),
    _rule(
        ROTOR,
        UNKNOWN,
        "slips_disagree",
        at_least("rival_severity", WATCH_BARS),
        at_least("slip_source", SlipSource.TACHOMETER),
    ),
    _rule(ROTOR, UNKNOWN, "no_slip", at_least("rival_severity", WATCH_BARS)),
    _rule(ROTOR, UNKNOWN, "light_load", below("load", k.LIGHT_LOAD)),
    _rule(ROTOR, UNKNOWN, "too_short_for_slip", below("rotor_periods", k.MIN_ROTOR_CELLS)),
    *(
        _rule(ROTOR, UNKNOWN, code, at_least("severity_most", WATCH_BARS), *tests)
        for code, *tests in (
            ("rotor_hidden", below("rotor_prominence_db", 10)),
            ("load_unknown", below("severity", WATCH_BARS)),
            ("rotor_disputed", equal("slip_disputed", 1)),
            ("swing_at_slip",),
        )
    ),
    _rule(MECHANICAL + BEARING, UNKNOWN, "no_baseline", equal("baseline", 0)),
    *(
        Rule(MECHANICAL + BEARING, UNKNOWN, code, (equal("baseline", value),), reason)
        for code, value, reason in (
            ("other_baseline", -1, Reason.LOAD_NOT_LEARNED),
            ("stale_baseline", -2, Reason.BASELINE_STALE),
        )
    ),
    _rule(MECHANICAL, UNKNOWN, "no_shaft_line", missing("shaft_rise_db"), missing("pair_rise_db")),
    _rule(
        BEARING,
        UNKNOWN,
        "no_bearing_lines",
        missing("outer_race_rise_db"),
        missing("inner_race_rise_db"),
    ),
    *(
        _rule(BEARING, UNKNOWN, "new_line", missing(f"{race}_rise_db"), at_least(f"{race}_hz", 0))
        for race in ("outer_race", "inner_race")
    ),
)

_SOUND = (
    _rule(ROTOR, OK, "rotor_sound", below("severity_most", WATCH_BARS)),
    _rule(ROTOR, UNKNOWN, "too_short_for_slip"),
    _rule(STATOR, OK, "stator_unchanged", at_least("negative_change", 0)),
    _rule(STATOR, OK, "balanced"),
    _rule(MECHANICAL, OK, "shaft_unchanged"),
    _rule(BEARING, OK, "bearing_unchanged"),
)

RULES = (*_RECORDING, *_STATOR_FAULTS, *_FAULTS_IN_LINES, *_DOUBTS, *_SOUND)


def decide(record: Record) -> tuple[int, ...]:
    """For each of FINDINGS, the index of the rule that decides it."""
    return tuple(
        next(at for at, rule in enumerate(RULES) if name in rule.findings and rule.holds(record))
        for name in FINDINGS
    )


def overall(decided: tuple[int, ...]) -> tuple[Status, Reason]:
    """The worst finding. `ok` needs the rotor, the stator where three phases are measured, and
    a baseline that fits if there is any.
    """
    rules = [RULES[at] for at in decided]
    worst, reason = max(rule.state for rule in rules), rules[0].reason or rules[2].reason
    if worst > OK:
        return worst, Reason.NONE
    if reason == Reason.STOPPED:
        return Status.STOPPED, reason
    stator_passes = rules[1].state == OK or rules[1].code == "one_phase"
    if rules[0].state == OK and stator_passes and not reason:
        return OK, Reason.NONE
    return UNKNOWN, reason or Reason.UNDECIDED
