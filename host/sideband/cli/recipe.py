from pathlib import Path

import click

from sideband.cli.common import json_option, print_json, print_table


@click.command()
@click.argument("name", required=False)
@click.option("--out", type=Path, metavar="FILE.toml", help="Copy it to this new file.")
@json_option
def command(name: str | None, out: Path | None, as_json: bool) -> None:
    """List the recipes of `train` and `study`, or show one."""
    from sideband.training.recipe import descriptions, text_of

    if name is None:
        if out is not None:
            raise click.UsageError(f"name the recipe to copy: {', '.join(descriptions())}")
        if as_json:
            return print_json({"recipes": descriptions()})
        return print_table(["recipe", "what it does"], descriptions().items())
    text = text_of(name)
    if out is not None:
        with out.open("xb") as file:
            file.write(text.encode())
    if as_json:
        print_json({"recipe": name, "text": text})
    elif out is None:
        click.echo(text, nl=False)
    else:
        click.echo(f"Wrote {out}: change it, and give it to `train` or `study` as --recipe.")
