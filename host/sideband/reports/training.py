"""The report of `train` and `study`."""

import math
from typing import Any

import numpy as np
from sklearn.metrics import roc_curve

from sideband.model import UNKNOWN
from sideband.reports.page import COLOURS, Plot, Section, Table, plot, render
from sideband.training import registry
from sideband.training.card import contender_scores
from sideband.training.choosing import Contender
from sideband.training.engine import Run
from sideband.training.scores import Judged
from sideband.training.search import Found

_MOST_CURVES = 14
_MOST_NUMBERED_CELLS = 20


def page(run: Run, card: dict[str, Any], sections: list[Section]) -> str:
    title = f"{run.origin.name}: recipe {run.recipe.name}"
    return render("training.html", title, run=run, card=card, sections=sections)


def sections(run: Run) -> list[Section]:
    """Those of every report, with the recipe's own after the first."""
    own = [registry.resolve(registry.SECTIONS[name])(run) for name in run.recipe.sections]
    return [each for each in [_scores(run), *own, _contenders(run), _search(run)] if each]


def verdicts(run: Run) -> Table:
    """Each recording's verdict, from the outer fold of each repeat or from the holdout set."""
    corpus, names = run.corpus, [*run.corpus.classes, UNKNOWN]
    places: list[tuple[int | None, int | str, Found | None]] = [
        (repeat, fold, found)
        for repeat, folds in enumerate(run.chosen.outer, 1)
        for fold, found in enumerate(folds, 1)
    ]
    rows = []
    for repeat, fold, found in [*places, (None, "holdout", run.chosen.holdout)]:
        if found and (judged := found.judged):
            for at, said in zip(judged.recordings, judged.predicted, strict=True):
                group, truth = corpus.groups.names[corpus.groups.of[at]], names[corpus.labels[at]]
                rows.append([run.origin.files[at], group, truth, names[said], repeat, fold])
    return Table("verdicts", ["file", "group", "truth", "verdict", "repeat", "fold"], rows)


def confusion_plot(
    judged: Judged,
    classes: list[str],
    caption: str,
    size_in: tuple[float, float] = (4.6, 3.8),
    title: str = "",
) -> Plot:
    counts = judged.confusion
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    with plot(caption, *size_in) as drawn:
        axes = drawn.figure.subplots()
        axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1, edgecolor="white")
        names = [_short(name) for name in classes]
        axes.set_xticks(np.arange(len(names) + 1) + 0.5, [*names, UNKNOWN], rotation=45, ha="right")
        axes.set_yticks(np.arange(len(names)) + 0.5, names)
        axes.set(xlabel="verdict", ylabel="truth", ylim=(len(names), 0), title=title)
        axes.grid(False)
        if len(classes) <= _MOST_NUMBERED_CELLS:
            for row, column in np.argwhere(counts):
                colour = "white" if shares[row, column] > 0.55 else "black"
                place = column + 0.5, row + 0.5
                axes.text(*place, counts[row, column], ha="center", va="center", color=colour)
    return drawn


def _short(name: str, most: int = 24) -> str:
    return name if len(name) <= most else f"{name[: most - 1]}…"


def _scores(run: Run) -> Section:
    judged, classes = run.chosen.judged, run.corpus.classes
    scores, repeats = run.scores(judged), run.recipe.validation.repeats
    keys = ["sensitivity", "specificity", "precision", "f1", "auc"]
    dealt = np.concatenate(run.splits[0][0])  # all but the holdout set
    labels, groups = run.corpus.labels[dealt], np.unique(run.corpus.groups.of[dealt])
    rows = [
        [name, int((labels == at).sum()), *(each[key] for key in keys)]
        for at, (name, each) in enumerate(scores["by_class"].items())
    ]
    header = ["class", "recordings", "sensitivity", "specificity", "precision", "F1", "AUC"]
    spans = [
        [key.replace("_", " "), scores[key], *ends] for key, ends in scores["intervals"].items()
    ]
    folds = f"{len(run.splits[0])} outer folds" + f", {repeats} times over" * (repeats > 1)
    text = (
        f"{len(groups)} values of {run.corpus.groups.column} were dealt into "
        f"{folds}. Each fold was judged by a model that was chosen and fitted without it. A "
        "recording gets one verdict from all its phases and windows, and unknown counts as wrong."
    )
    return Section(
        "Scores on held-out groups",
        [text],
        [
            Table("intervals", ["score", "value", "95 % from", "to"], spans),
            Table("classes", header, rows, "Each class against the rest."),
        ],
        [confusion_plot(judged, classes, "Confusion matrix, in verdicts."), _roc(run)],
    )


def _roc(run: Run) -> Plot:
    classes = run.corpus.classes
    if len(classes) > 2:
        curves = {name: (run.chosen.judged, at) for at, name in enumerate(classes)}
        caption = "ROC of each class against the rest."
    else:
        fault = int(classes[1] != run.healthy)
        shown = run.contenders if len(run.contenders) <= len(COLOURS) else [run.chosen]
        curves = {each.name: (each.judged, fault) for each in shown}
        caption = f"ROC for finding {classes[fault]}."
    with plot(caption, height_in=3.8) as drawn:
        axes = drawn.figure.subplots()
        lines, names = [], []
        for name, (judged, label) in curves.items():
            if (area := judged.auc(label)) is not None:
                lines += axes.plot(*roc_curve(judged.truth == label, judged.scores[:, label])[:2])
                names.append(f"{_short(name)} (AUC {area:.2f})")
        axes.plot([0, 1], [0, 1], color="#9ca3af", linewidth=0.8, linestyle=":")
        axes.set(xlabel="false positive rate", ylabel="true positive rate")
        if len(lines) <= _MOST_CURVES:
            axes.legend(lines, names, loc="lower right", fontsize=8, frameon=True)
    return drawn


def _contenders(run: Run) -> Section:
    keys = ["accuracy", "sensitivity", "specificity", "precision", "f1", "false_alarm_rate"]
    scored = {each.name: contender_scores(run, each) for each in run.contenders}
    rows, flattery = [], []
    for name, scores in scored.items():
        honest, by_row = scores["balanced_accuracy"], scores["row_wise"] or {}
        rows.append([name, honest, *scores["interval"], *(scores[key] for key in keys)])
        shuffled = by_row.get("balanced_accuracy", math.nan)
        flattery.append([name, by_row.get("accuracy"), shuffled, honest, shuffled - honest])
    folds = run.recipe.validation.row_wise_folds
    text = [
        f"The row-wise score shuffles phases and windows into {folds} folds, as the papers do, so "
        "that parts of one recording are both learned and tested. It shows how much that flatters, "
        "and says nothing of new recordings."
    ]
    if sum(not each.space.rival for each in run.contenders) > 1:
        text.append(
            f"The winner is {run.chosen.name}. The score at the top is that of making this "
            "choice afresh in each outer fold, by its inner folds. The best row here was "
            "picked with hindsight, and so may be higher."
        )
    header = ["contender", "balanced accuracy", "95 % from", "to", "accuracy", "sensitivity"]
    header += ["specificity", "precision", "F1", "false alarms"]
    row_header = ["contender", "row-wise accuracy", "row-wise balanced", "held-out balanced"]
    return Section(
        "Contenders, and the row-wise score" if len(rows) > 1 else "The row-wise score",
        text,
        [
            Table("scores", header, rows, "On held-out groups."),
            Table("row-wise", [*row_header, "flattered by"], flattery),
        ],
        [_comparison(scored)] if len(rows) > 1 else [],
    )


def _comparison(scored: dict[str, dict[str, Any]]) -> Plot:
    caption = "Balanced accuracy on held-out groups, with its 95 % interval, and on shuffled rows."
    with plot(caption, 9.4, 1.1 + 0.24 * len(scored)) as drawn:
        axes, places = drawn.figure.subplots(), range(len(scored))
        low, high = np.transpose([scores["interval"] for scores in scored.values()])
        rows = [(s["row_wise"] or {}).get("balanced_accuracy", math.nan) for s in scored.values()]
        axes.hlines(places, low, high, color=COLOURS[0], alpha=0.35, linewidth=5)
        axes.plot([s["balanced_accuracy"] for s in scored.values()], places, "o", label="held out")
        axes.plot(rows, places, "x", label="row-wise")
        axes.set_yticks(places, [_short(name, 48) for name in scored])
        axes.set(xlim=(0, 1.02), ylim=(len(scored) - 0.5, -0.5), xlabel="balanced accuracy")
        drawn.figure.legend(loc="outside right upper")
    return drawn


def _search(run: Run) -> Section:
    final = [[each.name, run.corpus.describe(each.candidate)] for each in run.contenders]
    groups, tested = run.corpus.groups, (test for _, test in run.splits[0])
    folds = []
    for found, test in zip(run.chosen.outer[0], tested, strict=True):
        held = [groups.names[at] for at in np.unique(groups.of[test])]
        right = int(found.judged.right.sum()) if found.judged else None
        folds.append(
            [
                _short(", ".join(held), 40),
                len(test),
                right,
                run.corpus.describe(found.candidate or {}),
            ]
        )
    tried = sum(len(found.trials) for each in run.contenders for found in each.searches)
    failed = sum(sum(f.failures.values()) for each in run.contenders for f in each.searches)
    text = (
        f"{tried:,} trials in all, of which {failed:,} could not be fitted or were too large for "
        "the chip. A trial is dropped once it falls behind the leader, and ties go to the earlier."
    )
    if margin := run.recipe.search.margin:
        text += f" A later one must win by more than {margin:g} of the rarest class's recordings."
    searched = [each for each in [run.chosen, *run.contenders] if len(each.final.trials) > 1]
    return Section(
        "The search",
        [text],
        [
            Table("choices", ["contender", "chosen on all recordings"], final),
            Table("folds", [groups.column, "recordings", "right", "chosen without them"], folds),
        ],
        [_progress(run, searched)] if searched else [],
    )


def _progress(run: Run, searched: list[Contender]) -> Plot:
    caption = "The search on all recordings. Line: best so far. Star: chosen. Ring: dropped early."
    by_name = {each.name: each for each in searched}
    with plot(caption, 9.4, 3.0) as drawn:
        axes, lines = drawn.figure.subplots(), {}
        for name, contender in list(by_name.items())[: len(COLOURS)]:
            trials = contender.final.trials
            losses, whole = np.array([t.loss for t in trials]), np.array([t.whole for t in trials])
            numbers, best = np.arange(len(trials)) + 1, np.where(whole, losses, np.nan)
            (line,) = axes.step(numbers, np.fmin.accumulate(best), where="post")
            colour, won = line.get_color(), [t.candidate for t in trials].index(contender.candidate)
            axes.scatter(numbers, best, 14, colour)
            axes.scatter(numbers[~whole], losses[~whole].clip(max=1), 14, "none", edgecolors=colour)
            axes.scatter(numbers[won], losses[won], 130, colour, marker="*")
            lines[line] = _short(name, 36)
        by_error = run.recipe.search.score == "balanced_accuracy"
        axes.set(xlabel="trial", ylabel=f"inner {'balanced error' if by_error else 'log loss'}")
        axes.set_ylim(bottom=0)
        axes.locator_params("x", integer=True)
        drawn.figure.legend(lines, lines.values(), loc="outside right upper")
    return drawn
