import sys
from typing import Any

import click

from sideband.cli.common import NOTHING_JUDGED, check_model_first, json_option, print_json
from sideband.cli.reading import reading_options
from sideband.cli.scoring import jobs_option, print_scores


@click.command()
@click.argument("model", type=click.Path())
@click.argument("dataset", type=click.Path())
@click.option("--target", metavar="COLUMN", help="The true classes.  [default: as in training]")
@jobs_option
@reading_options
@json_option
def command(reading: dict[str, Any], as_json: bool, **options: Any) -> None:
    """Score a model on a data set."""
    from sideband.training.evaluating import evaluate

    check_model_first(options["model"], options["dataset"])
    scores = evaluate(**options, **reading)
    if as_json:
        print_json(scores)
    else:
        print_scores(scores)
        if unknown := [each for each in scores["results"] if each["label"] == "unknown"]:
            click.echo("\nThe first unknown is {file}: {reason}".format(**unknown[0]))
    if scores["unknown"] == scores["recordings"]:
        sys.exit(NOTHING_JUDGED)
