"""The motors that are followed: which port reaches each, and what each has said."""

import math
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sideband.device import ports
from sideband.device.client import Board
from sideband.errors import DeviceError, InputError
from sideband.monitoring.follower import Follower
from sideband.monitoring.motor import STALE, Message, Motor, Profile, timestamp

MAX_BOARDS = 150  # a serial port takes five file descriptors, and select() knows 1,024
SCAN_S = 2.0
GIVE_UP_S = 15.0


class Fleet:
    """With `count`, each board is followed for so many readings, and a silent one is an error."""

    def __init__(self, everything: bool, count: int | None) -> None:
        self.count = count
        self.stopping = threading.Event()
        self.failure: BaseException | None = None
        self._everything = everything
        self._followers: list[Follower] = []
        self._motors: dict[str, Motor] = {}  # by serial number; by port, if that never answered
        self._news: list[Message] = []
        self._stale_since: dict[Motor, float] = {}
        self._attached: list[ports.FoundBoard] = []
        self._scanned_at = -math.inf
        self._scan_lock = threading.Lock()
        self._lock = threading.RLock()

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """A thread that fails ends the monitor, which must not go on half alive."""
        try:
            yield
        except Exception as error:
            self.failure = self.failure or error
            self.stopping.set()

    def start(self, named: Sequence[str | Board], remembered: Sequence[Profile]) -> None:
        """Try every board once. Those that do not answer are stale, unless none does."""
        usb_serials = {found.port: found.usb_serial for found in self.attached(0)}
        wanted = dict.fromkeys([*named, *(usb_serials if self._everything else ())])
        if not wanted:
            ports.only_port()
        if len(wanted) > MAX_BOARDS:
            raise InputError(
                f"{len(wanted)} boards are too many: one monitor follows {MAX_BOARDS}, "
                "so share them between several"
            )
        for port in wanted:
            self._follow(port, usb_serials.get(port) if isinstance(port, str) else None)
        for follower in self._followers:
            follower.tried.wait()
        errors = {each.label: error for each in self._followers if (error := each.error)}
        if errors and (self.count or len(errors) == len(wanted)):
            raise next(iter(errors.values()))
        always = self._everything and not self.count
        with self._lock:
            for profile in remembered:
                expected = profile.port in errors or (always and profile.source == "adc")
                if expected and profile.serial not in self._motors:
                    self._motors.pop(profile.port, None)
                    motor = self._motors[profile.serial] = Motor(profile)
                    self._silence(motor, str(errors.get(profile.port, "the board is unplugged")))

    def _follow(self, port: str | Board, usb_serial: str | None) -> None:
        self._followers.append(Follower(self, port, usb_serial))
        self._followers[-1].start()

    def stop(self) -> None:
        self.stopping.set()
        for follower in self._followers:
            follower.join()

    @property
    def finished(self) -> bool:
        return not any(follower.is_alive() for follower in self._followers)

    def motors(self) -> list[Motor]:
        with self._lock:
            return list(self._motors.values())

    def motor(self, serial: str) -> Motor | None:
        return self._motors.get(serial)

    def take_news(self) -> list[Message]:
        with self._lock:
            news, self._news = self._news, []
        return news

    def notice(self, text: str) -> None:
        """About the monitor itself."""
        with self._lock:
            self._news.append({"kind": "notice", "time": timestamp(), "text": text})

    def note(self, motor: Motor, event: str, text: str, **values: Any) -> None:
        with self._lock:
            self._news.append(motor.message("event", event=event, text=text, **values))

    def found(self, follower: Follower, profile: Profile, problems: Sequence[str] = ()) -> Motor:
        with self._lock:
            motor = self._motors.setdefault(profile.serial, Motor(profile))
            if motor.follower not in (None, follower):
                raise DeviceError(
                    f"{profile.port} and {motor.profile.port} reach the same board: name one"
                )
            self._motors.pop(follower.label, None)
            for other in self._followed_by(follower):
                if other is not motor:
                    self.lost(follower, f"another board now answers on {profile.port}")
            if motor.trouble is None and motor.reading is None and motor.follower is None:
                self.notice(
                    f"Following {profile.title} on {profile.port}: {profile.analysis}, "
                    f"a reading every {profile.window_s:g} s."
                )
            for text in problems if motor.trouble is None else ():
                self.note(motor, "problem", text)
            motor.profile, motor.follower = profile, follower
            return motor

    def heard(self, motor: Motor, values: Message) -> None:
        with self._lock:
            if motor.trouble:
                self.note(motor, "back", f"readings come again, on {motor.profile.port}")
            motor.reading = motor.message("reading", **values)
            motor.heard_at, motor.trouble = time.monotonic(), None
            self._stale_since.pop(motor, None)
            self._news.append(motor.reading)

    def lost(self, follower: Follower, why: str) -> None:
        with self._lock:
            if not follower.tried.is_set() and not self._followed_by(follower):
                self._motors[follower.label] = Motor(Profile("", follower.label), follower)
            for motor in self._followed_by(follower):
                motor.follower = None
                self._silence(motor, why)

    def _followed_by(self, follower: Follower) -> list[Motor]:
        return [motor for motor in self._motors.values() if motor.follower is follower]

    def _silence(self, motor: Motor, why: str) -> None:
        if motor.trouble is None:
            self._stale_since[motor] = time.monotonic()
            self.note(motor, STALE, f"{STALE}: {why}")
        motor.trouble = why

    def look_around(self) -> None:
        """Notice motors that have gone silent, and boards that have been plugged in."""
        now = time.monotonic()
        with self._lock:
            for motor in self._motors.values():
                following = motor.follower is not None and motor.follower.is_alive()
                if following and motor.trouble is None and (why := motor.silence()):
                    self._silence(motor, why)
            for motor, since in self._stale_since.items() if self.count else ():
                if now - since > GIVE_UP_S + motor.profile.window_s:
                    raise DeviceError(f"{motor.profile.title} went silent: {motor.trouble}")
        if self._everything and not self.count:
            self._take_in(self.attached(SCAN_S))

    def _take_in(self, attached: list[ports.FoundBoard]) -> None:
        known = {each.usb_serial or each.label for each in self._followers}
        for found in attached:
            if (found.usb_serial or found.port) not in known and len(self._followers) < MAX_BOARDS:
                self._follow(found.port, found.usb_serial)

    def attached(self, max_age_s: float) -> list[ports.FoundBoard]:
        """One look at USB serves every follower that has lost its board."""
        with self._scan_lock:
            if (now := time.monotonic()) - self._scanned_at >= max_age_s:
                self._scanned_at, self._attached = now, ports.find_boards()
            return self._attached
