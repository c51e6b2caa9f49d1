"""Feature sets: from a window of samples to the numbers that a classifier reads."""

from dataclasses import asdict, fields
from difflib import get_close_matches
from pkgutil import resolve_name
from typing import Any

from sideband.errors import InputError
from sideband.features.base import FeatureSet, Measurement
from sideband.features.peaks import Peaks

__all__ = ["KINDS", "FeatureSet", "Measurement", "Peaks", "from_settings", "to_settings"]

KINDS = {
    "peaks": "sideband.features.peaks:Peaks",
    "peaks_acf": "sideband.features.peaks_acf:PeaksAcf",
    "sidebands": "sideband.features.sidebands:Sidebands",
    "band_statistics": "sideband.features.band_statistics:BandStatistics",
    "spectrum": "sideband.features.raw_spectrum:RawSpectrum",
    "rocket": "sideband.features.rocket:Rocket",
    "measures": "sideband.features.measures:Measures",
}


def _unknown(what: str, name: object, known: list[str]) -> InputError:
    close = get_close_matches(str(name), known, n=1)
    advice = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(known)}"
    return InputError(f"{name!r} is not {what}: {advice}")


def from_settings(settings: dict[str, Any]) -> FeatureSet:
    """The feature set of a recipe or a model: its `kind`, and any of that kind's settings."""
    values = {key: tuple(v) if isinstance(v, list) else v for key, v in settings.items()}
    kind = values.pop("kind", None)
    if not isinstance(kind, str) or kind not in KINDS:
        raise _unknown("a kind of features", kind, list(KINDS))
    feature_class = resolve_name(KINDS[kind])
    known = [field.name for field in fields(feature_class)]
    for key in values:
        if key not in known:
            raise _unknown(f"a setting of the {kind} features", key, known)
    return feature_class(**values)


def to_settings(feature_set: FeatureSet) -> dict[str, Any]:
    """JSON values that `from_settings` turns back into an equal feature set."""
    return {"kind": feature_set.kind, **asdict(feature_set)}  # type: ignore[call-overload]
