import shutil
import sys
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sideband.cli.common import (
    CHECK_FAILED,
    NOTHING_JUDGED,
    json_option,
    nameplate_options,
    port_options,
    print_json,
)
from sideband.cli.reading import reading_options

if TYPE_CHECKING:
    from sideband.diagnosis import Diagnosis

_COLOURS = {"ok": "green", "watch": "yellow", "alarm": "red"}
_INDENT = 27


def print_diagnosis(diagnosis: "Diagnosis") -> None:
    from sideband.diagnosis.telling import FINDING_TITLES, SOURCE_NOTES, facts, headline

    width = max(60, min(shutil.get_terminal_size((100, 24)).columns, 120))
    click.secho(headline(diagnosis) + "\n", bold=True, fg=_COLOURS.get(diagnosis.state))
    said = None
    for name, finding in diagnosis.findings.items():
        texts = [finding.reason] if finding.state == "ok" else [finding.reason, finding.advice]
        texts, said = ["likewise"] if texts == said else texts, texts
        lines = [line for text in texts for line in textwrap.wrap(text, width - _INDENT)]
        state = click.style(f"{finding.state:<9}", fg=_COLOURS.get(finding.state))
        click.echo(f"{FINDING_TITLES[name]:<18}{state}" + ("\n" + " " * _INDENT).join(lines))
    click.echo()
    for name, (value, remark) in facts(diagnosis).items():
        click.echo(f"{name:<18}{value:<8} {remark}".rstrip())
    if (thd := diagnosis.power_quality["thd"]) is not None:
        click.echo(f"{'THD':<18}{thd:.1%}")
    for text in diagnosis.assumptions:
        click.echo(f"Note: {text}.")
    if diagnosis.source in SOURCE_NOTES:
        click.echo(SOURCE_NOTES[diagnosis.source])


def _page(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
    # A slip of the hand must not write over a recording.
    if path and path.suffix.lower() not in (".html", ".htm"):
        raise click.BadParameter(f"{path} must end in .html")
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"there is no folder {path.parent}")
    return path


@click.command()
@click.argument("source", metavar="[FILE]", required=False, type=click.Path())
@click.option(
    "--baseline",
    multiple=True,
    metavar="FILE",
    help="A healthy recording of the same motor. Give one for each load.",
)
@click.option("--report", type=Path, callback=_page, metavar="FILE.html", help="Write a page too.")
@nameplate_options
@click.option("--rpm", type=float, help="The speed that a tachometer showed.")
@reading_options
@port_options
@click.option("--seconds", type=float, help="How long a board records.  [default: 30]")
@json_option
def command(report: Path | None, reading: dict[str, Any], as_json: bool, **options: Any) -> None:
    """Name a motor's faults from a file or a board, with no model."""
    from sideband.diagnosis.survey import diagnose

    survey = diagnose(**options, **reading)
    if report:
        survey.write_report(report)
    if as_json:
        print_json(survey.to_dict())
    else:
        print_diagnosis(survey)
        if report:
            click.echo(f"Report: {report}")
    if survey.state == "alarm" or not survey.judged:
        sys.exit(CHECK_FAILED if survey.judged else NOTHING_JUDGED)
