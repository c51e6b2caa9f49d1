"""Options and printing that `train`, `study` and `evaluate` share."""

from typing import Any

import click

from sideband.cli.common import Command, json_option, print_table
from sideband.cli.reading import reading_options

jobs_option = click.option(
    "--jobs", type=int, metavar="N", help="Processes.  [default: every core]"
)

_LEARNING: list[Command] = [
    click.argument("dataset", type=click.Path()),
    click.option("--target", default="label", metavar="COLUMN", help="The column to predict."),
    click.option(
        "--group-by",
        metavar="COLUMN",
        help="What to hold out.  [default: motor, or else load, run, repetition or recording]",
    ),
    click.option("--healthy", metavar="LABEL", help="The class that raises no alarm."),
    click.option(
        "--seed", default=0, show_default=True, help="The same seed gives the same result."
    ),
    jobs_option,
    reading_options,
    json_option,
]


def learning_options(command: Command) -> Command:
    for option in reversed(_LEARNING):
        command = option(command)
    return command


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _balanced(scores: dict[str, Any]) -> str:
    return "{:.3f} (95 %: {:.2f} to {:.2f})".format(
        scores["balanced_accuracy"], *scores["interval"]
    )


def print_scores(scores: dict[str, Any]) -> None:
    others = (f"{key} {_share(scores[key])}" for key in ("accuracy", "sensitivity", "specificity"))
    click.echo(f"Balanced accuracy {_balanced(scores)} over {scores['scored']} recordings")
    click.echo(f"{', '.join(others).capitalize()}\n")
    rows = [[name, *row] for name, row in zip(scores["classes"], scores["confusion"], strict=True)]
    print_table(["truth \\ verdict", *scores["classes"], "unknown"], rows)
    for note in scores["notes"]:
        click.echo(f"\nNote: {note}")


def print_card(card: dict[str, Any]) -> None:
    click.echo(card["validation"])
    print_scores(card)
    rows = [
        [name, _balanced(each), _share(each["row_wise"] and each["row_wise"]["accuracy"])]
        for name, each in card["contenders"].items()
    ]
    click.echo()
    header = ["", f"held out by {card['held_out']}", "row-wise, as in the papers"]
    print_table(header, rows)
    click.echo(f"\nChosen: {card['pipeline']}")
    if card["contenders"][card["chosen"]]["balanced_accuracy"] != card["balanced_accuracy"]:
        click.echo("Quote the score at the top, not its row's: there each fold chose for itself.")


def public(card: dict[str, Any]) -> dict[str, Any]:
    """A card without its long parts."""
    return {key: value for key, value in card.items() if key not in ("recipe_text", "learned_from")}
