"""Sections that set many classifiers side by side."""

import numpy as np

from sideband.model import UNKNOWN
from sideband.reports.page import Section, Table, plot
from sideband.reports.training import confusion_plot
from sideband.training.engine import Run

_MOST_MATRICES = 24
_MOST_CLASSES_IN_A_SMALL_MATRIX = 5


def mean_scores(confusion: np.ndarray) -> dict[str, float]:
    """The accuracy, and the means of each class's scores against the rest."""
    hits, members, called = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)[:-1]
    hits, called, members = (each[members > 0] for each in (hits, called, members))
    total = members.sum()
    return {
        "accuracy": float(hits.sum() / total),
        "sensitivity": float(np.mean(hits / members)),
        "precision": float(np.mean(hits / called.clip(1))),
        "F1": float(np.mean(2 * hits / (members + called))),
        "false-alarm rate": float(np.mean((called - hits) / (total - members).clip(1))),
    }


def class_means(run: Run) -> Section:
    """The low-load paper's five scores."""
    scored = {each.name: mean_scores(each.judged.confusion) for each in run.contenders}
    names = sorted(scored, key=lambda name: -scored[name]["accuracy"])
    keys = list(scored[names[0]])
    with plot("The five scores, on held-out groups.", 9.4, 1.1 + 0.26 * len(names)) as drawn:
        axes = drawn.figure.subplots()
        for key, marker in zip(keys, "o+^sx", strict=True):
            values = [scored[name][key] for name in names]
            axes.plot(values, range(len(names)), marker, fillstyle="none", label=key)
        axes.set_yticks(range(len(names)), names)
        axes.set(xlim=(-0.02, 1.02), ylim=(len(names) - 0.5, -0.5))
        drawn.figure.legend(loc="outside right upper")
    text = (
        "Here each class in turn is set against the rest, and the scores are the means over the "
        "classes. So one fault taken for another is a miss and a false alarm, which it is not in "
        "the scores that ask only whether a motor is healthy."
    )
    spans = {each.name: run.scores(each.judged)["intervals"]["accuracy"] for each in run.contenders}
    rows = [[name, *scored[name].values(), *spans[name]] for name in names]
    table = Table("class-means", ["contender", *keys, "accuracy, 95 % from", "to"], rows)
    return Section("Means over the classes", [text], [table], [drawn])


def confusions(run: Run) -> Section:
    """A confusion matrix for each contender, the best first."""
    classes = run.corpus.classes
    ranked = sorted(run.contenders, key=lambda each: -each.judged.balanced_accuracy)
    size_in = (3.05, 2.9) if len(classes) <= _MOST_CLASSES_IN_A_SMALL_MATRIX else (4.6, 4.2)
    plots = [
        confusion_plot(each.judged, classes, "", size_in, each.name)
        for each in ranked[:_MOST_MATRICES]
    ]
    rows = [
        [each.name, truth, *counts]
        for each in ranked
        for truth, counts in zip(classes, each.judged.confusion.tolist(), strict=True)
    ]
    table = Table("confusions", ["contender", "truth", *classes, UNKNOWN], rows)
    return Section("Confusion matrices", tables=[table], plots=plots)
