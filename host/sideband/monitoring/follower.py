"""One thread for each port: it asks for readings and events, and never gives up on its board."""

import math
import threading
from typing import TYPE_CHECKING

from sideband.device.client import Board, Reading
from sideband.device.collect import record
from sideband.device.configure import describe_event, problems
from sideband.device.connect import connect
from sideband.device.protocol import Health
from sideband.device.readout import describe
from sideband.errors import DeviceError, SidebandError
from sideband.monitoring.motor import Capture, Motor, Profile, timestamp, unjudged

if TYPE_CHECKING:
    from sideband.monitoring.fleet import Fleet

RETRY_S = 1.0
_OVERRUN = "the board lost samples between two verdicts; each verdict is of an unbroken window"


class Follower(threading.Thread):
    """It changes nothing on the board, and takes it from its watch only for a wanted capture."""

    def __init__(self, fleet: "Fleet", port: str | Board, usb_serial: str | None) -> None:
        super().__init__(daemon=True)
        self.port = port
        self.label = port if isinstance(port, str) else port.port
        self.usb_serial = usb_serial
        self.tried = threading.Event()
        self.error: SidebandError | None = None  # None while the board is open
        self._fleet = fleet
        self._left = fleet.count or math.inf
        self._event_number = self._overruns = 0
        self._overrunning = False

    @property
    def _wanted(self) -> bool:
        return self._left > 0 and not self._fleet.stopping.is_set()

    def run(self) -> None:
        with self._fleet.guarded():
            while self._wanted:
                try:
                    self._follow()
                except SidebandError as error:
                    self._pause(error)
                except (ValueError, LookupError, TypeError) as error:  # it must not end the others
                    cause = f"the board on {self.label} says what this Sideband cannot read"
                    self._pause(DeviceError(f"{cause} ({error!r}): run `sideband flash`"))
        self.tried.set()

    def _pause(self, error: SidebandError) -> None:
        self.error = error
        self._fleet.lost(self, str(error))
        self.tried.set()
        self._fleet.stopping.wait(RETRY_S)

    def _follow(self) -> None:
        """Returns when the board has restarted: it may then hold other firmware."""
        if self.error and self.usb_serial:
            self.port = self._find_again()
        with connect(self.port) as board:
            health = board.health()
            motor = self._fleet.found(self, self._profile(board), problems(health))
            self.error = None
            self.tried.set()
            self._event_number = 0
            self._read_log(board, motor, health)
            after = _resume_after(motor, health)
            self._overruns, self._overrunning = health.overruns, False
            while self._wanted:
                if (reading := board.next_reading(after)) is None:
                    continue
                if reading.boot != health.boot or reading.window < after:
                    return
                self._report(board, motor, reading, missed=reading.window - after - 1)
                after = reading.window
                if self._read_log(board, motor, reading):
                    self._fleet.found(self, self._profile(board))  # it may have a new name
                # Between two windows, so that a whole one always ends between two captures.
                if motor.capture_wanted:
                    self._capture(board, motor)

    def _find_again(self) -> str:
        """Its old port may be another board's by now. Copies of an ST-Link share one number."""
        attached = self._fleet.attached(max_age_s=RETRY_S)
        ours = [found.port for found in attached if found.usb_serial == self.usb_serial]
        if not ours:
            raise DeviceError(f"the board that was on {self.port} is unplugged")
        return next((port for port in ours if port == self.port), ours[0])

    def _profile(self, board: Board) -> Profile:
        identity = board.identity
        return Profile(
            identity.serial_number,
            board.port,
            board.settings().name,
            identity.board,
            identity.analysis_name,
            "classes" in identity.about,
            board.source,
            identity.window_s,
        )

    def _report(self, board: Board, motor: Motor, reading: Reading, missed: int) -> None:
        values = unjudged("the board runs a trained model") | describe(reading, board.identity)
        counters = {name: getattr(reading, name) for name in ("boot", "uptime_s", "overruns")}
        if missed > 0:
            self._fleet.note(motor, "missed", f"{missed:,} of the board's readings went unheard")
        # A slow model overruns after every window, which is told once.
        if (overran := reading.overruns > self._overruns) and not self._overrunning:
            self._fleet.note(motor, "overrun", _OVERRUN)
        self._overruns, self._overrunning = reading.overruns, overran
        self._fleet.heard(motor, values | counters)
        self._left -= 1

    def _read_log(self, board: Board, motor: Motor, now: Health | Reading) -> bool:
        events = board.events(self._event_number)
        for event in events:
            # A board has no calendar: only the events since its last restart can be dated.
            ago_s = max(0, now.uptime_s - event.uptime_s)
            self._fleet.note(
                motor,
                event.kind.name.lower(),
                describe_event(event),
                time=timestamp(ago_s) if event.boot == now.boot else None,
                number=event.number,
                boot=event.boot,
                uptime_s=event.uptime_s,
            )
            self._event_number = event.number
        return bool(events)

    def _capture(self, board: Board, motor: Motor) -> None:
        try:
            rpm = (motor.reading or {}).get("rpm")
            motor.capture = Capture(record(board), board.settings().nameplate, rpm, timestamp())
        finally:
            motor.capture_wanted = False
            self._fleet.note(motor, "capture", "watching paused for a capture")


def _resume_after(motor: Motor, health: Health) -> int:
    """The last window that is not news. One that ended before the monitor began is not."""
    last = motor.reading
    if last is None:
        return health.windows
    same_run = last["boot"] == health.boot and last["uptime_s"] <= health.uptime_s
    return last["window"] if same_run and last["window"] <= health.windows else 0
