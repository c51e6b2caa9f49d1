"""Score a trained model on a data set."""

from pathlib import Path
from typing import Any

import numpy as np

from sideband import progress
from sideband.errors import InputError
from sideband.model import UNKNOWN, Model, Verdict, load_model
from sideband.recordings import Dataset, Entry, open_dataset
from sideband.training import cache, scores
from sideband.training.corpus import LEARNED_FROM, file_names, labels_of, spelled_as, without_copies
from sideband.training.extraction import workers_for
from sideband.training.groups import COLUMNS, Groups


def evaluate(
    model: str | Path | Model,
    dataset: str | Path | Dataset,
    *,
    target: str | None = None,
    jobs: int | None = None,
    **reading: Any,
) -> dict[str, Any]:
    """The scores of a model's card, on these recordings, and under `results` each one's verdict.

    `target` is the column that the model was trained on, unless given.
    """
    model, dataset = load_model(model), open_dataset(dataset, **reading)
    if target is None:
        trained_on = model.card.get("target", "label")
        target = trained_on if trained_on in dataset.entries[0].columns else "label"
    labels = spelled_as(model.classes, labels_of(dataset, target))
    strangers = sorted(set(labels) - set(model.classes))
    if len(strangers) == len(set(labels)):
        raise InputError(
            f"the column {target!r} of {dataset.folder} holds none of the model's classes "
            f"({', '.join(model.classes)}): name the right one with --target"
        )
    workers, _ = workers_for(dataset.entries, jobs)
    calls = [(model, entry) for entry in dataset.entries]
    done = dict(progress.track(workers.run(_judge, calls), "Judging", len(calls)))
    digests, verdicts = zip(*(done[at] for at in range(len(done))), strict=True)
    files = file_names(dataset)
    kept, notes = without_copies(files, labels, digests)

    classes = [*model.classes, *strangers]
    index = {label: at for at, label in enumerate(classes)} | {UNKNOWN: -1}
    judged = scores.Judged(
        np.array(kept),
        np.array([index[labels[at]] for at in kept]),
        np.array([index[verdicts[at].label] for at in kept]),
        np.array([[_share(verdicts[at], label) for label in classes] for at in kept]),
    )
    seen = len(set(digests) & set(model.card.get(LEARNED_FROM, "").split()))
    if seen:
        notes.insert(
            0, f"The model learned from {seen} of these recordings, so this score flatters it."
        )
    if strangers:
        notes.append(f"The model has no class {', '.join(strangers)}: those count as wrong.")
    results = [
        {
            "file": file,
            "truth": label,
            "label": v.label,
            "confidence": v.confidence,
            "reason": v.reason,
        }
        for file, label, v in zip(files, labels, verdicts, strict=True)
    ]
    return {
        **scores.summary(judged, classes, _groups(dataset), model.healthy),
        "classes": classes,
        "recordings": len(kept),
        "seen_in_training": seen,
        "notes": notes,
        "results": results,
    }


def _judge(model: Model, entry: Entry) -> tuple[str, Verdict]:
    recording = entry.load()
    return cache.samples_digest(recording), model.predict(recording, entry.nameplate)


def _share(verdict: Verdict, label: str) -> float:
    return verdict.probabilities.get(label, float(verdict.label == label))


def _groups(dataset: Dataset) -> np.ndarray:
    """Recordings that are alike, for the interval."""
    for name in COLUMNS:
        if name in dataset.entries[0].columns and all(values := dataset.column(name)):
            return Groups.from_values(name, values).of
    return np.arange(len(dataset.entries))
