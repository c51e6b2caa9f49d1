"""Sections that a recipe may ask for."""

from collections import defaultdict

import numpy as np

from sideband.reports.page import COLOURS, Section, Table, plot
from sideband.training.choosing import Contender, best_sensors
from sideband.training.engine import Run
from sideband.training.groups import Groups
from sideband.training.scores import Judged
from sideband.training.space import FEATURES

_MOST_NAMED_GROUPS = 24


def times(run: Run) -> Section:
    """How long each contender took to develop and to answer, and its size on the board."""
    rows = []
    for each in run.contenders:
        final = each.final.cost
        developing_s = sum(found.cost["search_s"] + found.cost["fit_s"] for found in each.searches)
        predict_s = np.mean([found.cost["predict_s"] for found in each.outer[0]])
        size = [final.get(key) for key in ("instructions", "flash_bytes", "ram_bytes")]
        rows.append([each.name, developing_s, final["fit_s"], 1000 * float(predict_s), *size])
    header = ["contender", "development, s", "training, s", "inference, ms"]
    header += ["instructions", "flash, B", "RAM, B"]
    caption = (
        "On one core, features not counted. Development is every search; training is one fit; "
        "inference is for one recording. Instructions are for one row, on the emulated chip."
    )
    costs = {each.name: each.final.cost for each in run.contenders}
    refused = defaultdict(list)
    for name, cost in costs.items():
        if "refusal" in cost:
            refused[cost["refusal"]].append(name)
    gaps = [f"{'; '.join(names)} cannot go on the board: {why}." for why, names in refused.items()]
    gaps += {f"No instructions: {c['uncounted']}." for c in costs.values() if "uncounted" in c}
    return Section("Times and sizes", gaps, [Table("times", header, rows, caption)])


def errors_by_group(run: Run) -> Section:
    """Where the mistakes lie: at which loads, or with none given in which groups."""
    groups, classes, holdout = run.corpus.groups, run.corpus.classes, run.chosen.holdout
    loads = [entry.columns.get("load", "") for entry in run.origin.entries]
    if len(set(loads) - {""}) > 1:
        groups = Groups.from_values("load", loads)
    aside = [holdout.judged] if holdout and holdout.judged else []
    judged = Judged.joined([run.chosen.judged, *aside])
    judgings, errors = np.zeros((2, len(classes), len(groups.names)), int)
    cells = judged.truth, groups.of[judged.recordings]
    np.add.at(judgings, cells, 1)
    np.add.at(errors, cells, ~judged.right)
    caption = (
        f"Verdicts at each {groups.column}. The larger a red disc, the larger the share wrong."
    )
    with plot(caption, 9.4, 1.6 + 0.3 * len(classes)) as drawn:
        axes = drawn.figure.subplots()
        row, column = np.nonzero(judgings)
        axes.scatter(column, row, 12, COLOURS[0])
        axes.scatter(column, row, 170 * errors[row, column] / judgings[row, column], COLOURS[1])
        named = range(0, len(groups.names), 1 + len(groups.names) // _MOST_NAMED_GROUPS)
        axes.set_xticks(named, [groups.names[at][:16] for at in named], rotation=45, ha="right")
        axes.set_yticks(range(len(classes)), classes)
        axes.set(xlabel=groups.column, ylim=(len(classes) - 0.5, -0.5))
    rows = [
        [
            groups.names[group],
            classes[label],
            int(judgings[label, group]),
            int(errors[label, group]),
        ]
        for group, label in np.argwhere(errors.T)
    ]
    table = Table("errors", [groups.column, "class", "verdicts", "wrong"], rows)
    return Section("Errors by operating point", tables=[table] if rows else [], plots=[drawn])


def weighted_score(run: Run) -> Section:
    """The nested-validation paper's score, and the sensors that it chose."""
    header = ["nested", "95 % from", "to", "deviation over folds", "holdout"]

    def scores(each: Contender) -> list[float | None]:
        interval = run.scores(each.judged)["interval"]
        return [each.judged.balanced_accuracy, *interval, each.deviation, each.holdout_accuracy]

    ranked = sorted(run.contenders, key=Contender.weighted, reverse=True)
    rows = [[each.name, *scores(each), each.weighted()] for each in ranked]
    text = [
        "The weighted score is the nested one less 0.01 exp(deviation / 0.075), averaged with the "
        f"holdout's where there is one. The highest is that of {ranked[0].name}."
    ]
    tables = [Table("weighted", ["contender", *header, "weighted"], rows, "With hindsight.")]
    best = best_sensors(run.contenders, run.recipe.compare)
    if len(best) < len(run.contenders):
        text.append(
            "It chooses the sensor for each input and classifier. To score that choice, each outer "
            "fold makes it again from its inner folds, and the holdout set from the nested scores."
        )
        rows = [
            [name, each.candidate[FEATURES].settings.get("sensor"), *scores(each)]
            for name, each in best.items()
        ]
        caption = "The chosen sensors, and the scores of choosing without hindsight."
        tables.insert(0, Table("sensors", ["contender", "sensor", *header], rows, caption))
    return Section("The weighted score", text, tables)
