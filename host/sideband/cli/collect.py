from dataclasses import asdict
from typing import Any

import click

from sideband.cli.common import json_option, nameplate_options, port_options, print_json
from sideband.cli.reading import reading_options


@click.command()
@click.argument("dataset", type=click.Path(file_okay=False, writable=True))
@click.option("--label", required=True, help="The motor's state, such as healthy.")
@click.option("--motor", metavar="ID", help="Which motor. Scores hold whole motors out.")
@click.option("--load", metavar="X", help="Its load, in any unit.")
@click.option("--seconds", default=2.0, show_default=True, help="Length of each recording.")
@click.option("--count", default=1, show_default=True, help="How many recordings.")
@port_options
@nameplate_options
@reading_options
@json_option
def command(as_json: bool, **options: Any) -> None:
    """Record labelled currents from a board into a data set."""
    from sideband.device.collect import collect

    collected = collect(**options)
    if as_json:
        return print_json({"recordings": [asdict(each) for each in collected]})
    for each in collected:
        amps = " ".join(f"{value:.3g}" for value in each.rms_amps)
        click.echo(f"{each.file}: {each.seconds:g} s, {amps} A rms, source {each.source}")
        if each.unfit:
            click.echo(f"  No model can learn from it: {each.unfit}")
