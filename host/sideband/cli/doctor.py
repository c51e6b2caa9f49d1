import sys
from typing import Any

import click

from sideband.cli.common import CHECK_FAILED, json_option, port_options, print_json
from sideband.cli.reading import reading_options

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}
_NAME_WIDTH, _STATE_WIDTH = 16, 9


@click.command()
@port_options
@reading_options
@json_option
def command(as_json: bool, **port: Any) -> None:
    """Check a board, its sensors and wiring, and say what to fix.

    The wiring is checked only while the motor runs.
    """
    from sideband.device.doctor import doctor
    from sideband.diagnosis.telling import SOURCE_NOTES

    result = doctor(**port)
    identity = result.identity
    if as_json:
        print_json(result.to_dict())
    else:
        click.echo(f"{identity.board} {identity.serial_number}, with {identity.analysis_name}\n")
        for check in result.checks:
            state = click.style(f"{check.state:<{_STATE_WIDTH}}", fg=_COLOURS.get(check.state))
            click.echo(f"{check.name:<{_NAME_WIDTH}}{state}{check.found}")
            if check.fix:
                click.echo(" " * (_NAME_WIDTH + _STATE_WIDTH) + check.fix)
        click.secho("\nNo check failed." if result.passed else "\nA check failed.", bold=True)
        if result.source in SOURCE_NOTES:
            click.echo(SOURCE_NOTES[result.source])
    if not result.passed:
        sys.exit(CHECK_FAILED)
