import signal
from collections import deque
from datetime import datetime
from typing import Any

import click

from sideband.cli.common import json_option, print_json
from sideband.cli.reading import reading_options

MAX_JSON_MESSAGES = 1000
_COLOURS = {"ok": "green", "watch": "yellow", "alarm": "red", "stale": "magenta"}


def _printable(text: str) -> str:
    """A board's names and labels must not steer the terminal."""
    return "".join(each if each.isprintable() else "\N{REPLACEMENT CHARACTER}" for each in text)


def _line(message: dict[str, Any]) -> str:
    if message["kind"] == "notice":
        return _printable(message["text"])
    if message["kind"] == "reading":
        state, amps = message["state"], [each for each in message["rms_amps"] if each is not None]
        parts = [f"{sum(amps) / len(amps):.3g} A"] if amps else []
        parts += [f"{message['supply_hz']:.2f} Hz"] if message["supply_hz"] else []
        parts += [message["summary"]] + ["[virtual]"] * (message["source"] == "virtual")
        parts += ["[model of simulated motors]"] if message.get("simulated_model") else []
    else:
        state = "stale" if message["event"] == "stale" else "event"
        parts = [message["text"].removeprefix("stale: ")]
    when = message["time"] and datetime.fromisoformat(message["time"]).astimezone()
    head = f"{when:%Y-%m-%d %H:%M:%S}" if when else f"{'before a restart':<19}"
    state = click.style(f"{state:<7}", fg=_COLOURS.get(state))
    return "  ".join([head, _printable(message["name"]), state, *map(_printable, parts)])


@click.command()
@click.option(
    "--port",
    multiple=True,
    metavar="PORT",
    help="A serial port, a URL, or virtual. Repeat it for more.  [default: the one board attached]",
)
@click.option("--all", "everything", is_flag=True, help="Every board, also one plugged in later.")
@click.option("--count", type=int, metavar="N", help="Stop after N readings of each board.")
@click.option("--db", metavar="FILE", help="The SQLite file.  [default: in your state folder]")
@click.option("--max-mb", default=2000.0, show_default=True, help="Past this, old readings go.")
@click.option("--web", is_flag=True, help="Serve a live page to this computer.")
@click.option("--web-port", type=int, metavar="N", help="Its port.  [default: 8411, if free]")
@click.option("--mqtt", metavar="URL", help="Publish to mqtts://[USER:PASSWORD@]HOST, or mqtt://.")
@click.option("--mqtt-ca", metavar="FILE", help="The broker's certificate authority, if private.")
@click.option("--mqtt-cert", metavar="FILE", help="A client certificate and its key.")
@click.option("--discovery/--no-discovery", default=True, help="Announce to Home Assistant.")
@click.option("--board", metavar="ID", help="With virtual: the board to emulate.")
@click.option("--feed", metavar="FILE", help="With virtual: a recording, or simulated:CLASS.")
@click.option("--model", metavar="MODEL", help="With virtual: the model that it runs.")
@reading_options
@json_option
def command(as_json: bool, **options: Any) -> None:
    """Follow boards: print, store, show and publish their readings."""
    from sideband.monitoring import monitor

    limit = None if options["count"] else MAX_JSON_MESSAGES
    kept: dict[str, deque[dict[str, Any]]] = {
        kind: deque(maxlen=limit) for kind in ("reading", "event")
    }
    running = monitor(**options)
    # These are how a monitor is meant to end, so they are no failure.
    before = {
        number: signal.signal(number, lambda *_: running.stop())
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        for message in running.messages():
            if as_json and message["kind"] in kept:
                kept[message["kind"]].append(message)
            click.echo(_line(message), err=as_json or message["kind"] != "reading")
    finally:
        running.close()
        for number, handler in before.items():
            signal.signal(number, handler)
    if as_json:
        lists = {f"{kind}s": list(messages) for kind, messages in kept.items()}
        print_json(lists | {"database": running.database})
