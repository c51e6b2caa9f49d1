"""Sections on the chosen model's features. They use every recording, and no score rests on them."""

import numpy as np
from scipy.stats import rankdata
from sklearn.manifold import LocallyLinearEmbedding
from sklearn.preprocessing import scale

from sideband.reports.page import COLOURS, Section, Table, plot
from sideband.training import fitting, registry
from sideband.training.engine import Run
from sideband.training.relieff import ReliefF
from sideband.training.space import Part

_MOST_FEATURES = 400
_MOST_ROWS = 1500
_MOST_BARS = 40
_NAMED_ON_AN_AXIS = 22
_PAIRS = 8
_NEIGHBOURS = 12


def _spread(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _features(run: Run) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows, their labels, and the columns' names."""
    table = fitting.table_of(run.corpus, run.chosen.candidate)
    rows, owners = table.rows()
    return rows, run.corpus.labels[owners], np.array(table.features.names)


def correlation(run: Run) -> Section | None:
    """Spearman's heat map."""
    rows, _, all_names = _features(run)
    varying = np.flatnonzero(np.ptp(rows, axis=0))
    shown = varying[_spread(len(varying), _MOST_FEATURES)]
    if len(shown) < 2:
        return None
    names, matrix = all_names[shown], np.corrcoef(rankdata(rows[:, shown], axis=0), rowvar=False)
    first, second = np.triu_indices(len(names), 1)
    values = matrix[first, second]
    with plot("Spearman's correlation of every pair of features.", 6.2, 5.2) as heat:
        axes = heat.figure.subplots()
        image = axes.imshow(matrix, cmap="RdBu_r", vmin=-1, vmax=1, interpolation="nearest")
        named = _spread(len(names), _NAMED_ON_AN_AXIS)
        axes.set_xticks(named, names[named], rotation=90, fontsize=7)
        axes.set_yticks(named, names[named], fontsize=7)
        axes.grid(False)
        heat.figure.colorbar(image, shrink=0.8)
    with plot("How many pairs have each correlation.", 3.0, 5.2) as spread:
        axes = spread.figure.subplots()
        axes.hist(values.clip(-1, 1), bins=40, range=(-1, 1))
        axes.set(xlabel="correlation", ylabel="pairs")
    text = (
        f"{len(names):,} of the {len(all_names):,} features are shown. Half of their "
        f"pairs correlate by less than {np.median(np.abs(values)):.2f}, and "
        f"{np.count_nonzero(np.abs(values) > 0.9):,} of {len(values):,} by more than 0.9."
    )
    closest = np.argsort(-np.abs(values).round(9), kind="stable")[:_PAIRS]
    pairs = [[str(names[first[at]]), str(names[second[at]]), float(values[at])] for at in closest]
    table = Table("correlations", ["feature", "and", "correlation"], pairs, "The closest pairs.")
    return Section("Correlation of the features", [text], [table], [heat, spread])


def embedding(run: Run) -> Section | None:
    """The rows in three dimensions, by locally linear embedding."""
    rows, labels, _ = _features(run)
    shown = _spread(len(rows), _MOST_ROWS)
    if len(shown) < 5 or rows.shape[1] < 3:
        return None
    neighbours = min(_NEIGHBOURS, len(shown) - 1)
    method = LocallyLinearEmbedding(n_neighbors=neighbours, n_components=3, eigen_solver="dense")
    with fitting.steady():
        points = method.fit_transform(scale(rows[shown].astype(float)))
    caption = (
        f"{len(shown):,} standardised rows, with {neighbours} neighbours each, from two sides."
    )
    with plot(caption, 9.4, 4.2) as drawn:
        for place, azimuth in enumerate((-60, 120), 1):
            axes = drawn.figure.add_subplot(1, 2, place, projection="3d", azim=azimuth)
            marks = [
                axes.plot(*points[labels[shown] == at].T, "o^sD"[at % 4], ms=4, alpha=0.7)[0]
                for at in range(len(run.corpus.classes))
            ]
            axes.set(xticklabels=[], yticklabels=[], zticklabels=[])
            for number, axis in enumerate((axes.xaxis, axes.yaxis, axes.zaxis), 1):
                axis.set_label_text(f"component {number}")
                axis.labelpad = -10
        drawn.figure.legend(marks, run.corpus.classes, loc="outside right upper")
    return Section("Locally linear embedding", plots=[drawn])


def feature_weights(run: Run) -> Section:
    """ReliefF's weights, with the recipe's settings where its model has that step."""
    rows, labels, names = _features(run)
    parts = [part for part in run.chosen.candidate.values() if part.kind == "relieff"]
    selector: ReliefF = registry.build(parts[0] if parts else Part("relieff"), run.seed)
    weights, kept = selector.fit(rows, labels).feature_importances_, selector.get_support()
    order = np.argsort(-weights, kind="stable")
    shown = order[:_MOST_BARS]
    with plot("The heaviest features, and the threshold.", 9.4, 3.4) as drawn:
        axes = drawn.figure.subplots()
        axes.bar(names[shown], weights[shown], color=np.where(kept[shown], COLOURS[0], "#b6bcc6"))
        axes.axhline(selector.threshold, color=COLOURS[1], linestyle="--")
        axes.set_xticks(range(len(shown)), names[shown], rotation=45, ha="right")
        axes.set(ylabel="weight")
    text = (
        f"On all recordings, ReliefF keeps {kept.sum():,} of {len(kept):,} features at "
        f"{selector.threshold:g}. A fold that uses it makes its own choice, from its training rows."
    )
    listed = [[str(names[at]), float(weights[at]), "yes" if kept[at] else "no"] for at in order]
    table = Table("feature-weights", ["feature", "weight", "kept"], listed)
    return Section("Feature weights", [text], [table], [drawn])
