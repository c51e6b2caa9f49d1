from pathlib import Path
from typing import Any

import click

from sideband.cli.common import print_json
from sideband.cli.scoring import learning_options, print_card, public


@click.command()
@click.option("--out", required=True, type=Path, metavar="DIR", help="The study's folder.")
@click.option("--recipe", required=True, metavar="NAME|FILE.toml", help="See `sideband recipe`.")
@click.option("--scheduler", metavar="ADDRESS", help="Search on this Dask cluster.")
@learning_options
def command(out: Path, reading: dict[str, Any], as_json: bool, **options: Any) -> None:
    """Compare methods on a data set. Run it again to resume."""
    from sideband.training.jobs import EARLIER, MODEL, REPORT, TABLES, study

    done = study(out=out, **options, **reading)
    model = out / MODEL if done.model else None
    places = {"model": model, "report": out / REPORT, "tables": out / TABLES}
    if as_json:
        return print_json(public(done.card) | places)
    print_card(done.card)
    for name, place in places.items():
        click.echo(f"{name.capitalize() + ':':7} {place or 'none'}")
    if (out / EARLIER).is_dir():
        click.echo(f"What was there before is in {out / EARLIER}")
