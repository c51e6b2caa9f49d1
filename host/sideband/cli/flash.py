from pathlib import Path

import click

from sideband.cli.common import json_option, print_json
from sideband.device.boards import BOARDS, DEFAULT_BOARD


@click.command()
@click.argument("model", required=False, type=click.Path(path_type=Path))
@click.option("--board", required=True, type=click.Choice(list(BOARDS)), help="The kind of board.")
@click.option("--port", help="Which board, when several are attached; or virtual.")
@click.option(
    "--uploader",
    type=click.Choice(["st-flash", "openocd", "dfu-util"]),
    help="The program that writes it. Default: the first that suits and is installed.",
)
@json_option
def command(
    model: Path | None, board: str, port: str | None, uploader: str | None, as_json: bool
) -> None:
    """Build the firmware and upload it to a board.

    With no MODEL, the board diagnoses by its rules. Its settings and its log are kept.
    """
    from sideband.device.flash import flash

    done = flash(model, board=board, port=port, uploader=uploader)
    simulated = bool(done.analysis.about.get("simulated"))
    if as_json:
        print_json(
            {
                "board": board,
                "analysis": done.analysis.name,
                "simulated": simulated,
                "uploader": done.uploader,
                "confirmed": done.identity is not None,
                "flash_bytes": done.image.flash_bytes,
                "ram_bytes": done.image.ram_bytes,
                "elf": done.image.elf,
            }
        )
        return
    if done.uploader == "virtual":
        click.echo(f"The virtual {board} now holds {done.analysis.name}.")
        if board != DEFAULT_BOARD:
            click.echo(f"Other commands reach it with --port virtual --board {board}.")
    else:
        confirmed = " The board has restarted with it." if done.identity else ""
        click.echo(f"Wrote {done.analysis.name} to the {board} with {done.uploader}.{confirmed}")
    click.echo(done.image.usage())
    if simulated:
        click.echo("This model learned from simulated motors: do not trust it on a real one.")
