"""A board's reading in words."""

import json
import math
from typing import Any

from sideband.analysis import Reason, Status
from sideband.device.client import Identity, Reading

_OF_THE_BASELINE = (Reason.LOAD_NOT_LEARNED, Reason.BASELINE_STALE)


def describe(reading: Reading, identity: Identity) -> dict[str, Any]:
    """As JSON values. `state` is what the LED shows; `window_state` is this window's alone."""
    words = _verdict if "classes" in identity.about else _findings
    said, seen = words(reading, identity.about), reading.outcome.status
    if seen > max(reading.state, Status.OK):
        said["summary"] = f"Not yet confirmed: {said['summary']}"
    elif reading.state > max(seen, Status.OK):
        said["summary"] += f" (the {reading.state.name.lower()} has not cleared)"
    return said | {
        "window": reading.window,
        "source": reading.source,
        "state": reading.state.name.lower(),
        "window_state": seen.name.lower(),
        "supply_hz": _known(reading.outcome.supply_hz),
        "rms_amps": [_known(amps) for amps in reading.outcome.rms_amps],
    }


def _known(value: float) -> float | None:
    return float(f"{value:.6g}") if math.isfinite(value) else None


def _verdict(reading: Reading, about: dict[str, Any]) -> dict[str, Any]:
    from sideband.model import UNKNOWN, Envelope
    from sideband.model.verdict import explain

    outcome, reason = reading.outcome, None
    if outcome.reason != Reason.NONE:
        envelope = Envelope(**about.get("envelope", {}))
        reason = explain(outcome.reason, outcome.supply_hz, outcome.rms_amps, envelope)
    label = about["classes"][outcome.label] if outcome.label >= 0 else UNKNOWN
    confidence = _known(outcome.confidence)
    summary = label + (f" ({confidence:.0%})" if confidence else "") + f": {reason}" * bool(reason)
    verdict = {"label": label, "confidence": confidence, "reason": reason, "summary": summary}
    return verdict | {"simulated_model": about.get("simulated", False)}


def _findings(reading: Reading, about: dict[str, Any]) -> dict[str, Any]:
    from sideband.diagnosis import decode
    from sideband.diagnosis.telling import headline

    diagnosis = decode(reading.outcome, reading.source, about)
    summary, reason = headline(diagnosis), None
    if diagnosis.state == "unknown":
        names = ["mechanical"] if reading.outcome.reason in _OF_THE_BASELINE else diagnosis.findings
        findings = (diagnosis.findings[name] for name in names)
        reason = next((each.reason for each in findings if each.state == "unknown"), None)
        summary = f"Cannot tell: {reason}." if reason else summary
    strict = json.loads(json.dumps(diagnosis.to_dict()), parse_constant=lambda _: None)
    return strict | {"reason": reason, "summary": summary}
