"""Which recordings belong together, and folds that never part them."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sideband.errors import InputError

# What to hold out, best first.
COLUMNS = ("motor", "load", "run", "repetition")
RECORDING = "recording"
BLANK = "(blank)"

# The recordings to learn from, and those to judge.
Split = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Groups:
    """`of` gives each recording's group, as an index into `names`."""

    column: str
    names: list[str]
    of: np.ndarray

    @classmethod
    def from_values(cls, column: str, values: Sequence[str]) -> "Groups":
        """Numbers are grouped and ordered by value: 1 and 1.0 are one load, as are 5% and 5 %."""
        keys = [_key(value) for value in values]
        spelling = dict(zip(keys, values, strict=True))
        index = {key: at for at, key in enumerate(sorted(spelling))}
        names = [spelling[key] or BLANK for key in index]
        return cls(column, names, np.array([index[key] for key in keys]))

    @property
    def levels(self) -> list[int]:
        """The groups in rising order, if all but a blank one are numbers in one unit."""
        units = {at: _key(name)[0] for at, name in enumerate(self.names) if name != BLANK}
        alike = len(set(units.values())) == 1
        return [at for at, unit in units.items() if alike and not unit.startswith(" ")]


def _key(value: str) -> tuple[str, float]:
    """A number's unit and size; or any other text, behind a space."""
    amount = re.fullmatch(r"(.*\d)\s*([^\W\d]+|%)", value)
    digits, unit = amount.groups() if amount else (value, "")
    try:
        number = float(digits.replace(",", "."))
    except ValueError:
        number = math.nan
    return (unit, number) if math.isfinite(number) else (f" {value}", 0)


def _lonely(labels: np.ndarray, groups: np.ndarray) -> list[int]:
    """The classes that lie in one group only: held out, they would leave nothing to learn from."""
    return [int(label) for label in np.unique(labels) if np.ptp(groups[labels == label]) == 0]


def choose_groups(
    columns: Mapping[str, Sequence[str]],
    labels: np.ndarray,
    classes: Sequence[str],
    group_by: str | None,
) -> Groups:
    """The column asked for, or else the first of COLUMNS that gives every class two groups."""
    names = [name for name in dict.fromkeys([group_by, *COLUMNS, RECORDING]) if name in columns]
    options = [Groups.from_values(name, columns[name]) for name in names if name]
    usable = [groups for groups in options if not _lonely(labels, groups.of)]
    if not usable:
        alone = classes[_lonely(labels, options[-1].of)[0]]
        raise InputError(
            f"the class {alone!r} has one recording, and an honest score needs one to learn from "
            "and another to test on: add a recording, or leave the class out"
        )
    if group_by and usable[0].column != group_by:
        alone = classes[_lonely(labels, options[0].of)[0]]
        raise InputError(
            f"the class {alone!r} has only one {group_by}, so it cannot be both learned and "
            f"tested: record another, or use --group-by {usable[0].column}"
        )
    return usable[0]


def folds(
    members: np.ndarray, labels: np.ndarray, groups: np.ndarray, count: int, seed: int
) -> list[Split]:
    """Deal whole groups into at most `count` folds, each class as evenly as may be.

    No fold takes the last of a class, so every training side holds every class. A group that no
    fold can take is never tested.
    """
    _, group_of = np.unique(groups[members], return_inverse=True)
    _, label_of = np.unique(labels[members], return_inverse=True)
    holds = np.zeros((group_of.max() + 1, label_of.max() + 1))
    np.add.at(holds, (group_of, label_of), 1)
    total = holds.sum(axis=0)
    shares = holds / total
    order = np.random.default_rng(seed).permutation(len(holds))
    order = order[np.argsort(-shares.max(axis=1)[order], kind="stable")]
    taken = np.zeros((min(count, len(holds)), len(total)))
    fold_of = np.full(len(holds), -1)
    for group in order:
        free = (taken + holds[group] < total).all(axis=1)
        if not free.any() and (holds[group] < total).all():
            taken, free = np.vstack([taken, 0 * total]), np.append(free, True)
        if free.any():
            crowding = (taken / total) @ shares[group]
            fold_of[group] = np.lexsort((taken.sum(axis=1), crowding, ~free))[0]
            taken[fold_of[group]] += holds[group]
    tested = (fold_of[group_of] == fold for fold in range(len(taken)))
    return [(members[~test], members[test]) for test in tested if test.any()]


def inner_folds(
    members: np.ndarray, labels: np.ndarray, groups: np.ndarray, count: int, seed: int
) -> list[Split]:
    """Folds of groups, or of recordings where too few groups are left. There may be none."""
    recordings = np.arange(len(labels))
    splits = folds(members, labels, groups, count, seed)
    tested = {label for _, test in splits for label in labels[test]}
    return splits if len(tested) > 1 else folds(members, labels, recordings, count, seed)


def holdout(groups: Groups, labels: np.ndarray, share: float, seed: int) -> Split | None:
    """Set a share of the groups aside: evenly spaced levels with both extremes, or else at random.

    None where that leaves a class with fewer than two groups.
    """
    if (levels := groups.levels) and groups.column != "motor":
        places = np.linspace(0, len(levels) - 1, max(2, round(share * len(levels))))
        aside = np.isin(groups.of, np.take(levels, places.round().astype(int)))
    else:
        everything = np.arange(len(labels))
        splits = folds(everything, labels, groups.of, len(groups.names), seed)
        tests = [test for _, test in splits[: math.ceil(share * len(splits))]]
        aside = np.isin(everything, np.concatenate(tests))
    kept = labels[~aside]
    if len(set(kept)) < len(set(labels)) or _lonely(kept, groups.of[~aside]):
        return None
    return np.flatnonzero(~aside), np.flatnonzero(aside)
