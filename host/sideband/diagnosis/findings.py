"""A record and the rules' decisions, as an engineer reads them."""

import cmath
import math
from dataclasses import asdict, dataclass, field
from typing import Any

from sideband.analysis import Reason, Status
from sideband.diagnosis import constants as k
from sideband.diagnosis.charts import Chart, charts
from sideband.diagnosis.measures import Measured
from sideband.diagnosis.record import FIELDS, Record, SlipSource
from sideband.diagnosis.rules import FINDINGS, RULES, overall
from sideband.diagnosis.wording import EVIDENCE, WORDING

# The customary table, by the mean sideband at rated load.
_GRADES = (
    (-54, "good"),
    (-48, "worth trending"),
    (-42, "a crack or a bad joint, or the make of the rotor"),
    (-36, "one or two bars"),
    (-30, "several bars"),
    (math.inf, "severe"),
)


@dataclass(frozen=True)
class Finding:
    state: str  # ok, watch, alarm or unknown
    code: str  # names the rule
    reason: str
    advice: str
    evidence: dict[str, Any]

    @property
    def flagged(self) -> bool:
        return self.state in ("watch", "alarm")


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """None is "not known". `charts` is empty, and episodes are merged, in one from a board."""

    state: str  # the worst finding's; also `stopped`
    findings: dict[str, Finding]
    supply_hz: float | None
    slip: float | None
    slip_uncertainty: float | None
    slip_source: str | None
    rpm: float | None
    poles: int | None
    load: float | None
    power_quality: dict[str, Any]
    assumptions: list[str]
    episodes: list[tuple[float, float]]  # of unbalance: start and end in seconds
    seconds: float
    source: str
    record: Record = field(repr=False)
    measured: Measured | None = field(default=None, repr=False)

    @property
    def charts(self) -> list[Chart]:
        return charts(self.measured) if self.measured else []

    @property
    def judged(self) -> bool:
        return any(finding.state != "unknown" for finding in self.findings.values())

    def to_dict(self) -> dict[str, Any]:
        """As JSON."""
        plain = {
            name: item for name, item in vars(self).items() if name not in ("record", "measured")
        }
        return plain | {
            "findings": {name: asdict(finding) for name, finding in self.findings.items()},
            "episodes": _spans(self.episodes),
        }


def _spans(episodes: list[tuple[float, float]]) -> list[dict[str, float]]:
    return [{"start_s": round(start, 2), "end_s": round(end, 2)} for start, end in episodes]


def _known(value: float) -> float | None:
    return float(f"{value:.6g}") if math.isfinite(value) else None


def _likely_phase(record: Record) -> str:
    """Shorted turns draw a current nearly in step with their own phase's voltage."""
    added = complex(record.step_re, record.step_im)
    added = added or complex(record.negative_re, record.negative_im)
    lead_rad = record.lag_rad - 0.3 if record.lag_rad > 0 else 0.8
    if not cmath.isfinite(added):
        return ""
    return ("acb" if record.swapped else "abc")[
        round((cmath.phase(added) - lead_rad) / math.tau * 3) % 3
    ]


def _words(record: Record) -> dict[str, Any]:
    """The record, and the phrases that the wording needs beside it."""
    measured = record.slip_source > SlipSource.NAMEPLATE
    plate, swing = record.nameplate_slip, record.swing_hz
    needed_s = record.seconds * (k.MIN_ROTOR_CELLS + 1.5) / max(0.01, record.rotor_periods)
    return {name: getattr(record, name) for name in FIELDS} | {
        "slip_source_name": SlipSource(int(record.slip_source)).name.lower().replace("_", " "),
        "slip_words": f"a slip of {record.slip:.2%}" if measured else "the lowest likely slip",
        "nameplate_says": f"; the nameplate suggests {plate:.2%}" if plate > 0 else "",
        "swing_words": f"; the line at {swing:.2f} Hz does not follow slip" if swing > 0 else "",
        "needed_s": min(needed_s, 120) if record.rotor_periods > 0 else 30,
        "likely_phase": _likely_phase(record),
        "weakest_name": " abc"[int(record.weakest_channel)] if record.weakest_channel > 0 else "",
    }


def _evidence(
    name: str, flagged: bool, record: Record, episodes: list[tuple[float, float]]
) -> dict[str, Any]:
    evidence: dict[str, Any] = {key: _known(getattr(record, key)) for key in EVIDENCE[name]}
    if name == "rotor" and math.isfinite(record.rotor_db):
        evidence["customary_grade"] = next(
            text for top, text in _GRADES if record.rotor_db - 3 < top
        )
    if name == "mechanical" and (
        math.isnan(record.pair_rise_db) or abs(record.pair_hz - record.shaft_hz) < 0.5
    ):
        evidence = {key: value for key, value in evidence.items() if "pair" not in key}
    if name == "stator" and record.negative > 0:
        angle_rad = math.atan2(record.negative_im, record.negative_re)
        evidence["negative_angle_deg"] = round(math.degrees(angle_rad), 1)
        # The modulus of Park's vector swings at twice the supply frequency, by this much.
        evidence["park_ripple_db"] = _known(20 * math.log10(record.negative))
        evidence["episodes"] = _spans(episodes) or None
        if flagged and record.condition != Reason.DEAD_CHANNEL:
            evidence["likely_phase"] = _likely_phase(record)
    return {key: value for key, value in evidence.items() if value is not None}


def _assumptions(record: Record) -> list[str]:
    if not record.supply_hz > 0:
        return []
    unrated = not record.rated_slip_hz > 0
    said = {
        "the phase order is a-c-b": record.swapped,
        f"the sensor of channel {record.reversed_channel:.0f} is reversed, and was turned round": (
            record.reversed_channel
        ),
        f"{2 * record.pole_pairs:.0f} poles, inferred from the speed: give --poles to be sure": (
            record.poles_inferred and record.pole_pairs > 0
        ),
        "no shaft or slot line shows: slip is estimated from the current and the nameplate": (
            record.slip_source == SlipSource.NAMEPLATE
        ),
        "slip is not known: the motor is taken to carry at least a quarter of its load": (
            record.slip_source == SlipSource.NONE and record.rotor_periods > 0
        ),
        "the measured slip does not fit this current: check --rated-rpm and --rated-amps": (
            record.slip_disputed == 1
        ),
        "no usable rated speed: the rotor's line is corrected as little as the load allows": (
            unrated and math.isfinite(record.rotor_db)
        ),
        f"no usable rated current: idling is taken to draw {k.USUAL_MAGNETISING:.0%} of it": (
            not unrated and not record.current_ratio > 0
        ),
    }
    return [text for text, holds in said.items() if holds]


def _power_quality(record: Record, rms_amps: tuple[float, ...]) -> dict[str, Any]:
    mean = sum(rms_amps) / len(rms_amps)
    unbalance = max(abs(rms - mean) for rms in rms_amps) / mean if mean else math.nan
    orders = {n: _known(getattr(record, f"harmonic_{n}")) for n in (3, 5, 7, 11, 13)}
    return {
        "unit": "A",
        "rms_amps": [_known(rms) for rms in rms_amps],
        "unbalance": _known(unbalance) if len(rms_amps) == 3 else None,
        "negative_sequence": _known(record.negative),
        "thd": _known(record.thd),
        "harmonics": {str(order): share for order, share in orders.items() if share is not None},
    }


def explain(
    record: Record,
    decided: tuple[int, ...],
    rms_amps: tuple[float, ...],
    source: str,
    episodes: list[tuple[float, float]] | None = None,
) -> Diagnosis:
    if episodes is None:
        episodes = [(record.episode_start_s, record.episode_end_s)] if record.episodes > 0 else []
    words, findings = _words(record), {}
    for name, at in zip(FINDINGS, decided, strict=True):
        rule = RULES[at]
        reason, advice = (text.format_map(words) for text in WORDING[rule.code])
        evidence = _evidence(name, rule.state > Status.OK, record, episodes)
        findings[name] = Finding(rule.state.name.lower(), rule.code, reason, advice, evidence)
    return Diagnosis(
        state=overall(decided)[0].name.lower(),
        findings=findings,
        supply_hz=_known(record.supply_hz),
        slip=_known(record.slip),
        slip_uncertainty=_known(record.slip_error),
        slip_source=words["slip_source_name"] if record.slip_source else None,
        rpm=_known(60 * record.shaft_hz),
        poles=2 * int(record.pole_pairs) if record.pole_pairs > 0 else None,
        load=_known(record.load),
        power_quality=_power_quality(record, rms_amps),
        assumptions=_assumptions(record),
        episodes=episodes,
        seconds=record.seconds,
        source=source,
        record=record,
    )
