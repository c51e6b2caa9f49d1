"""Options and printing that the commands share."""

import functools
import json
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import click

CHECK_FAILED = 1
NOTHING_JUDGED = 3

Command = Callable[..., Any]

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")

_NAMEPLATE = {
    "poles": (int, "Number of poles."),
    "rated_rpm": (float, "Rated speed."),
    "rated_amps": (float, "Rated current."),
    "rated_hz": (float, "Rated supply frequency."),
    "rotor_bars": (int, "Number of rotor bars."),
    "bearing_balls": (int, "Balls in a bearing."),
    "bearing_ratio": (float, "Ball over pitch diameter, times the cosine of the contact angle."),
}


def nameplate_options(command: Command) -> Command:
    """Add the nameplate's options, and hand them over as one `nameplate`."""

    @functools.wraps(command)
    def with_nameplate(**options: Any) -> Any:
        from sideband.nameplate import Nameplate

        nameplate = Nameplate(**{name: options.pop(name) for name in _NAMEPLATE})
        return command(nameplate=nameplate, **options)

    wrapped: Command = with_nameplate
    for name, (kind, text) in reversed(_NAMEPLATE.items()):
        wrapped = click.option(f"--{name.replace('_', '-')}", type=kind, help=text)(wrapped)
    return wrapped


def port_options(command: Command) -> Command:
    """Add the options that choose a board: `port`, `board` and `feed`, as `connect` takes them."""
    options = {
        "--feed": ("FILE", "With virtual: loop a recording, or simulated:CLASS, into its ADC."),
        "--board": ("ID", "With virtual: the board to emulate.  [default: nucleo_f411re]"),
        "--port": ("PORT", "A serial port, a URL, or virtual.  [default: the one board attached]"),
    }
    for flag, (metavar, text) in options.items():
        command = click.option(flag, metavar=metavar, help=text)(command)
    return command


def check_model_first(model: str, *others: str) -> None:
    """Name the slip of giving them in the other order."""
    from sideband.folders import is_model

    models = list(filter(is_model, (model, *others)))
    if models and models[0] != model:
        raise click.UsageError(f"{models[0]} is the model: give it first")


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_json(result: dict[str, Any]) -> None:
    """Print strict JSON: NaN becomes null, and paths become text."""
    click.echo(json.dumps(_plain(result), default=str))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns. Cells are text, never markup."""
    cells = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())
