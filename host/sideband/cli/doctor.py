import sys
from dataclasses import asdict
from typing import Any

import click

from sideband.cli.common import CHECK_FAILED, json_option, port_options, print_json

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}
_NAME_WIDTH, _STATE_WIDTH = 16, 9


@click.command()
@port_options
@json_option
def command(as_json: bool, **port: Any) -> None:
    """Check a board's link, clock, sensors and wiring, and say what to fix.

    The wiring is checked only while the motor runs.
    """
    from sideband.device.doctor import doctor
    from sideband.diagnosis.telling import SOURCE_NOTES

    result = doctor(**port)
    identity = result.identity
    if as_json:
        print_json(
            {
                "passed": result.passed,
                "board": identity.board,
                "serial_number": identity.serial_number,
                "source": result.source,
                "checks": [asdict(check) for check in result.checks],
            }
        )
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
