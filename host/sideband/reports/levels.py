"""The fault levels that a trend follows, in a report and in the monitor's database."""

from collections.abc import Mapping
from typing import Any

from sideband.analysis import Reason
from sideband.diagnosis.rules import RULES

_FINDING_OF = {"rotor_db": "rotor", "negative": "stator", "shaft_db": "mechanical"}
# A start, a stop or a change of load smears the supply line, and would draw a fault's spike.
_SMEARED = {rule.code for rule in RULES if rule.reason == Reason.UNSTEADY}


def levels(findings: Mapping[str, Mapping[str, Any]]) -> dict[str, float | None]:
    """Of one window's findings, as in JSON. None where it shows no such level."""
    found = {name: findings[finding] for name, finding in _FINDING_OF.items()}
    return {
        name: None if each.get("code") in _SMEARED else each.get("evidence", {}).get(name)
        for name, each in found.items()
    }
