"""Sections that compare contenders by AUC and G-mean, as the imbalance paper does."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from sideband.reports.page import Plot, Section, Table, plot
from sideband.training.engine import Run
from sideband.training.ranking import Estimate, estimates, mean_ranks, pairwise
from sideband.training.space import CLASSIFIERS

SCORES = ("AUC", "G-mean")
LEVEL = 0.05
_MOST_PANELS = 4


@dataclass(frozen=True)
class _Scored:
    """`options` names a contender's option in each compared slot."""

    options: dict[str, str]
    scores: tuple[Estimate, Estimate]

    def apart_from(self, *slots: str | None) -> str:
        return ", ".join(name for slot, name in self.options.items() if slot not in slots)


def _compared(run: Run) -> list[str]:
    own = run.chosen.space.slots
    return [slot for slot, each in run.recipe.space.slots.items() if len(each) > len(own[slot])]


def _ratio_slot(run: Run) -> str | None:
    slots = run.recipe.space.slots
    return next((s for s in _compared(run) if any(o.kind == "imbalance" for o in slots[s])), None)


@lru_cache(maxsize=1)
def _scored(run: Run) -> list[_Scored]:
    return [
        _Scored(
            {slot: each.space.slots[slot][0].name for slot in _compared(run)},
            estimates(each.folds, len(run.splits[0])),
        )
        for each in run.contenders
    ]


def imbalance(run: Run) -> Section:
    """AUC and G-mean of every contender, over the ratios where the recipe compares some."""
    scored, ratio, counts = _scored(run), _ratio_slot(run), np.bincount(run.corpus.labels)
    many = run.corpus.healthy if run.corpus.healthy is not None else int(counts.argmax())
    rarest = np.delete(counts, many).min()
    text = (
        f"As recorded, {run.corpus.classes[many]} has {counts[many]:,} recordings and the rarest "
        f"other class {rarest:,}: {counts[many] / rarest:.3g} to 1."
    )
    if ratio:
        text += (
            " The other ratios drop training rows at random. Every contender is tested on the same "
            "recordings, none dropped and none made up."
        )
    rows = [
        [*each.options.values(), *(x for s in each.scores for x in (s.value, s.error))]
        for each in scored
    ]
    header = [*_compared(run), "AUC", "AUC error", "G-mean", "G-mean error"]
    table = Table("imbalance", header, rows, "With standard errors from the outer folds.")
    plots = [_over_ratios(run, ratio)] if ratio else []
    return Section("AUC and G-mean", [text], [table], plots)


def _over_ratios(run: Run, ratio: str) -> Plot:
    scored, options = _scored(run), run.recipe.space.slots[ratio]
    ratios = [option.name for option in options]
    joined = [option.kind == "imbalance" for option in options]
    panels = list(dict.fromkeys(each.options.get(CLASSIFIERS, "") for each in scored))
    series = list(dict.fromkeys(each.apart_from(ratio, CLASSIFIERS) for each in scored))
    values = np.full((len(SCORES), len(panels), len(series), len(ratios)), math.nan)
    for each in scored:
        panel = panels.index(each.options.get(CLASSIFIERS, ""))
        line = series.index(each.apart_from(ratio, CLASSIFIERS))
        values[:, panel, line, ratios.index(each.options[ratio])] = [s.value for s in each.scores]
    with plot("Over the imbalance ratios. Lines are set a little apart.", 9.4, 5.0) as drawn:
        shape = len(SCORES), min(len(panels), _MOST_PANELS)
        grid = drawn.figure.subplots(*shape, sharex=True, sharey="row", squeeze=False)
        for (score, panel), axes in np.ndenumerate(grid):
            lines = []
            for at, line in enumerate(values[score, panel]):
                places = np.arange(len(ratios)) + 0.3 * ((at + 0.5) / len(series) - 0.5)
                lines += axes.plot(places[joined], line[joined], marker=".", linewidth=1)
                axes.scatter(places, line, 9, lines[-1].get_color())
            axes.set_xticks(range(len(ratios)), ratios, rotation=30, ha="right")
            axes.set(title=panels[panel] * (score == 0), ylabel=SCORES[score] * (panel == 0))
        drawn.figure.legend(lines, series, loc="outside right upper")
    return drawn


def ranking(run: Run) -> Section | None:
    """The options of each compared slot by their mean rank, with Holm's test."""
    tables: list[Table] = []
    findings = []
    for slot in _compared(run):
        settings: dict[str, dict[str, _Scored]] = defaultdict(dict)
        for each in _scored(run):
            settings[each.apart_from(slot)][each.options[slot]] = each
        names = list(dict.fromkeys(each.options[slot] for each in _scored(run)))
        whole = {key: [*row.values()] for key, row in settings.items() if len(row) == len(names)}
        if slot != _ratio_slot(run) and len(names) > 1 and whole:
            table, finding = _ranks(slot, names, list(whole.values()))
            tables += [table] if tables else [table, _by_setting(slot, names, whole)]
            findings.append(finding)
    method = (
        "Options are ranked in each setting of the other compared slots, and 1 is the best. Each "
        "pair's difference in mean score is tested over the outer folds, allowing for the training "
        "data that folds share, and Holm's method adjusts the p-values for the number of pairs."
    )
    return Section("Ranking, with Holm's test", [*findings, method], tables) if tables else None


def _ranks(slot: str, names: list[str], settings: Sequence[list[_Scored]]) -> tuple[Table, str]:
    columns, findings = [], []
    for at, score in enumerate(SCORES):
        ranks = mean_ranks(np.array([[each.scores[at].value for each in row] for row in settings]))
        means = [Estimate.mean([e.scores[at] for e in own]) for own in zip(*settings, strict=True)]
        p_values = pairwise(means)[first := int(ranks.argmin())]
        columns += [[mean.value for mean in means], ranks.tolist(), p_values.tolist()]
        beaten = [
            name
            for name, mean, p in zip(names, means, p_values, strict=True)
            if p < LEVEL and mean.value < means[first].value
        ]
        leaders = " and ".join(np.array(names)[ranks == ranks.min()])
        lead = f"significantly above {', '.join(beaten)}" if beaten else "not significantly"
        findings.append(
            f"First by {score}: {leaders}, {lead}." if np.ptp(ranks) else f"All tie by {score}."
        )
    header = [slot, *(f"{score}{end}" for score in SCORES for end in ("", " rank", " p"))]
    rows = sorted(zip(names, *columns, strict=True), key=lambda row: row[-2])
    caption = f"Means over {len(settings)} settings. Each p is against the first by that rank."
    name = "ranking-" + re.sub(r"\W", "-", slot)[:60]
    return Table(name, header, rows, caption), " ".join([f"{slot.capitalize()}.", *findings])


def _by_setting(slot: str, names: list[str], settings: dict[str, list[_Scored]]) -> Table:
    rows = []
    for setting, row in settings.items():
        cells: list[str | float] = [setting or "all"]
        for at in range(len(SCORES)):
            scores = [each.scores[at] for each in row]
            values = np.nan_to_num([score.value for score in scores]).round(9)
            best, tied = int(values.argmax()), np.count_nonzero(values == values.max())
            name = names[best] if tied == 1 else f"{tied} tie"
            cells += [name, scores[best].value, float(pairwise(scores)[best].min())]
        rows.append(cells)
    header = ["setting", *(x for s in SCORES for x in (f"best by {s}", s, f"least {s} p"))]
    caption = f"{slot.capitalize()}: the best in each setting, and its least p against another."
    return Table("holm", header, rows, caption)
