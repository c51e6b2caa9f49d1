from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from sideband.cli.common import json_option, print_json
from sideband.cli.reading import reading_options
from sideband.errors import install_extra

if TYPE_CHECKING:
    from sideband.device.export import Export


def _cost(
    flash_bytes: int | None, ram_bytes: int | None, instructions: int | None, per: str
) -> str:
    counted = f", {instructions:,} instructions {per}" if instructions else ""
    return f"{flash_bytes:,} bytes of flash, {ram_bytes:,} of RAM{counted}"


def print_export(result: "Export") -> None:
    classifier, *others = result.files
    click.echo(f"Wrote {classifier}: the classifier, which needs no other file")
    if others:
        click.echo(
            f"Beside it are {len(others)} headers that the firmware builds its features from"
        )
    click.echo(f"Form:        {result.form}")
    if result.agreement:
        click.echo(f"Agreement:   {result.agreement}")
    if classifier.suffix != ".h":
        return
    cost = _cost(result.flash_bytes, result.ram_bytes, result.instructions, "a row")
    click.echo(f"Classifier:  {cost}")
    if result.image_flash_bytes:
        sizes = result.image_flash_bytes, result.image_ram_bytes
        click.echo(f"Whole image: {_cost(*sizes, result.instructions_per_verdict, 'a verdict')}")
    if result.instructions is None:
        click.echo(f"To count instructions too, {install_extra('virtual')}.")


@click.command()
@click.argument("model", type=click.Path())
@click.option("--out", required=True, type=click.Path(), metavar="DIR", help="Where to write.")
@click.option("--name", default="model", show_default=True, help="Of the file and its functions.")
@click.option("--target", type=click.Choice(["c", "micropython"]), default="c", show_default=True)
@click.option(
    "--optimize", type=click.Choice(["speed", "size"]), default="speed", show_default=True
)
@click.option(
    "--flash-bytes",
    type=click.IntRange(1),
    metavar="N",
    help="Take the fastest form that fits in this.",
)
@click.option(
    "--precision",
    type=click.Choice(["exact", "int16", "int8"]),
    default="exact",
    show_default=True,
    help="The integer forms are lossy.",
)
@click.option("--calibration", metavar="DATASET", help="Data to scale a lossy form to.")
@reading_options
@json_option
def command(reading: dict[str, Any], as_json: bool, **options: Any) -> None:
    """Write a model as C or MicroPython, and print what it costs."""
    from sideband.device.export import export

    result = export(**options, **reading)
    if as_json:
        return print_json(asdict(result))
    print_export(result)
