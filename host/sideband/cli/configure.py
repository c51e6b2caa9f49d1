from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from sideband.cli.common import (
    json_option,
    nameplate_options,
    port_options,
    print_json,
    print_table,
)

if TYPE_CHECKING:
    from sideband.device.configure import Configuration

_RECENT_EVENTS = 5


@click.command()
@port_options
@click.option("--name", help="What the motor is called.")
@nameplate_options
@click.option("--clear-nameplate", is_flag=True, help="Forget the values that are not given now.")
@click.option("--sensor", help="Preset gains and zeros: mcr1101-20-5 or mcr1101-20-3.")
@click.option("--amps-per-count", type=float, help="The gain of all three channels.")
@click.option("--channels", type=click.Choice([1, 3]), help="How many sensors are fitted.")
@click.option("--clear-alarm", is_flag=True, help="Acknowledge an alarm, as the button does.")
@click.option("--log", "whole_log", is_flag=True, help="Show every event, not only the latest.")
@json_option
def command(
    port: str | None,
    board: str | None,
    feed: str | None,
    whole_log: bool,
    as_json: bool,
    **changes: Any,
) -> None:
    """Show or change what a board remembers.

    What is not given stays as it is. Settings outlast a power cut and new firmware.
    """
    from sideband.device.configure import configure
    from sideband.device.connect import connect

    with connect(port, board=board, feed=feed, idle=feed is None) as opened:
        result = configure(opened, **changes)
    if as_json:
        print_json(_as_dict(result))
    else:
        _print(result, None if whole_log else _RECENT_EVENTS)


def _as_dict(result: "Configuration") -> dict[str, Any]:
    from sideband.device.configure import describe_event, problems

    def named(record: Any) -> dict[str, Any]:
        items = asdict(record).items()
        return {key: item.name.lower() if hasattr(item, "name") else item for key, item in items}

    settings, identity = result.settings, result.identity
    return {
        "changed": result.changed,
        "name": settings.name,
        "nameplate": asdict(settings.nameplate),
        **asdict(settings.calibration),
        "channels": settings.channels,
        "board": identity.board,
        "serial_number": identity.serial_number,
        "firmware_version": identity.firmware_version,
        "analysis": identity.analysis_name,
        "baseline": result.baseline.state.name.lower(),
        "health": named(result.health),
        "problems": problems(result.health),
        "events": [named(event) | {"text": describe_event(event)} for event in result.events],
    }


def _print(result: "Configuration", most_events: int | None) -> None:
    from sideband.device.configure import describe_event, describe_restart, problems

    settings, identity, health = result.settings, result.identity, result.health
    known = [f"{k.replace('_', ' ')} {v:g}" for k, v in settings.nameplate.given.items()]
    print_table(
        ["Board", f"{identity.board} {identity.serial_number}"],
        [
            ["Firmware", f"{identity.firmware_version} with {identity.analysis_name}"],
            ["Name", settings.name or "none"],
            ["Nameplate", ", ".join(known) or "none"],
            ["Channels", settings.channels],
            [
                "Amperes per count",
                "  ".join(f"{x:.6g}" for x in settings.calibration.amps_per_count),
            ],
            ["Counts at zero", "  ".join(f"{x:.1f}" for x in settings.calibration.zero_counts)],
            ["Baseline", result.baseline.summary],
            ["State", f"{health.state.name.lower()}, relay {'on' if health.relay else 'off'}"],
            ["Started by", describe_restart(health.restart, health.fault_address)],
            ["Running for", f"{health.uptime_s:,} s, with {health.overruns} overruns"],
        ],
    )
    if events := result.events[-most_events:] if most_events else result.events:
        click.echo()
        print_table(
            ["Event", "Run", "Second", "What"],
            ([e.number, e.boot, e.uptime_s, describe_event(e)] for e in events),
        )
    for line in [*problems(health), *(["Saved."] if result.changed else [])]:
        click.echo(f"\n{line}")
