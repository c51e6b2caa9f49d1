import math
import sys
from typing import TYPE_CHECKING, Any

import click

from sideband.cli.common import (
    CHECK_FAILED,
    NOTHING_JUDGED,
    json_option,
    port_options,
    print_json,
    print_table,
)
from sideband.cli.reading import reading_options

if TYPE_CHECKING:
    from sideband.device.baseline import Baseline


@click.command()
@port_options
@click.option("--minutes", type=float, help="Go on for so long, and learn each load that is held.")
@click.option("--force", is_flag=True, help="Learn even a motor that is in watch or alarm.")
@click.option("--forget", is_flag=True, help="Drop the baseline instead.")
@click.option("--status", is_flag=True, help="Only show the baseline.")
@reading_options
@json_option
def command(
    minutes: float | None, force: bool, forget: bool, status: bool, as_json: bool, **port: Any
) -> None:
    """Have a board learn its healthy motor.

    It takes 90 s of steady running, at the load that the motor carries now. Run it again at each
    other load. From then on the board reports drift from this baseline.
    """
    from sideband.device import learn
    from sideband.device.protocol import Learning

    if forget + status + (force or minutes is not None) > 1:
        raise click.UsageError("--forget and --status do not learn: give either one alone")
    try:
        if forget or status:
            action = learn.forget_baseline if forget else learn.baseline_status
            baseline = action(**port)
        else:
            baseline = learn.learn(force=force, minutes=minutes, **port)
    except learn.NotLearnedError as error:
        if as_json:
            print_json(error.baseline.to_dict() | {"reason": str(error)})
        click.echo(f"sideband: {error}", err=True)
        unjudged = error.baseline.learning == Learning.NOT_STEADY
        sys.exit(NOTHING_JUDGED if unjudged else CHECK_FAILED)
    if as_json:
        print_json(baseline.to_dict())
    else:
        _print(baseline)


def _print(baseline: "Baseline") -> None:
    def shown(value: float, form: str) -> str:
        return format(value, form) if math.isfinite(value) else "-"

    click.echo(f"Baseline: {baseline.summary}.")
    rows = [
        [
            at + 1,
            f"{load.current_amps:.3g} A",
            f"{load.supply_hz:.1f} Hz",
            shown(load.slip, ".2%"),
            shown(load.load, ".0%"),
            "just learned" * (at in baseline.learned),
        ]
        for at, load in enumerate(baseline.loads)
    ]
    if rows:
        print_table(["Load", "Current", "Supply", "Slip", "Of rated", ""], rows)
    if baseline.stale or not rows:
        click.echo("While the motor is sound, run `sideband learn` at each of its loads.")
    elif all(math.isnan(load.load) for load in baseline.loads):
        click.echo(
            "The nameplate's rated speed and current would make the rotor's finding keener: "
            "give them with `sideband configure`, and learn again."
        )
