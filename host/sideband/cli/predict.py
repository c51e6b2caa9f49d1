import os
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from sideband.cli.common import (
    NOTHING_JUDGED,
    check_model_first,
    json_option,
    nameplate_options,
    print_json,
    print_table,
)
from sideband.cli.reading import reading_options

if TYPE_CHECKING:
    from sideband.nameplate import Nameplate


@click.command()
@click.argument("model", type=click.Path())
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path())
@reading_options
@nameplate_options
@json_option
def command(
    model: str,
    files: tuple[str, ...],
    reading: dict[str, Any],
    nameplate: "Nameplate",
    as_json: bool,
) -> None:
    """Give a model's verdict on recordings."""
    from sideband.model import UNKNOWN, load_model
    from sideband.model.predict import predict

    check_model_first(model, *files)
    if folder := next(filter(os.path.isdir, files), None):
        raise click.UsageError(f"{folder} is a folder: name files, or score it with `evaluate`")
    opened = load_model(model)
    verdicts = list(zip(files, predict(opened, files, nameplate, **reading), strict=True))
    if as_json:
        results = [{"file": file, **asdict(verdict)} for file, verdict in verdicts]
        print_json({"results": results, "learned_from_simulated": opened.simulated})
    else:
        rows = [
            [file, v.label, "-" if v.confidence is None else f"{v.confidence:.1%}", v.reason or ""]
            for file, v in verdicts
        ]
        print_table(["file", "verdict", "confidence", ""], rows)
        if opened.simulated:
            click.echo("This model learned from simulated motors.")
    if all(verdict.label == UNKNOWN for _, verdict in verdicts):
        sys.exit(NOTHING_JUDGED)
