"""The command line: it parses, calls the library and prints. Heavy imports stay inside commands."""

import atexit
import gc
import io
import os
import sys
from importlib import import_module

import click

from sideband import progress
from sideband.errors import SidebandError

# Each is the module of that name here, and its `command`. The help lists them so.
JOBS = {
    "Start here": ["demo", "inspect", "diagnose"],
    "Train a model": ["simulate", "collect", "train", "evaluate", "predict", "study", "recipe"],
    "Put it on a board": ["export", "flash", "verify"],
    "Watch a motor": ["configure", "calibrate", "doctor", "learn", "monitor"],
}
COMMANDS = [name for names in JOBS.values() for name in names]


def _command(name: str) -> click.Command:
    return import_module(f"sideband.cli.{name}").command


class _Commands(click.Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _command(cmd_name) if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for job, names in JOBS.items():
            rows = [(f"{name:<9}", _command(name).get_short_help_str(200)) for name in names]
            with formatter.section(job):
                formatter.write_dl(rows)

    def invoke(self, ctx: click.Context) -> object:
        try:
            with progress.shown():
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly
        except (SidebandError, OSError, KeyboardInterrupt) as error:
            lines = [f"sideband: {_message(error)}", *getattr(error, "__notes__", [])]
            click.echo("\n".join(lines), err=True)
            sys.exit(130 if isinstance(error, KeyboardInterrupt) else 2)


def _message(error: BaseException) -> str:
    if isinstance(error, PermissionError) and error.filename:
        return f"{error.filename}: {error.strerror}: check its permissions and its folder's"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return "interrupted" if isinstance(error, KeyboardInterrupt) else str(error)


@click.group(
    cls=_Commands,
    commands=[click.Command(name) for name in COMMANDS],  # names for click to suggest
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="sideband")
def main() -> None:
    """Listen to a three-phase motor's currents, and say what is wrong with it."""
    # A file or a pipe may have a narrow code page, as on Windows.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Before NumPy loads: idle BLAS threads and collections amid imports only cost time here.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # nor is there any need to collect on the way out
