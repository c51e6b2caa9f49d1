from typing import Any

import click

from sideband.cli.common import json_option, port_options, print_json
from sideband.cli.reading import reading_options


@click.command()
@port_options
@click.option("--model", type=click.Path(), help="With virtual: the model that it runs.")
@click.option("--count", type=click.IntRange(1), metavar="N", help="Stop after N readings.")
@reading_options
@json_option
def command(as_json: bool, **options: Any) -> None:
    """Follow boards, and say how their motors are."""
    from sideband.monitoring import monitor

    if as_json:
        return print_json({"readings": list(monitor(**options))})
    for each in monitor(**options):
        click.echo(f"{each['window']:>5}  {each['state']:<8} {each['summary']} [{each['source']}]")
