import sys
from dataclasses import asdict
from typing import Any

import click

from sideband.cli.common import CHECK_FAILED, json_option, print_json, print_table
from sideband.cli.export import print_export
from sideband.cli.scoring import print_scores, public
from sideband.cli.verify import print_verification


def _heading(text: str) -> None:
    click.secho(f"\n{text}", bold=True)


@click.command()
@click.option(
    "--out",
    default="sideband-demo",
    show_default=True,
    type=click.Path(file_okay=False, writable=True),
    metavar="DIR",
    help="The folder for all that it makes.",
)
@click.option("--motors", type=int, metavar="N", help="How many to train on.")
@click.option("--recipe", metavar="NAME|FILE.toml", help="As for train.")
@json_option
def command(as_json: bool, **options: Any) -> None:
    """Run the whole job on simulated motors and the virtual board."""
    from sideband.demonstration import demo

    done = demo(**{name: value for name, value in options.items() if value is not None})
    if as_json:
        parts = {"export": asdict(done.exported), "verify": asdict(done.verification)}
        scores = {"train": public(done.model.card), "unseen": done.unseen}
        print_json({"folder": done.folder, **scores, **parts, "readout": done.readout})
    else:
        _heading("1. Trained on simulated motors, collected through the virtual board's port")
        click.echo(done.model.card["validation"])
        print_scores(done.model.card)
        _heading("2. Exported, and built with PlatformIO")
        print_export(done.exported)
        _heading("3. Verified on motors that it never saw")
        print_verification(done.verification)
        click.echo(f"Balanced accuracy on them: {done.unseen['balanced_accuracy']:.2f}")
        _heading("4. What the board says, live from its ADC")
        rows = [
            [
                each["truth"],
                each["label"],
                f"{each['confidence']:.0%}" if each["confidence"] else "-",
                f"{each['supply_hz'] or 0:.2f} Hz",
                f"{each['rms_amps'][0]:.2f} A",
                each["reason"] or "",
            ]
            for each in done.readout
        ]
        print_table(["simulated motor", "verdict", "confidence", "supply", "current", ""], rows)
        click.echo(f"\nReport: {done.folder / 'model' / 'report.html'}")
    if not done.verification.passed:
        sys.exit(CHECK_FAILED)
