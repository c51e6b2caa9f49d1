"""Reads and changes what a board remembers."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from sideband.analysis import Status
from sideband.device.baseline import Baseline, read_baseline
from sideband.device.boards import board_type
from sideband.device.client import Board, Identity
from sideband.device.connect import connect
from sideband.device.protocol import Event, EventKind, Health, Learning, Restart, StoreState
from sideband.device.settings import Settings
from sideband.errors import InputError
from sideband.nameplate import Nameplate
from sideband.sampling import CHANNELS, SENSORS, Calibration

_RESTARTS = {
    Restart.POWER_ON: "power came on",
    Restart.RESET_PIN: "the reset pin",
    Restart.REQUESTED: "a request",
    Restart.BOOTLOADER: "the bootloader",
    Restart.UPLOAD: "an upload",
    Restart.BROWN_OUT: "a dip in the supply",
    Restart.WATCHDOG: "the watchdog",
    Restart.FAULT: "a fault in the firmware",
    Restart.STACK_OVERFLOW: "a stack overflow",
    Restart.CRYSTAL_LOST: "the loss of the crystal",
}
_LEARNING_ENDS = {
    Learning.DONE: "done",
    Learning.FLAGGED: "refused, since the motor is flagged",
    Learning.NOT_STEADY: "the motor never ran steadily",
    Learning.FULL: "no room for another load",
    Learning.FLASH_FAILED: "the flash failed",
    Learning.CALLED_OFF: "called off",
    Learning.HAS_MODEL: "refused, since the image holds a model",
}


@dataclass(frozen=True)
class Configuration:
    identity: Identity
    settings: Settings
    health: Health
    events: list[Event]
    changed: bool
    baseline: Baseline

    def to_dict(self) -> dict[str, Any]:
        settings, identity = self.settings, self.identity
        return {
            "changed": self.changed,
            "name": settings.name,
            "nameplate": asdict(settings.nameplate),
            **asdict(settings.calibration),
            "channels": settings.channels,
            "board": identity.board,
            "serial_number": identity.serial_number,
            "firmware_version": identity.firmware_version,
            "analysis": identity.analysis_name,
            "baseline": self.baseline.state.name.lower(),
            "health": _named(self.health),
            "problems": problems(self.health),
            "events": [_named(event) | {"text": describe_event(event)} for event in self.events],
        }


def _named(record: Health | Event) -> dict[str, Any]:
    items = asdict(record).items()
    return {key: item.name.lower() if hasattr(item, "name") else item for key, item in items}


def configure(
    port: Board | str | None = None,
    *,
    name: str | None = None,
    nameplate: Nameplate | None = None,
    clear_nameplate: bool = False,
    sensor: str | None = None,
    amps_per_count: float | None = None,
    channels: int | None = None,
    clear_alarm: bool = False,
    **connection: Any,
) -> Configuration:
    """Change what is given and keep the rest. `port` and `connection` are `connect`'s.

    `sensor` sets gains and zeros to a preset; `amps_per_count` then sets the gains alone.
    """
    with connect(port, idle=True, **connection) as board:
        old = board.settings()
        calibration = old.calibration
        if sensor is not None:
            if sensor not in SENSORS:
                raise InputError(f"there is no sensor {sensor!r}: choose from {', '.join(SENSORS)}")
            calibration = Calibration.preset(sensor, board_type(board.identity.board).rail_volts)
        if amps_per_count is not None:
            calibration = replace(calibration, amps_per_count=(amps_per_count,) * CHANNELS)
        kept = Nameplate() if clear_nameplate else old.nameplate
        wanted = Settings(
            old.name if name is None else name,
            calibration,
            kept.updated(nameplate or Nameplate()),
            old.channels if channels is None else channels,
        )
        if wanted.nameplate != old.nameplate:
            wanted.nameplate.check_poles()
        if wanted != old:
            board.save_settings(wanted)
        if clear_alarm:
            board.clear_alarm()
        new = board.settings()
        return Configuration(
            board.identity, new, board.health(), board.events(), new != old, read_baseline(board)
        )


def describe_restart(cause: Restart, address: int) -> str:
    return _RESTARTS[cause] + (f" at {address:#010x}" if address else "")


def describe_event(event: Event) -> str:
    if event.kind == EventKind.RESTART:
        return f"restart: {describe_restart(Restart(event.code), event.address)}"
    if event.kind == EventKind.LEARNING_BEGAN:
        return "learning began" + ", forced" * event.code
    if event.kind == EventKind.LEARNING_ENDED:
        return f"learning ended: {_LEARNING_ENDS[Learning(event.code)]}"
    if event.kind == EventKind.LOAD_LEARNED:
        return f"load {event.code} learned"
    if event.kind == EventKind.LEVEL:
        return "back to ok" if event.level == Status.OK else f"level: {event.level.name.lower()}"
    return event.kind.name.lower().replace("_", " ")


def problems(health: Health) -> list[str]:
    """What is wrong with the board itself, and what to do."""
    found = []
    if not health.crystal:
        found.append("The crystal did not start, so nothing is sampled: check `flash --board`.")
    if health.store == StoreState.OTHER_FORMAT:
        found.append("The flash holds another format's settings: nothing is logged until you save.")
    if health.store == StoreState.FAILED:
        found.append("The flash failed a write, so nothing is logged: check the board's supply.")
    return found
