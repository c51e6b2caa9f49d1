import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from sideband.cli.common import json_option, port_options, print_json, print_table
from sideband.cli.reading import reading_options
from sideband.errors import InputError

if TYPE_CHECKING:
    from sideband.device.calibrate import Calibrated, Channel

Amps = tuple[float, ...]


def _amps(text: str) -> Amps:
    try:
        amps = tuple(map(float, re.split(r"[\s,;]+", re.sub("[aA]", " ", text).strip())))
    except ValueError:
        amps = ()
    if len(amps) not in (1, 3):
        raise click.BadParameter(
            f"{text!r} is not a current: give amperes with a decimal point, as in 5.1, "
            "or those of each sensor, as in 5.1,5.0,5.2"
        )
    return amps


def _wait(amps: Amps) -> None:
    what = f"Pass {', '.join(f'{each:g}' for each in amps)} A" if any(amps) else "Let no current"
    click.echo(f"{what} through the sensors, then press Enter.", err=True)
    if not sys.stdin.readline():
        raise InputError("standard input ended, so nothing is saved: send a line for each current")


def _announced(steps: Iterable[Amps]) -> Iterator[Amps]:
    for amps in steps:
        _wait(amps)
        yield amps


def _guided() -> Iterator[Amps]:
    yield from _announced([(0.0,)])
    while amps := click.prompt(
        "Pass a known current and type its amperes, or just press Enter to finish",
        default="",
        show_default=False,
        value_proc=lambda text: text and _amps(text),
        err=True,
    ):
        yield amps


@click.command()
@port_options
@click.option(
    "--amps",
    type=_amps,
    multiple=True,
    metavar="A|A,B,C",
    help="The current that flows: DC, or rms AC. Given again, it waits for Enter before each.",
)
@click.option("--sweep", type=float, metavar="A", help="Step DC from -A to A and back, in tenths.")
@click.option("--dry-run", is_flag=True, help="Measure and report, but save nothing.")
@reading_options
@json_option
def command(
    amps: tuple[Amps, ...], sweep: float | None, dry_run: bool, as_json: bool, **port: Any
) -> None:
    """Set the sensors' zeros and gains, and report their errors.

    With no option it sets the zeros, for which the motor must be off. At a terminal it then asks
    for known currents.
    """
    from sideband.device import calibrate
    from sideband.device.connect import is_virtual

    given = [*amps, *((each,) for each in ([] if sweep is None else calibrate.sweep(sweep)))]
    steps: Iterable[Amps] = given or [(0.0,)]
    if port["feed"] or not is_virtual(port["port"]):  # then a person sets each current
        if len(given) > 1:
            steps = _announced(given)
        elif not given and sys.stdin.isatty():
            steps = _guided()
    result = calibrate.calibrate(amps=iter(steps), save=not dry_run, **port)
    if as_json:
        print_json(asdict(result))
    else:
        _print(result)


def _print_loop(channel: "Channel") -> None:
    from sideband.device.calibrate import both_ways

    rows = [
        (up.known_amps, up.read_amps, up.sigma_amps, down.read_amps, down.sigma_amps)
        for up, down in both_ways(channel.steps)
    ]
    if rows:
        click.echo(f"Sensor {channel.name}, in amperes:")
        print_table(
            [f"{name:>10}" for name in ("Known", "Rising", "Sigma", "Falling", "Sigma", "Apart")],
            ([f"{amps:10.3f}" for amps in (*row, row[3] - row[1])] for row in rows),
        )
        click.echo()


def _print(result: "Calibrated") -> None:
    from sideband.diagnosis.telling import SOURCE_NOTES

    shown = {
        "Offset": ("offset_amps", "{:+.3f} A"),
        "Gain error": ("gain_error", "{:+.3%}"),
        "Noise": ("noise_amps", "{:.4f} A"),
        "Hysteresis": ("hysteresis_amps", "{:.4f} A"),
        "Off the line": ("linearity_amps", "{:.4f} A"),
        "Counts at zero": ("zero_counts", "{:.1f}"),
        "Amperes per count": ("amps_per_count", "{:.6g}"),
    }
    for channel in result.channels:
        _print_loop(channel)
    rows = []
    for title, (name, form) in shown.items():
        values = [getattr(channel, name) for channel in result.channels]
        rows.append([title, *("not measured" if x is None else form.format(x) for x in values)])
    print_table(["Sensor", *(channel.name for channel in result.channels)], rows)
    click.echo("\nSaved." if result.saved else "\nNothing is saved.")
    if result.baseline_stale:
        click.echo("The baseline is stale: while the motor is sound, run `sideband learn` again.")
    if result.source in SOURCE_NOTES:
        click.echo(SOURCE_NOTES[result.source])
