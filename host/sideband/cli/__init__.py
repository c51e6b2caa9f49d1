"""The command line: it parses, calls the library and prints. Heavy imports stay inside commands."""

import sys
from importlib import import_module

import click

from sideband import progress
from sideband.errors import SidebandError

# Each is the module of that name here, and its `command`.
COMMANDS: list[str] = [
    "simulate",
]


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"sideband.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> object:
        try:
            with progress.shown():
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly
        except SidebandError as error:
            message, status = str(error), 2
        except OSError as error:
            named = f"{error.filename}: " if error.filename else ""
            message, status = f"{named}{error.strerror or error}", 2
        except KeyboardInterrupt:
            message, status = "interrupted", 130
        click.echo(f"sideband: {message}", err=True)
        sys.exit(status)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="sideband")
def main() -> None:
    """Listen to a three-phase motor's currents, and say what is wrong with it."""
