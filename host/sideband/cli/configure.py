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
def command(whole_log: bool, as_json: bool, **options: Any) -> None:
    """Show or change what a board remembers.

    What is not given stays as it is. Settings outlast a power cut and new firmware.
    """
    from sideband.device.configure import configure

    result = configure(**options)
    if as_json:
        print_json(result.to_dict())
    else:
        _print(result, None if whole_log else _RECENT_EVENTS)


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
