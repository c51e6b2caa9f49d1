"""One pass over a data set's files. Features go to disk, so memory stays flat."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sideband import progress
from sideband.errors import InputError
from sideband.features import FeatureSet, Measurement, from_settings
from sideband.recordings import Entry, Recording
from sideband.training import cache
from sideband.training.space import Part
from sideband.training.table import Block, Store, Table, filling
from sideband.training.workers import Workers

# Below this many samples in all, starting other processes costs more than it saves.
_WORTH_SHARING = 5_000_000
# The samples in one task: enough to pay for sending the feature sets and setting them up.
_BATCH_SAMPLES = 4_000_000
_KEPT_HEAP_BYTES = 16 << 20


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
) -> tuple[dict[str, Table | str], list[Measured]]:
    """Measure every recording with feature sets cut to the shortest, slowest and narrowest one.

    The first result gives, by each part's key, its table or why these recordings have none.
    """
    wanted = {part.key: feature_set(part) for part in parts}
    workers, least = workers_for(entries, jobs)
    folder, size = cache.folder(), math.ceil(_BATCH_SAMPLES / math.prod(least))
    # The first recording is usually like the rest, and then the files are read once.
    while True:
        fitted = {key: _fitted(features, least) for key, features in wanted.items()}
        sets = list(dict.fromkeys(each for each in fitted.values() if not isinstance(each, str)))
        calls = [
            (dict(enumerate(entries[at : at + size], at)), sets, least, folder)
            for at in range(0, len(entries), size)
        ]
        with filling(sets, folder) as store:
            done = dict(progress.track(_stored(workers, calls, store), "Measuring", len(entries)))
        measured = [done[at] for at in range(len(entries))]
        least = Shape.least([each.shape for each in measured])
        if fitted == {key: _fitted(features, least) for key, features in wanted.items()}:
            tables = dict(zip(sets, store.tables(), strict=True))
            return {k: f if isinstance(f, str) else tables[f] for k, f in fitted.items()}, measured


def _stored(
    workers: Workers, calls: Sequence[tuple[Any, ...]], store: Store
) -> Iterator[tuple[int, Measured]]:
    for _, (measured, blocks) in workers.run(_measure, calls):
        store.add(blocks)
        yield from measured.items()


def _fitted(features: FeatureSet, shape: Shape) -> FeatureSet | str:
    try:
        return features.within(*shape)
    except InputError as error:
        return str(error)


def _measure(
    entries: dict[int, Entry], sets: list[FeatureSet], assumed: Shape, folder: Path
) -> tuple[dict[int, Measured], list[Block]]:
    # Having freed so large a block, glibc keeps its heap between recordings: a tenth of the time.
    np.empty(_KEPT_HEAP_BYTES, np.uint8)
    keyed, measured = {cache.key_of(features): features for features in sets}, {}
    found: dict[str, dict[int, list[Measurement]]] = {key: {} for key in keyed}
    for at, entry in entries.items():
        recording = entry.load()
        shape, digest = Shape.of(recording), cache.samples_digest(recording)
        measured[at] = Measured(shape, recording.unit, recording.source, digest)
        least = Shape.least([shape, assumed])
        possible = {k: f for k, f in keyed.items() if least == assumed or _fitted(f, least) == f}
        for key, each in cache.measure(
            possible, recording, entry.nameplate, digest, folder
        ).items():
            found[key][at] = each
    return measured, [Block.of(each) for each in found.values()]
