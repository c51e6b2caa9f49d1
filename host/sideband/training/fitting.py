"""Fit one candidate, and judge recordings with it as its model would."""

import itertools
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
import sklearn
from scipy.special import softmax
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils.validation import has_fit_parameter
from threadpoolctl import ThreadpoolController

from sideband.errors import InputError
from sideband.features import FeatureSet
from sideband.model import MAX_MODEL_FLASH_BYTES, UNKNOWN, Envelope, verdict
from sideband.spelling import hint
from sideband.training import registry
from sideband.training.corpus import Corpus
from sideband.training.estimators import Columns
from sideband.training.scores import Judged, class_weights
from sideband.training.space import CLASSIFIERS, FEATURES, Candidate, Part
from sideband.training.table import Table

_threads = cache(ThreadpoolController)


class Unsuitable(ValueError):
    """A candidate that these data or the chip rule out. The search goes on without it."""


@contextmanager
def steady() -> Iterator[None]:
    """Fit on one thread, so that results do not depend on the cores, and without warnings."""
    with _threads().limit(limits=1), warnings.catch_warnings():
        warnings.resetwarnings()  # a forest sets every filter up again for each of its trees
        warnings.simplefilter("ignore")
        yield


@dataclass(frozen=True, eq=False)
class Fitted:
    """`steps` leave out the samplers."""

    steps: tuple[Any, ...]
    classifier: Any

    @property
    def pipeline(self) -> Pipeline:
        return make_pipeline(*self.steps, self.classifier)

    @property
    def has_proba(self) -> bool:
        return hasattr(self.classifier, "predict_proba")

    def scores(self, rows: np.ndarray) -> list[np.ndarray]:
        """Each row's probabilities; or else its vote, and its margins squeezed to sum to 1."""
        for step in self.steps:
            rows = step.transform(rows)
        if self.has_proba:
            return [self.classifier.predict_proba(rows)]
        margins = self.classifier.decision_function(rows)
        if margins.ndim == 1:
            margins = np.column_stack([-margins, margins])
        votes = self.classifier.predict(rows)[:, None] == self.classifier.classes_
        return [votes.astype(float), softmax(margins, axis=1)]


def column_positions(features: FeatureSet, wanted: str | list[str]) -> list[int]:
    """The columns that these names, or names of the feature set's subsets, stand for."""
    names, subsets = features.names, getattr(features, "SUBSETS", {})
    known = [*subsets, *names]
    chosen: set[str] = set()
    for word in wanted if isinstance(wanted, list) else [wanted]:
        if word not in known:
            raise InputError(f"{word!r} is no column of {features.kind}{hint(word, known)}")
        chosen.update(subsets.get(word, [word]))
    return [at for at, name in enumerate(names) if name in chosen]


@dataclass
class Room:
    """The memory in which one search keeps rows, for candidates that begin the same way."""

    free_bytes: int = 64_000_000

    def takes(self, values: np.ndarray) -> bool:
        if fits := values.nbytes <= self.free_bytes:
            self.free_bytes -= values.nbytes
        return fits


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows to learn from, after some `steps`. `healthy` is one of the `labels`, or None."""

    features: FeatureSet
    values: np.ndarray
    labels: np.ndarray
    healthy: int | str | None
    steps: tuple[Any, ...] = ()
    room: Room | None = None  # for what becomes of rows that are kept themselves
    _next: dict[tuple[str, int], "Rows"] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, corpus: Corpus, table: Table, recordings: np.ndarray) -> "Rows":
        """Their labels are indices into the corpus's classes."""
        values, owners = table.rows(recordings)
        return cls(table.features, values, corpus.labels[owners], corpus.healthy)

    def through(self, slot: str, part: Part, seed: int) -> "Rows":
        """After one more step."""
        if kept := self._next.get((part.key, seed)):
            return kept
        if slot != FEATURES:
            step = registry.build(part, seed, self.healthy)
        elif (wanted := part.settings.get("columns", "all")) != "all":
            step = Columns(column_positions(self.features, wanted))
        else:
            step = None
        if step is None:
            return self
        if hasattr(step, "fit_resample"):
            values, labels = step.fit_resample(self.values, self.labels)
            after = replace(self, values=values, labels=labels)
        else:
            values = step.fit_transform(self.values, self.labels)
            after = replace(self, values=values, steps=(*self.steps, step))
        if not (self.room and self.room.takes(values)):
            return replace(after, room=None)
        self._next[part.key, seed] = after
        return after


def fit(candidate: Candidate, learned: Rows, balance: bool, seed: int) -> Fitted:
    """With `balance`, each class weighs the same, in classifiers that take weights or priors."""
    for slot, part in candidate.items():
        if slot != CLASSIFIERS:
            learned = learned.through(slot, part, seed)
    rows, labels = learned.values, learned.labels
    classifier = registry.build(candidate[CLASSIFIERS], seed)
    count = len(np.unique(labels))
    if widths := getattr(classifier, "hidden_layer_sizes", None):
        layers = itertools.pairwise([rows.shape[1], *np.atleast_1d(widths), count])
        if 4 * sum((inputs + 1) * outputs for inputs, outputs in layers) > MAX_MODEL_FLASH_BYTES:
            raise Unsuitable("the network does not fit the chip")
    weights = {}
    balance = balance and not getattr(classifier, "class_weight", None)  # or they would multiply
    if balance and getattr(classifier, "priors", ()) is None:
        classifier.priors = np.full(count, 1 / count)
    elif balance and has_fit_parameter(classifier, "sample_weight"):
        weights["sample_weight"] = class_weights(labels) * len(labels)
    classifier.fit(rows, labels, **weights)
    return Fitted(learned.steps, classifier)


def table_of(corpus: Corpus, candidate: Candidate) -> Table:
    if candidate[FEATURES].key not in corpus.tables:
        raise Unsuitable(f"these recordings give no {candidate[FEATURES]}")
    return corpus.tables[candidate[FEATURES].key]


def judge(
    corpus: Corpus, table: Table, fitted: Fitted, recordings: np.ndarray, envelope: Envelope
) -> Judged:
    """Score all rows at once, then let the model's own rule make each recording's verdict."""
    rows = table.every_row(recordings)
    finite = np.isfinite(rows).all(axis=1)
    rows[~finite] = 0
    with sklearn.config_context(assume_finite=True):
        outputs = fitted.scores(rows)
    verdicts = []
    for output, has_proba in zip(outputs, [fitted.has_proba, True], strict=False):
        scores = np.zeros((len(rows), len(corpus.classes)))
        scores[:, fitted.classifier.classes_] = output
        scores[~finite] = np.nan
        rule = envelope, np.asarray, corpus.classes, has_proba
        scored = table.measurements(recordings, scores).values()
        verdicts.append([verdict.judge(windows, *rule) for windows in scored])
    index = {name: at for at, name in enumerate(corpus.classes)} | {UNKNOWN: -1}
    nothing = [0.0] * len(corpus.classes)
    return Judged(
        recordings,
        corpus.labels[recordings],
        np.array([index[each.label] for each in verdicts[0]]),
        np.array([list(each.probabilities.values()) or nothing for each in verdicts[-1]]),
    )
