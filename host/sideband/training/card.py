"""A model's card: what it scored, on what, and how to make it again. It holds no absolute path."""

from importlib.metadata import version
from typing import Any

from sideband.training.choosing import Contender
from sideband.training.corpus import LEARNED_FROM
from sideband.training.engine import Run
from sideband.training.groups import RECORDING


def validation(run: Run) -> str:
    """The line that a reader must not miss."""
    column = run.corpus.groups.column
    held = "recordings" if column == RECORDING else f"values of {column}"
    if run.tested_on_another_motor:
        line = f"Tested on {'simulated ' * run.origin.simulated}motors that it never learned from."
    else:
        line = f"This model was not tested on another motor: its scores come from held-out {held}."
    return line + " It learned from simulated motors." * run.origin.simulated


def _notes(run: Run) -> list[str]:
    """The run's own, and what the leading score does not tell."""
    notes, chosen, chance = list(run.notes), run.chosen, 1 / len(run.corpus.classes)
    if (repeats := len(run.splits)) > 1:
        notes.append(
            f"Each recording is judged in each of {repeats} repeats, and the confusion matrix and "
            "the number of unknown count every verdict."
        )
    if aside := chosen.holdout and chosen.holdout.judged:
        low, high = run.scores(aside)["interval"]
        notes.append(
            f"{len(aside.recordings):,} recordings are the holdout set, which takes no part in the "
            f"leading score. It scores {aside.balanced_accuracy:.3f} (95 %: {low:.2f} to "
            f"{high:.2f})."
        )
    if run.scores(chosen.judged)["interval"][0] <= chance:
        notes.append(
            "These recordings do not show that the model beats guessing, which scores "
            f"{chance:.3f}: add more motors or loads before you rely on it."
        )
    return notes


def contender_scores(run: Run, contender: Contender) -> dict[str, Any]:
    """The scores of the outer groups, and beside them those of the holdout set and of rows."""
    return {
        **run.scores(contender.judged),
        "fold_deviation": contender.deviation,
        "holdout_balanced_accuracy": contender.holdout_accuracy,
        "row_wise": contender.final.row_wise,
        "pipeline": run.corpus.describe(contender.candidate),
    }


def card(run: Run, command: str) -> dict[str, Any]:
    corpus, origin = run.corpus, run.origin
    contenders = {each.name: contender_scores(run, each) for each in run.contenders}
    brief = "balanced_accuracy", "interval", "row_wise", "pipeline"
    return {
        "validation": validation(run),
        "tested_on_another_motor": run.tested_on_another_motor,
        "simulated": origin.simulated,
        "held_out": corpus.groups.column,
        "groups": len(corpus.groups.names),
        "recordings": len(corpus.labels),
        "classes": corpus.classes,
        **contender_scores(run, run.chosen),
        "chosen": run.chosen.name,
        "contenders": {
            name: {key: scores[key] for key in brief} for name, scores in contenders.items()
        },
        "notes": _notes(run),
        "dataset": origin.name,
        "target": origin.target,
        "unit": origin.unit,
        "recipe": run.recipe.name,
        "recipe_text": run.recipe.text,
        "seed": run.seed,
        "command": command,
        "versions": {name: version(name) for name in ("sideband", "scikit-learn")},
        LEARNED_FROM: " ".join(origin.samples),
    }
