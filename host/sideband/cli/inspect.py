"""sideband inspect"""

from typing import Any

import click

from sideband.cli.common import json_option, print_json, print_table
from sideband.cli.reading import reading_options


@click.command("inspect")
@click.argument("file", type=click.Path())
@reading_options
@click.option("--plot", type=click.Path(), metavar="FILE.png", help="Draw it too.")
@json_option
def command(file: str, reading: dict[str, Any], plot: str | None, as_json: bool) -> None:
    """Say what is understood of a recording."""
    from sideband.recordings import inspect_file

    found = inspect_file(file, plot, **reading)
    if as_json:
        print_json(found)
        return
    supply = f"{found['supply_hz']:.2f} Hz" if found["supply_hz"] else "no line stands out"
    unit = found["unit"]
    if not any(channel["unit_in_file"] for channel in found["channels"]) and not reading["scale"]:
        unit += ", assumed: the file states none"
    elif unit == "V":
        unit += ": give --scale for amperes"
    facts = {
        "Format": found["format"],
        "Source": found["source"] != "file" and found["source"],
        "Rate": f"{found['rate_hz']:.9g} Hz, from {found['rate_from']}",
        "Length": f"{found['samples']:,} samples, {found['seconds']:.6g} s",
        "Gaps": found["gaps"] and f"{found['gaps']:,}, not counted in the length",
        "Supply": supply,
        "Unit": unit,
        "Not used": ", ".join(found["other_columns"]),
        "Plot": plot,
    }
    print_table(("File", file), [fact for fact in facts.items() if fact[1]])
    click.echo()
    levels = ("rms", "mean", "min", "max")
    print_table(
        ("Channel", "Column", *levels),
        (
            [c["name"], c["column"], *(f"{c[level]:.4g}" for level in levels)]
            for c in found["channels"]
        ),
    )
