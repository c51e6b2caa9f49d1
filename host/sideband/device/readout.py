"""A board's reading in words."""

import math
from typing import Any

from sideband.analysis import Reason
from sideband.device.client import Identity, Reading
from sideband.model import UNKNOWN, Envelope
from sideband.model.verdict import explain


def describe(reading: Reading, identity: Identity) -> dict[str, Any]:
    """The verdict of a board that holds a model, as JSON values."""
    outcome, about = reading.outcome, identity.about
    reason = None
    if outcome.reason != Reason.NONE:
        envelope = Envelope(**about.get("envelope", {}))
        reason = explain(outcome.reason, outcome.supply_hz, outcome.rms_amps, envelope)
    return {
        "window": reading.window,
        "source": reading.source,
        "state": reading.state.name.lower(),
        "label": about["classes"][outcome.label] if outcome.label >= 0 else UNKNOWN,
        "confidence": outcome.confidence if math.isfinite(outcome.confidence) else None,
        "reason": reason,
        "supply_hz": outcome.supply_hz if math.isfinite(outcome.supply_hz) else None,
        "rms_amps": list(outcome.rms_amps),
    }
