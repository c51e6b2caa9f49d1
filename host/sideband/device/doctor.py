"""Checks a board, its link, its sensors and their wiring, and says what to fix."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from sideband.analysis import Reason
from sideband.device.baseline import Baseline, read_baseline
from sideband.device.boards import board_type
from sideband.device.client import Board, Identity
from sideband.device.configure import describe_restart
from sideband.device.connect import connect
from sideband.device.inputs import NAMES, Inputs, can_be_zero
from sideband.device.protocol import Health, Restart, StoreState
from sideband.device.settings import Settings
from sideband.diagnosis.firmware import measure_counts
from sideband.diagnosis.record import Record
from sideband.errors import DeviceError
from sideband.features.condition import DEAD_RATIO, SUPPLY_SHARE
from sideband.sampling import CHANNELS, MAX_COUNT

OK, WARNING, FAILED, SKIPPED = "ok", "warning", "failed", "skipped"

_RAIL_ERROR = 0.05
_MOST_NOISE_COUNTS = 2.5  # the sensor and the ADC make under 1; at 3, a stopped motor seems to run
_MOST_OFFSET_COUNTS = 40
_WEAK_COUNTS = 15  # rms; below, the noise is too near a broken bar's line
_UNEQUAL, _NOT_THREE_PHASE = 0.02, 0.25  # of zero sequence
_WIRING = "See docs/wiring.md."
_RESTART_FIXES = {
    Restart.BROWN_OUT: "Give the board a sounder supply or a shorter USB cable.",
    Restart.CRYSTAL_LOST: "Check the crystal, and on a Nucleo that the ST-Link has power.",
    **dict.fromkeys(
        (Restart.WATCHDOG, Restart.FAULT, Restart.STACK_OVERFLOW),
        "Run `sideband flash`. If it happens again, report it with `sideband configure --log`.",
    ),
}


@dataclass(frozen=True)
class Check:
    name: str
    state: str  # ok, warning, failed or skipped
    found: str
    fix: str = ""


@dataclass(frozen=True)
class Examination:
    identity: Identity
    source: str
    checks: tuple[Check, ...]

    @property
    def passed(self) -> bool:
        return all(check.state != FAILED for check in self.checks)

    def to_dict(self) -> dict[str, Any]:
        return {
            "passed": self.passed,
            "board": self.identity.board,
            "serial_number": self.identity.serial_number,
            "source": self.source,
            "checks": [asdict(check) for check in self.checks],
        }


def doctor(port: str | Board | None = None, **connection: Any) -> Examination:
    """Nothing on the board changes. The wiring can be checked only while the motor runs.

    `port` and `connection` are what `connect` takes.
    """
    with connect(port, **connection) as board:
        health, settings, baseline = board.health(), board.settings(), read_baseline(board)
        link, counts = _link(board, health)
        checks = [link, *board_checks(health, board.identity)]
        if counts is None:
            checks += [Check(name, SKIPPED, "no samples came") for name in ("sensors", "wiring")]
        else:
            checks += signal_checks(counts, settings, board.identity.board)
        if board.identity.about.get("kind") == "rules":
            checks.append(_baseline(baseline))
        return Examination(board.identity, board.source, tuple(checks))


def _link(board: Board, before: Health) -> tuple[Check, np.ndarray | None]:
    fix = "Use a shorter, shielded cable, away from the motor's and the drive's."
    try:
        counts = board.capture() if before.crystal else None
        damaged = board.health().bad_frames - before.bad_frames + board.link.bad_frames
    except DeviceError as error:
        return Check("link", FAILED, str(error), fix), None
    if damaged:
        return Check("link", FAILED, f"{damaged} frames were damaged on the way", fix), counts
    return Check("link", OK, "no frame was damaged"), counts


def board_checks(health: Health, identity: Identity) -> Iterator[Check]:
    if health.crystal:
        yield Check("clock", OK, "the crystal runs")
    else:
        fix = f"Check that this is a {identity.board}, and on a Nucleo that the ST-Link has power."
        yield Check("clock", FAILED, "the crystal did not start, so nothing is sampled", fix)

    volts = board_type(identity.board).rail_volts
    found = f"the ADC has {health.rail_volts:.2f} V"
    if abs(health.rail_volts / volts - 1) <= _RAIL_ERROR:
        yield Check("supply", OK, found)
    else:
        fix = "Check the board's supply, and that no input is above it. Then restart the board."
        yield Check("supply", FAILED, f"{found}, not {volts:g} V", fix)

    if health.store == StoreState.OK:
        yield Check("flash", OK, "settings and log are kept")
    elif health.store == StoreState.OTHER_FORMAT:
        found = "it holds the settings of other firmware, so nothing is logged"
        yield Check("flash", FAILED, found, "Save new ones with `sideband configure`.")
    else:
        found = "a write failed, so nothing is logged"
        yield Check("flash", FAILED, found, "Check the board's supply, or replace the board.")

    found = f"started by {describe_restart(health.restart, health.fault_address)}"
    if health.restart in _RESTART_FIXES:
        yield Check("running", WARNING, found, _RESTART_FIXES[health.restart])
    elif health.overruns:
        fix = "If that count grows with no PC attached, flash a smaller model."
        yield Check("running", WARNING, f"samples were lost {health.overruns} times", fix)
    else:
        yield Check("running", OK, f"{found}; no sample lost in {health.uptime_s:,} s")


def signal_checks(counts: np.ndarray, settings: Settings, board_id: str) -> list[Check]:
    """Of one capture."""
    inputs = Inputs.of(counts, settings.setup)
    record = measure_counts(counts, settings.setup).record
    checks = [_sensor(at, counts, inputs, settings, board_id) for at in range(settings.channels)]
    if any(check.state == FAILED for check in checks):
        return [*checks, Check("wiring", SKIPPED, "a sensor must be put right first")]
    if record.condition == Reason.STOPPED:
        return [*checks, Check("wiring", SKIPPED, "no current flows", "Start the motor for this.")]
    checks.append(_wiring(inputs, record, settings))
    if checks[-1].state != FAILED:
        checks += [_mains(record.supply_hz), _nameplate(record, settings)]
    return checks


def _sensor(
    at: int, counts: np.ndarray, inputs: Inputs, settings: Settings, board_id: str
) -> Check:
    name, gain = f"sensor {NAMES[at]}", abs(settings.calibration.amps_per_count[at])
    mean, noise = inputs.mean[at], inputs.noise[at]
    offset = mean - settings.calibration.zero_counts[at]
    single = " With one sensor, run `sideband configure --channels 1`." * (at > 0)
    if not can_be_zero(mean, board_id):
        volts = mean / (MAX_COUNT + 1) * board_type(board_id).rail_volts
        fix = "Check its supply, its wire and R1." + single
        if mean > MAX_COUNT / 2:
            fix = "Check R2 and the sensor's ground at once: the pin does not bear 5 V."
        return Check(name, FAILED, f"it rests at {volts:.2f} V, far from mid-range", fix)
    if not np.ptp(counts[:, at]):
        return Check(name, FAILED, "its reading never changes", "Check its wire." + single)
    if noise > _MOST_NOISE_COUNTS:
        fix = (
            "Check C1, the ground and the sensor's supply; keep its wire short, and off the mains."
        )
        return Check(name, FAILED, f"it has {noise * gain:.3f} A of noise", fix)
    if abs(offset) > _MOST_OFFSET_COUNTS:
        fix = "Check `sideband configure --sensor`, then run `sideband calibrate`."
        return Check(name, WARNING, f"its zero is {offset * gain:+.2f} A off", fix)
    found = f"{inputs.rms[at] * gain:.3f} A rms, noise {noise * gain:.3f} A"
    return Check(name, OK, f"{found}, offset {offset * gain:+.3f} A")


def _wiring(inputs: Inputs, record: Record, settings: Settings) -> Check:
    def check(state: str, found: str, fix: str = "") -> Check:
        return Check("wiring", state, found, fix)

    amps = inputs.rms * np.abs(settings.calibration.amps_per_count[: settings.channels])
    dead = np.flatnonzero(amps < DEAD_RATIO * amps.max())
    if len(dead) == 1 and record.zero < _NOT_THREE_PHASE:
        found = f"the phase of sensor {NAMES[dead[0]]} is lost: the motor runs on two wires"
        return check(
            FAILED, found, "Stop the motor now, and check that phase's fuse and terminals."
        )
    if len(dead):
        found = f"no current passes sensor {' or '.join(NAMES[at] for at in dead)}"
        fix = (
            "Put each sensor in its phase. With one, use PA1 and `sideband configure --channels 1`."
        )
        return check(FAILED, found, fix)
    if inputs.clipped:
        fix = f"Unless the motor was just starting, use current transformers. {_WIRING}"
        return check(FAILED, "the current is beyond the sensors' range", fix)
    if not record.supply_share >= SUPPLY_SHARE:
        fix = f"Let the motor reach a steady speed. On a drive, add a second filter pole. {_WIRING}"
        return check(FAILED, "no steady supply line dominates the signal", fix)
    if settings.channels == CHANNELS and record.zero >= _NOT_THREE_PHASE:
        fix = "Put each sensor in a phase of its own, of one motor, with the same ratio."
        return check(FAILED, "the three currents do not add up to zero", fix)
    if record.reversed_channel:
        found = f"sensor {NAMES[int(record.reversed_channel) - 1]} faces the other way"
        return check(FAILED, found, "Turn it round, or swap the leads of its transformer.")
    if record.zero >= _UNEQUAL:
        found = f"the currents add up to {3 * record.zero:.0%} of one, so the sensors' gains differ"
        return check(
            WARNING, found, "Run `sideband calibrate --amps`, with the current that flows."
        )
    if inputs.rms.max() < _WEAK_COUNTS:
        fix = "Faint faults will not show: use a transformer that steps the current up."
        return check(WARNING, f"the current is only {inputs.rms.max():.0f} counts rms", fix)
    if settings.channels < CHANNELS:
        return check(OK, "one phase, so the stator is not judged")
    return check(
        OK, f"three phases that add up to zero, in the order a-{'c-b' if record.swapped else 'b-c'}"
    )


def _mains(supply_hz: float) -> Check:
    """The mains are a second clock: they keep to 1 %."""
    error = min((supply_hz / hz - 1 for hz in (50, 60)), key=abs)
    found = f"the supply is at {supply_hz:.2f} Hz"
    if abs(error) <= 0.01:
        return Check("sample rate", OK, found)
    return Check(
        "sample rate",
        WARNING if abs(error) < 0.05 else SKIPPED,
        f"{found}, which is not that of the mains",
        "On a drive that is as it should be. On the mains, check the board's crystal.",
    )


def _nameplate(record: Record, settings: Settings) -> Check:
    plate = settings.nameplate
    if not (plate.rated_rpm and plate.rated_amps):
        fix = "Before the board learns, give `sideband configure` --rated-rpm and --rated-amps."
        return Check("nameplate", WARNING, "without the ratings, the load is not known", fix)
    ratio = record.current_amps / plate.rated_amps
    found = f"the motor draws {ratio:.0%} of its rated current"
    if 0.15 <= ratio <= 1.25:
        return Check("nameplate", OK, found)
    fix = "Check --rated-amps (star or delta), --amps-per-count, and the motor's load."
    return Check("nameplate", WARNING, found, fix)


def _baseline(baseline: Baseline) -> Check:
    state = FAILED if baseline.stale else OK if baseline.loads else WARNING
    fix = "While the motor is sound, run `sideband learn` at each of its loads."
    return Check("baseline", state, baseline.summary, fix * (state != OK))
