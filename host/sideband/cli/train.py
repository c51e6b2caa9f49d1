from pathlib import Path
from typing import Any

import click

from sideband.cli.common import print_json
from sideband.cli.scoring import learning_options, print_card, public


@click.command()
@click.option("--out", required=True, type=Path, metavar="MODEL", help="The model's folder.")
@click.option("--recipe", metavar="NAME|FILE.toml", help="What to search: see `sideband recipe`.")
@learning_options
def command(out: Path, reading: dict[str, Any], as_json: bool, **options: Any) -> None:
    """Train a model, and score it on groups that it never saw."""
    from sideband.training.jobs import EARLIER, REPORT, train

    card = train(out=out, **options, **reading).card
    if as_json:
        return print_json(public(card) | {"model": out, "report": out / REPORT})
    print_card(card)
    click.echo(f"Model:  {out}\nReport: {out / REPORT}")
    if (out / EARLIER).is_dir():
        click.echo(f"What was there before is in {out / EARLIER}")
