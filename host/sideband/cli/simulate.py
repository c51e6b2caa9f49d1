"""sideband simulate"""

from collections import Counter
from pathlib import Path
from typing import Any

import click

from sideband.cli.common import json_option, print_json, print_table


def _severity(text: str) -> float | str:
    try:
        return text if text == "moderate" else float(text)
    except ValueError:
        raise ValueError(f"{text!r} is neither a number nor 'moderate'") from None


@click.command("simulate")
@click.argument("dataset", type=click.Path(file_okay=False, writable=True, path_type=Path))
@click.option("--motors", type=int, help="How many, in all.  [default: 200]")
@click.option("--seconds", type=float, help="Length of a recording.  [default: 2, or the rig's]")
@click.option("--rate", "rate_hz", type=float, metavar="HZ", help="[default: 10000, or the rig's]")
@click.option(
    "--classes",
    metavar="A,B",
    help="Some of healthy, broken_bars, inter_turn_short, misalignment, bearing.  [default: all]",
)
@click.option(
    "--severity",
    type=_severity,
    metavar="X",
    help="'moderate', or a number: bars, share of a phase's turns, or dB of rise on the fault's "
    "line.  [default: from moderate to severe]",
)
@click.option("--plant", is_flag=True, help="Motors up to 1 MW, inverters, swinging loads.")
@click.option("--rig", metavar="NAME", help="A paper's rig: low-load, imbalanced or nested-cv.")
@click.option("--case", type=int, help="One of the twelve cases of the rig 'imbalanced'.")
@click.option("--seed", default=0, show_default=True, help="Another seed gives other motors.")
@json_option
def command(dataset: Path, classes: str | None, as_json: bool, **options: Any) -> None:
    """Add simulated motors to a data set."""
    from sideband.simulator import simulate

    named = None if classes is None else classes.replace(",", " ").split()
    entries = simulate(dataset, classes=named, **options).entries
    counts = Counter(entry.label for entry in entries)
    if as_json:
        print_json(
            {
                "dataset": dataset,
                "source": "simulated",
                "recordings": len(entries),
                "classes": counts,
            }
        )
        return
    click.echo(f"{dataset} now holds {len(entries)} simulated recordings.")
    print_table(("class", "recordings"), counts.items())
