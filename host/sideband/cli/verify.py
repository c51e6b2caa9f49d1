import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from sideband.cli.common import CHECK_FAILED, NOTHING_JUDGED, json_option, print_json
from sideband.cli.reading import reading_options

if TYPE_CHECKING:
    from sideband.device.verify import Verification

_LISTED = 10


def print_verification(result: "Verification") -> None:
    click.echo(
        f"{result.windows} windows of {result.recordings} recordings, "
        f"on the {'virtual ' * (result.source == 'virtual')}{result.board}"
    )
    click.echo(f"  verdicts that differ       {result.label_mismatches}")
    click.echo(f"  largest feature error      {result.max_feature_error:.1e}")
    click.echo(f"  largest probability error  {result.max_probability_error:.1e}")
    click.echo(f"  windows with a tie         {result.tied_windows}")
    click.echo(f"  windows judged unknown     {result.unknown_windows}")
    if result.instructions_per_verdict:
        click.echo(f"  instructions a verdict     {result.instructions_per_verdict:,}")
    for line in result.mismatches[:_LISTED]:
        click.echo(line)
    failed = f"FAILED in {len(result.mismatches)} of {result.windows} windows."
    if not result.mismatches:
        failed = "Nothing was shown: in every window the motor is stopped or a channel is dead."
    click.echo("Passed: the board computes what the host does." if result.passed else failed)


@click.command()
@click.argument("paths", metavar="[MODEL] DATASET", nargs=-1, required=True, type=click.Path())
@click.option("--port", metavar="PORT", help="A serial port, a URL, or virtual.")
@click.option("--board", metavar="ID", help="With virtual: the board to emulate.")
@click.option("--all", "everything", is_flag=True, help="Every window, not a sample of each class.")
@click.option("--seed", default=0, show_default=True, help="Of the sample.")
@reading_options
@json_option
def command(paths: tuple[str, ...], reading: dict[str, Any], as_json: bool, **options: Any) -> None:
    """Show that the board computes what the host does.

    With no MODEL, for the diagnosis rules that a board runs when it holds none.
    """
    from sideband.device.verify import verify

    if len(paths) > 2:
        raise click.UsageError("give one model and one data set")
    result = verify(paths[0] if len(paths) == 2 else None, paths[-1], **options, **reading)
    if as_json:
        print_json({"passed": result.passed, **asdict(result)})
    else:
        print_verification(result)
    if not result.passed:
        sys.exit(CHECK_FAILED if result.mismatches else NOTHING_JUDGED)
