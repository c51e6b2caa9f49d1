"""One pass over a data set's files. Only features are kept, so memory stays flat."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sideband.errors import InputError
from sideband.features import FeatureSet, Measurement, from_settings
from sideband.recordings import Entry, Recording
from sideband.training import cache
from sideband.training.space import Part
from sideband.training.workers import Workers

# Below this many samples in all, starting other processes costs more than it saves.
_WORTH_SHARING = 5_000_000


class Shape(NamedTuple):
    seconds: float
    rate_hz: float
    channels: int

    @classmethod
    def of(cls, recording: Recording) -> "Shape":
        return cls(recording.seconds, recording.rate_hz, len(recording.samples))

    @classmethod
    def least(cls, shapes: Sequence["Shape"]) -> "Shape":
        return cls._make(map(min, zip(*shapes, strict=True)))


@dataclass(frozen=True)
class Measured:
    """What is kept of one recording."""

    shape: Shape
    unit: str
    source: str
    digest: str
    measurements: dict[str, list[Measurement]]  # by the repr of the feature set


def feature_set(part: Part) -> FeatureSet:
    settings = {key: value for key, value in part.settings.items() if key != "columns"}
    return from_settings({"kind": part.kind, **settings})


def workers_for(entries: Sequence[Entry], jobs: int | None) -> tuple[Workers, Shape]:
    """Who should read these files, going by the first; and that one's shape."""
    first = entries[0].load()
    small = len(entries) * first.samples.size < _WORTH_SHARING
    return Workers(1 if small else jobs), Shape.of(first)


def extract(
    entries: Sequence[Entry], parts: Sequence[Part], jobs: int | None
) -> tuple[dict[str, FeatureSet | str], list[Measured]]:
    """Measure every recording with feature sets cut to the shortest, slowest and narrowest one.

    The first result gives, by each part's key, its feature set or why these recordings have none.
    """
    wanted = {part.key: feature_set(part) for part in parts}
    workers, least = workers_for(entries, jobs)
    folder = cache.folder()
    # The first recording is usually like the rest, and then the files are read once.
    while True:
        fitted = {key: _fitted(features, least) for key, features in wanted.items()}
        sets = list(
            {repr(each): each for each in fitted.values() if not isinstance(each, str)}.values()
        )
        calls = [(entry, sets, least, folder) for entry in entries]
        done = dict(workers.run(_measure, calls, "Measuring"))
        measured = [done[at] for at in range(len(entries))]
        least = Shape.least([each.shape for each in measured])
        if fitted == {key: _fitted(features, least) for key, features in wanted.items()}:
            return fitted, measured


def _fitted(features: FeatureSet, shape: Shape) -> FeatureSet | str:
    try:
        fitted = features.fitted_to(*shape)
        # Rounded to whole blocks, a window can outlast a fast recording by a sample.
        if fitted.window_s > shape.seconds + 1e-9:
            return features.fitted_to(*shape._replace(seconds=shape.seconds - 0.001))
        return fitted
    except InputError as error:
        return str(error)


def _measure(entry: Entry, sets: list[FeatureSet], assumed: Shape, folder: Path) -> Measured:
    recording = entry.load()
    shape, digest = Shape.of(recording), cache.samples_digest(recording)
    least = Shape.least([shape, assumed])
    measurements = {
        repr(features): cache.measure(features, recording, entry.nameplate, digest, folder)
        for features in sets
        if least == assumed or _fitted(features, least) == features
    }
    return Measured(shape, recording.unit, recording.source, digest, measurements)
