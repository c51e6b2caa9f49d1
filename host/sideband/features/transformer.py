"""Any feature set as a step of a scikit-learn Pipeline."""

import math
import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from sideband.errors import InputError
from sideband.features import FeatureSet, from_settings
from sideband.features.spectral import MIN_WINDOW_S, check_number
from sideband.nameplate import Nameplate
from sideband.recordings import Recording
from sideband.sampling import RATE_HZ


class FeatureTransformer(TransformerMixin, BaseEstimator):
    """Samples (recordings, channels, length), or (recordings, length), to a row for each recording.

    `features` is a feature set, its settings, or the name of a kind. Fitting cuts it to the
    recordings' length and rate; longer ones are read from their start. Where it gives a row for
    each phase, the rows are laid side by side. Recordings too short for any window give NaN.

    >>> samples = np.sin(2 * np.pi * 50 * np.arange(2000) / 1000) * np.ones((4, 3, 1))
    >>> FeatureTransformer("peaks", rate_hz=1000).fit_transform(samples).shape
    (4, 120)
    """

    def __init__(
        self,
        features: FeatureSet | dict[str, Any] | str = "peaks",
        rate_hz: float = RATE_HZ,
        nameplate: Nameplate | None = None,
    ) -> None:
        self.features = features
        self.rate_hz = rate_hz
        self.nameplate = nameplate

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _samples(self, X: Any, reset: bool) -> np.ndarray:
        X = validate_data(self, X, reset=reset, allow_nd=True, dtype=[np.float64, np.float32])
        if X.ndim > 3:
            raise InputError(f"give samples as (recordings, channels, length), not as {X.shape}")
        return X.reshape(len(X), -1, X.shape[-1])

    def fit(self, X: Any, y: Any = None) -> Self:
        _, channels, length = self._samples(X, reset=True).shape
        check_number("rate_hz", self.rate_hz, 1, math.inf)
        features = {"kind": self.features} if isinstance(self.features, str) else self.features
        if not isinstance(features, FeatureSet):
            features = from_settings(features)
        if (seconds := length / self.rate_hz) < MIN_WINDOW_S:
            seconds = features.window_s
        self.features_ = features.within(seconds, self.rate_hz, channels)
        silence = np.zeros((channels, round(self.features_.window_s * self.rate_hz)))
        self.rows_ = len(self._rows(silence))
        return self

    def _rows(self, samples: np.ndarray) -> np.ndarray:
        recording = Recording(samples.astype(float), self.rate_hz)
        return self.features_.measure(recording, self.nameplate or Nameplate())[0].rows

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        samples, window_s = self._samples(X, reset=False), self.features_.window_s
        length = round(window_s * self.rate_hz)
        found = np.full((len(samples), len(self.get_feature_names_out())), np.nan, samples.dtype)
        if samples.shape[2] < length:
            message = f"{samples.shape[2]} samples at {self.rate_hz:g} Hz are under {window_s:g} s"
            warnings.warn(f"{message}, so their features are NaN", stacklevel=2)
            return found
        for row, recording in zip(found, samples, strict=True):
            row[:] = self._rows(recording[:, :length]).ravel()
        return found

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        phases = [""] if self.rows_ == 1 else ["a_", "b_", "c_"]
        return np.array([phase + name for phase in phases for name in self.features_.names], object)
