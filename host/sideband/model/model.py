"""The model itself: it judges recordings, and is an Analysis that a firmware image can hold."""

import hashlib
import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from sideband.analysis import (
    FEATURE_TOLERANCE,
    PROBABILITY_TOLERANCE,
    CCode,
    Difference,
    Outcome,
    Reason,
    Setup,
    Status,
    relative_error,
)
from sideband.compiler import Compiled, Graph
from sideband.compiler.layers import Neighbours, Splits
from sideband.compiler.layers.base import walk
from sideband.errors import InputError
from sideband.features import FeatureSet, Measurement, to_settings
from sideband.model import firmware, verdict
from sideband.model.envelope import Envelope
from sideband.model.needs import Needs
from sideband.model.verdict import Verdict
from sideband.nameplate import Nameplate
from sideband.recordings import Recording

HEALTHY_NAMES = ("healthy", "normal", "ok", "good", "aligned", "baseline", "no_fault", "no fault")
_ROUNDING = 1e-4  # what float32 can do to a weak line's level, through demodulation and an FFT


@dataclass(frozen=True, eq=False)
class Model:
    """`card` holds scores and origin; `healthy` names the class that raises no alarm."""

    features: FeatureSet
    graph: Graph
    envelope: Envelope
    card: dict[str, Any] = field(default_factory=dict)
    healthy: str | None = None
    name: str = "model"
    needs: Needs = field(default_factory=Needs)

    def __post_init__(self) -> None:
        if self.graph.n_features != len(self.features.names):
            raise InputError(
                f"the classifier reads {self.graph.n_features} features, "
                f"but its feature set makes {len(self.features.names)}"
            )
        if self.healthy is None:
            found = (label for label in self.classes if label.casefold() in HEALTHY_NAMES)
            object.__setattr__(self, "healthy", next(found, None))
        elif self.healthy not in self.classes:
            raise InputError(f"{self.healthy!r} is not one of the classes {self.classes}")

    @cached_property
    def classes(self) -> list[str]:
        return [str(label) for label in self.graph.classes]

    @property
    def window_s(self) -> float:
        return self.features.window_s

    @property
    def simulated(self) -> bool:
        """Whether it learned from any simulated motor."""
        return bool(self.card.get("simulated"))

    @property
    def settings(self) -> dict[str, Any]:
        """All that decides a verdict, but for the graph."""
        features, envelope = to_settings(self.features), asdict(self.envelope)
        needs = self.needs.to_json()
        return {"features": features, "envelope": envelope, "needs": needs, "healthy": self.healthy}

    @property
    def about(self) -> dict[str, Any]:
        about = {"kind": "model", "classes": self.classes, "simulated": self.simulated}
        return about | {"envelope": asdict(self.envelope)}

    @cached_property
    def digest(self) -> bytes:
        settings = json.dumps(self.settings, sort_keys=True).encode()
        return hashlib.sha256(settings + self.graph.digest()).digest()

    def save(self, folder: str | Path) -> None:
        """Write the model folder whole or not at all. It replaces nothing but another model."""
        from sideband.model.folder import save_model

        save_model(self, Path(folder))

    def score(self, rows: np.ndarray) -> np.ndarray:
        """Probabilities for each row of features, or its vote where the classifier has none."""
        if self.graph.has_proba:
            return self.graph.predict_proba(rows)
        return np.eye(len(self.classes))[self.graph.predict(rows)]

    def judge(self, measurements: Sequence[Measurement]) -> Verdict:
        """One verdict from the windows of one recording."""
        has_proba = self.graph.has_proba
        return verdict.judge(measurements, self.envelope, self.score, self.classes, has_proba)

    def shortfall(self, recording: Recording) -> str | None:
        """What a recording lacks for this model, if anything."""
        if not recording.windows(self.window_s):
            return f"it lasts {recording.seconds:.3g} s, and the model needs {self.window_s:g} s"
        learned_unit = self.card.get("unit", recording.unit)
        if recording.unit not in ("A", learned_unit):  # "A" is also what no unit is taken for
            return f"it is in {recording.unit}, and the model learned {learned_unit}: give --scale"
        channels = len(recording.samples)
        try:
            fitted = self.features.fitted_to(math.inf, recording.rate_hz, channels)
        except InputError as error:
            return str(error)
        if fitted != self.features:
            return (
                f"{channels} channel{'s' * (channels > 1)} at {recording.rate_hz:g} samples a "
                "second: less than the model learned from"
            )
        return None

    def predict(
        self,
        recording: Recording,
        nameplate: Nameplate | None = None,
        rest: Iterable[Recording] = (),
    ) -> Verdict:
        """`rest` is the further blocks of a file that is too long to hold."""
        if shortfall := self.shortfall(recording):
            return Verdict(verdict.UNKNOWN, reason=shortfall)
        blocks = (block for block in chain([recording], rest) if block.windows(self.window_s))
        return self.judge([each for block in blocks for each in self.measure(block, nameplate)])

    def measure(
        self, recording: Recording, nameplate: Nameplate | None = None
    ) -> list[Measurement]:
        """The features of each window, with the model's own nameplate if none is given."""
        nameplate = self.needs.completed(nameplate or Nameplate())
        measurements = self.features.measure(recording, nameplate)
        return [self._checked(each, nameplate) for each in measurements]

    def _checked(self, measured: Measurement, nameplate: Nameplate) -> Measurement:
        """With the reason, where a window that is otherwise fit lacks what the model needs."""
        if self.envelope.check(measured) != Reason.NONE:
            return measured
        if self.needs.lacks_ratings(nameplate):
            return replace(measured, reason=Reason.NO_RATINGS)
        if self.needs.lacks_measures(measured.rows):
            return replace(measured, reason=Reason.NOT_MEASURED)
        return measured

    def status(self, label: int) -> Status:
        """What the board shows for a class. With no healthy class, it claims nothing."""
        if self.healthy is None:
            return Status.UNKNOWN
        return Status.OK if self.classes[label] == self.healthy else Status.ALARM

    @cached_property
    def classifier(self) -> Compiled:
        """As the board holds it."""
        return firmware.classifier(self)

    @cached_property
    def _c_code(self) -> CCode:
        return firmware.c_code(self)

    def c_code(self) -> CCode:
        return self._c_code

    def reference(self, counts: np.ndarray, setup: Setup) -> Outcome:
        setup = replace(setup, nameplate=self.needs.completed(setup.nameplate))
        measured = self._checked(self.features.reference(counts, setup), setup.nameplate)
        scores = self.score(measured.rows)
        shares = scores.mean(axis=0)
        reason, label = self.envelope.check(measured), verdict.winner(shares, self.graph.has_proba)
        if reason == Reason.NONE and label < 0:
            reason = Reason.NO_MAJORITY
        if reason == Reason.NONE:
            status, confidence = self.status(label), shares[label]
        else:
            status = Status.STOPPED if reason == Reason.STOPPED else Status.UNKNOWN
            label, confidence = -1, math.nan
        return Outcome(
            status,
            reason,
            label,
            float(confidence) if self.graph.has_proba else math.nan,
            measured.supply_hz,
            measured.rms_amps,
            np.concatenate([measured.rows.ravel(), scores.ravel(), shares], dtype=np.float32),
            measured.tied,
        )

    def unpack(self, outcome: Outcome) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """An outcome's features and scores, each with a row a phase, and its probabilities."""
        width, classes = self.graph.n_features, len(self.classes)
        rows = (len(outcome.values) - classes) // (width + classes)
        features, scores, shares = np.split(outcome.values, [rows * width, -classes])
        return features.reshape(rows, width), scores.reshape(rows, classes), shares

    @cached_property
    def _has_steps(self) -> bool:
        """Whether the last bit of a feature can change a score by a whole step."""
        steps = any(isinstance(layer, Splits | Neighbours) for layer in walk(self.graph.shared))
        return steps or not self.graph.has_proba or self.graph.precision != "exact"

    def compare(self, board: Outcome, host: Outcome) -> Difference:
        differs = (board.status, board.reason, board.label) != (
            host.status,
            host.reason,
            host.label,
        )
        if board.values.shape != host.values.shape:
            return Difference(True, math.inf, math.inf)
        if host.reason in (Reason.STOPPED, Reason.DEAD_CHANNEL):
            return Difference(differs, 0.0)  # the spectrum of a constant is all rounding
        features, scores, shares = self.unpack(board)
        host_features, host_scores, host_shares = self.unpack(host)
        used = list(self.graph.used_features)
        error = relative_error(features[:, used], host_features[:, used])
        reordered = host.tied and error > FEATURE_TOLERANCE
        magnified = relative_error(scores, host_scores) > PROBABILITY_TOLERANCE and (
            self._has_steps or 0 < error <= _ROUNDING
        )
        if reordered or magnified:  # either side's features may be right, so score the board's
            host_scores = self.score(features)
            host_shares = host_scores.mean(axis=0)
        return Difference(
            differs,
            0.0 if reordered else error,
            max(relative_error(scores, host_scores), relative_error(shares, host_shares)),
            reordered or magnified,
        )
