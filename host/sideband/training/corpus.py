"""A data set as a search sees it: features, labels and groups."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sideband.errors import InputError
from sideband.features import to_settings
from sideband.model import UNKNOWN, Envelope
from sideband.model.needs import Needs
from sideband.model.verdict import explain
from sideband.nameplate import Nameplate
from sideband.recordings import Dataset, Entry
from sideband.recordings.manifest import column_name, one_spelling
from sideband.spelling import hint
from sideband.training import cache
from sideband.training.extraction import Measured, extract
from sideband.training.groups import COLUMNS, RECORDING, Groups, choose_groups
from sideband.training.space import Candidate, Part
from sideband.training.table import Table

# The card's key for the digests of its recordings, by which `evaluate` knows them again.
LEARNED_FROM = "learned_from"
_NOT_A_REAL_MOTOR = ("simulated", "virtual")
_NAMED_IN_A_NOTE = 5


@dataclass(frozen=True, eq=False)
class Corpus:
    """`labels` and `healthy` are indices into `classes`. `tables` go by a features part's key."""

    tables: dict[str, Table]
    classes: list[str]
    labels: np.ndarray
    groups: Groups
    nameplates: list[Nameplate]
    healthy: int | None = None

    @property
    def everything(self) -> np.ndarray:
        return np.arange(len(self.labels))

    def needs(self, table: Table, used: Sequence[int], recordings: np.ndarray) -> Needs:
        """What a model that learned these columns of these recordings must be given again."""
        nameplates = [self.nameplates[at] for at in recordings]
        return Needs.learned_from(table.features, used, table.rows(recordings)[0], nameplates)

    def describe(self, candidate: Candidate) -> str:
        """A candidate in words, with the window that these recordings allowed it."""
        features, *rest = candidate.values()
        window = {"window_s": self.tables[features.key].features.window_s}
        parts = [Part(features.kind, features.settings | window), *rest]
        return " → ".join(str(part) for part in parts if part.kind != "none")


@dataclass(frozen=True)
class Origin:
    """Where a corpus came from. `entries` line up with its recordings."""

    name: str
    target: str
    entries: list[Entry]
    files: list[str]
    motors: Groups | None  # None unless every recording names its motor
    unit: str
    simulated: bool
    samples: list[str]  # the digest of each recording
    digest: str
    notes: list[str]


def column(dataset: Dataset, name: str) -> list[str]:
    known = list(dataset.entries[0].columns)
    if column_name(name) not in known:
        raise InputError(f"{dataset.folder} has no column {name!r}{hint(name, known)}")
    return dataset.column(name)


def file_names(dataset: Dataset) -> list[str]:
    """Short names that tell nothing of where the data set lies."""
    paths = [Path(os.path.abspath(entry.path)) for entry in dataset.entries]
    root = os.path.abspath(dataset.folder)
    return [p.relative_to(root).as_posix() if p.is_relative_to(root) else p.name for p in paths]


def spelled_as(classes: Sequence[str], labels: Sequence[str]) -> list[str]:
    """Each label in the spelling of the class that a manifest would take it for, if any."""
    usual = one_spelling([*classes, *labels])
    named = dict(zip(usual, classes, strict=False))
    return [named.get(form, form) for form in usual[len(classes) :]]


def labels_of(dataset: Dataset, target: str) -> list[str]:
    labels = column(dataset, target)
    for entry, label in zip(dataset.entries, labels, strict=True):
        if not label:
            raise InputError(f"{entry.path} has no {target}: fill it in, or remove its row")
        if label.casefold() == UNKNOWN:
            raise InputError(
                f"{entry.path} has the {target} {label!r}, which is the verdict for what a model "
                "cannot judge: rename the class, or remove its rows"
            )
    return labels


def load_corpus(
    dataset: Dataset, parts: Sequence[Part], target: str, group_by: str | None, jobs: int | None
) -> tuple[Corpus, Origin]:
    target, group_by = column_name(target), group_by and column_name(group_by)
    names, files = labels_of(dataset, target), file_names(dataset)
    classes, labels = np.unique(names, return_inverse=True)
    if len(classes) < 2:
        raise InputError(
            f"{dataset.folder} holds one class only, {names[0]!r}: add recordings of another, "
            "or use `sideband diagnose`, which needs no training"
        )
    columns = _grouping_columns(dataset, files, group_by)
    choose_groups(columns, labels, classes.tolist(), group_by)  # refuse before the long part

    found, measured = extract(dataset.entries, parts, jobs)
    _check_units(files, measured)
    kept, notes = without_copies(files, names, [each.digest for each in measured])
    entries, files = [dataset.entries[at] for at in kept], [files[at] for at in kept]
    measured, labels = [measured[at] for at in kept], labels[kept]
    columns = {name: [values[at] for at in kept] for name, values in columns.items()}
    groups = choose_groups(columns, labels, classes.tolist(), group_by)
    name = groups.column
    if blank := [file for file, value in zip(files, columns[name], strict=True) if not value]:
        notes.append(
            f"These have no {name}, so they are held out together, though they may share one with "
            f"recordings that are learned from: {_listed(blank)}. Fill it in."
        )
    tables = _tables(found, kept, measured, files, labels, classes.tolist(), notes)

    motors = columns.get("motor", [""])
    about = [
        (each.digest, each.shape, each.unit, each.source, repr(e.nameplate))
        for each, e in zip(measured, entries, strict=True)
    ]
    settings = [to_settings(table.features) for table in tables.values()]
    origin = Origin(
        Path(os.path.abspath(dataset.folder)).name,
        target,
        entries,
        files,
        Groups.from_values("motor", motors) if all(motors) else None,
        measured[0].unit,
        any(each.source in _NOT_A_REAL_MOTOR for each in measured),
        [each.digest for each in measured],
        cache.digest(about, settings, classes[labels].tolist(), groups.column, groups.of.tolist()),
        notes + _shape_notes(files, measured),
    )
    return Corpus(tables, classes.tolist(), labels, groups, [e.nameplate for e in entries]), origin


def _grouping_columns(
    dataset: Dataset, files: list[str], group_by: str | None
) -> dict[str, list[str]]:
    """Rows that read one motor from one file, by other channels say, go where the first does."""
    names = [name for name in COLUMNS if name in dataset.entries[0].columns]
    columns = {
        name: column(dataset, name)
        for name in [*names, *filter(None, [group_by])]
        if name != RECORDING
    }
    columns[RECORDING] = [f"{at + 1}: {file}" for at, file in enumerate(files)]
    first: dict[object, int] = {}
    leaders = [
        first.setdefault((e.path.resolve(), e.reading.get("variable"), e.columns.get("motor")), at)
        for at, e in enumerate(dataset.entries)
    ]
    return {name: [values[at] for at in leaders] for name, values in columns.items()}


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _NAMED_IN_A_NOTE
    return ", ".join(names[:_NAMED_IN_A_NOTE]) + (f" and {more} more" if more > 0 else "")


def _check_units(files: list[str], measured: list[Measured]) -> None:
    for file, each in zip(files, measured, strict=True):
        if each.unit != measured[0].unit:
            raise InputError(
                f"{files[0]} is in {measured[0].unit} and {file} in {each.unit}: "
                "give the manifest a `scale` column that turns both into amperes"
            )


def without_copies(
    files: list[str], labels: list[str], digests: Sequence[str]
) -> tuple[list[int], list[str]]:
    """The positions of the recordings that repeat no earlier one, and a note on the others."""
    first: dict[str, int] = {}
    copies = []
    for at, digest in enumerate(digests):
        original = first.setdefault(digest, at)
        if labels[original] != labels[at]:
            raise InputError(
                f"{files[original]} and {files[at]} hold the same samples, labelled "
                f"{labels[original]!r} and {labels[at]!r}: correct one, or remove it"
            )
        if original != at:
            copies.append(files[at])
    note = f"Counted once, as each repeats an earlier recording: {_listed(copies)}."
    return list(first.values()), [note] if copies else []


def _shape_notes(files: list[str], measured: list[Measured]) -> list[str]:
    notes = []
    for at, (word, unit) in enumerate([("length", "s"), ("rate", "Hz"), ("width", "channels")]):
        values = np.array([each.shape[at] for each in measured])
        if values.min() < 0.9 * values.max():
            notes.append(
                f"The recordings differ in {word}, from {values.min():g} to {values.max():g} "
                f"{unit}. The features ask no more of any than {files[values.argmin()]} holds."
            )
    return notes


def _tables(
    found: dict[str, Table | str],
    kept: list[int],
    measured: list[Measured],
    files: list[str],
    labels: np.ndarray,
    classes: list[str],
    notes: list[str],
) -> dict[str, Table]:
    """The tables that every class can be learned from. The others leave a note."""
    made = {each: each.renumbered(kept) for each in found.values() if isinstance(each, Table)}
    tables, refusals = {}, []
    for key, each in found.items():
        if isinstance(each, str):
            refusals.append(each)
        elif missing := set(labels) - set(labels[made[each].usable]):
            at = int(np.argmax(labels == min(missing)))
            refusals.append(
                f"no recording of {classes[labels[at]]!r} can be judged by {each.features.kind} "
                f"(in {files[at]}, {_why(made[each], at)})"
            )
        else:
            tables[key] = made[each]
    if not tables:
        shortest = min(range(len(files)), key=lambda at: measured[at].shape)
        where = "" if made else f" (the shortest recording is {files[shortest]})"
        raise InputError(f"there is nothing to learn from: {refusals[0]}{where}")
    notes += [f"Left out of the search: {refusal}." for refusal in dict.fromkeys(refusals)]
    usable = {at for table in tables.values() for at in table.usable.tolist()}
    if unfit := [at for at in range(len(files)) if at not in usable]:
        why = _why(next(iter(tables.values())), unfit[0])
        notes.append(
            f"Not fit to judge, so not learned from and scored as wrong: "
            f"{_listed([files[at] for at in unfit])} (in the first, {why})."
        )
    return tables


def _why(table: Table, at: int) -> str:
    first = table.measurements(np.array([at]))[at][0]
    return explain(Envelope().check(first), first.supply_hz, first.rms_amps)
