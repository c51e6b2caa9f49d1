"""The options of every command that reads recordings."""

import functools
from typing import Any

import click

from sideband.cli.common import Command

_OPTIONS = {
    "rate_hz": ("--rate", "HZ", "Samples a second, for a file that does not say."),
    "channels": ("--channels", "A,B,C", "Columns to read: names, or numbers from 1."),
    "scale": ("--scale", "X[,X,X]", "Amperes for each unit in the file, such as a probe's volt."),
    "variable": ("--variable", "NAME", "The variable, sheet or group that holds the samples."),
}


def reading_options(command: Command) -> Command:
    """Add the options, and hand them over as `reading`: keywords for `read_recording`."""

    @functools.wraps(command)
    def with_reading(**options: Any) -> Any:
        return command(reading={name: options.pop(name) for name in _OPTIONS}, **options)

    wrapped: Command = with_reading
    for name, (flag, metavar, text) in reversed(_OPTIONS.items()):
        kind = float if name == "rate_hz" else str
        wrapped = click.option(flag, name, type=kind, metavar=metavar, help=text)(wrapped)
    return wrapped
