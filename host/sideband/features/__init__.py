"""Feature sets: from a window of samples to the numbers that a classifier reads."""

from dataclasses import asdict, fields
from pkgutil import resolve_name
from typing import Any

import numpy as np

from sideband.errors import InputError
from sideband.features.base import FeatureSet, Measurement
from sideband.features.peaks import Peaks
from sideband.spelling import hint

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


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):  # as a grid made by np.arange holds
        return value.item()
    return tuple(value) if isinstance(value, list) else value


def from_settings(settings: dict[str, Any]) -> FeatureSet:
    """The feature set of a recipe or a model: its `kind`, and any of that kind's settings."""
    values = {key: _plain(value) for key, value in settings.items()}
    kind = values.pop("kind", None)
    if not isinstance(kind, str) or kind not in KINDS:
        raise InputError(f"{kind!r} is not a kind of features{hint(kind, KINDS)}")
    feature_class = resolve_name(KINDS[kind])
    known = [field.name for field in fields(feature_class)]
    for key in values:
        if key not in known:
            raise InputError(f"{key!r} is not a setting of the {kind} features{hint(key, known)}")
    return feature_class(**values)


def to_settings(feature_set: FeatureSet) -> dict[str, Any]:
    """JSON values that `from_settings` turns back into an equal feature set."""
    return {"kind": feature_set.kind, **asdict(feature_set)}  # type: ignore[call-overload]
