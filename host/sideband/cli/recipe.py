from typing import BinaryIO

import click

from sideband.cli.common import print_table


@click.command()
@click.argument("name", required=False)
@click.option("--out", type=click.File("xb"), help="Copy it to this new file, to change it.")
def command(name: str | None, out: BinaryIO | None) -> None:
    """List the recipes of `train` and `study`, or show one."""
    from sideband.training.recipe import descriptions, text_of

    if name is None:
        print_table(["recipe", "what it does"], descriptions().items())
    elif out is None:
        click.echo(text_of(name), nl=False)
    else:
        text = text_of(name)
        out.write(text.encode())
        click.echo(f"Wrote {out.name}: change it, and give it to `train` or `study` as --recipe.")
