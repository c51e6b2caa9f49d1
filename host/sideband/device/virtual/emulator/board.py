"""The emulator's side of `VirtualBoard`: its requests, and the pace of virtual time."""

import math
import mmap
import queue
import socket
import struct
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from sideband.device.virtual import feeds
from sideband.device.virtual.board import Options, Snapshot
from sideband.device.virtual.counters import Counters
from sideband.device.virtual.emulator import requests
from sideband.device.virtual.emulator.chip import Chip
from sideband.device.virtual.emulator.feed import Feed
from sideband.device.virtual.emulator.peripherals.flash import FLASH_BYTES
from sideband.device.virtual.emulator.port import Port
from sideband.device.virtual.emulator.program import Program
from sideband.device.virtual.usb import UsbRequest
from sideband.errors import DeviceError, InputError, SidebandError
from sideband.sampling import RATE_HZ

# Virtual time runs on for this long after the PC has spoken, unless the board answers sooner.
REPLY_S = 1.5
# A board that does not fall asleep in this long, with nothing asked of it, is left standing.
RESTLESS_S = 5.0
_SLICE_S = 0.05  # between looks at the port
_BUSY_WAIT_S = 0.002  # for the wall clock, while the board has work
_VERDICT_S = 0.25  # for a window's result to be ready
_MAX_LAG_S = 0.1  # behind the wall clock that is made up for


def _open_flash(path: Path | None) -> mmap.mmap:
    erased = b"\xff" * FLASH_BYTES
    if path is None:
        memory = mmap.mmap(-1, FLASH_BYTES)
        memory[:] = erased
        return memory
    try:
        with path.open("a+b") as file:
            if file.tell() == 0:
                file.write(erased)
            if file.tell() != FLASH_BYTES:
                raise InputError(f"{path} is not a virtual board's flash: name a new file")
            file.flush()
            return mmap.mmap(file.fileno(), FLASH_BYTES)
    except OSError as error:
        raise InputError(f"{path} cannot hold the flash: {error.strerror}") from error


class Service:
    def __init__(self) -> None:
        self._inbox = queue.SimpleQueue[requests.Request]()
        self._doorbell, self._button = socket.socketpair()
        self._stopped: SidebandError | None = None
        self._heard_at = self._cleared_at = 0.0

    def serve(self) -> NoReturn:
        requests.listen(self._deliver)
        while not hasattr(self, "_port"):
            requests.answer(self._dispatch, self._inbox.get())
        while True:
            wait_s = self._pace() if self._inbox.empty() else 0
            # What the PC sent before a request is taken before it.
            if self._port.poll(wait_s, self._present()):
                self._heard_at = self._chip.now
                self._chip.link.plan()
            elif not self._inbox.empty():
                before_s = self._chip.now
                requests.answer(self._dispatch, self._inbox.get())
                self._wall_offset_s -= self._chip.now - before_s

    def _deliver(self, request: requests.Request) -> None:
        self._inbox.put(request)
        self._button.send(b"!")

    def _dispatch(self, method: str, *arguments: Any) -> Any:
        if method == "power_on":
            self._stopped = None
        if not self._stopped:
            result = getattr(self, method)(*arguments)
        if self._stopped:
            raise self._stopped
        return result

    def _present(self) -> bool:
        return self._chip.mode == "running" and self._chip.link.present and not self._stopped

    def _wanted(self) -> bool:
        """Whether the board still has something to do for the PC."""
        chip = self._chip
        if chip.link.busy:
            self._heard_at = chip.now
        waited_s = chip.now - self._heard_at
        if chip.wire.awaits_reply and waited_s < REPLY_S:
            return True
        return not chip.idle and waited_s < RESTLESS_S

    def _pace(self) -> float | None:
        """Run for a while if time is to pass. Returns how long the port may then be waited for."""
        chip = self._chip
        if self._stopped or chip.mode != "running":
            return None
        if self._realtime:
            lag_s = time.monotonic() - self._wall_offset_s - chip.now
            self._wall_offset_s += max(0, lag_s - _MAX_LAG_S)
            self._run(min(lag_s, _MAX_LAG_S))
            return _BUSY_WAIT_S if self._wanted() else _SLICE_S
        self._port.flush()
        if chip.wire.to_host or not self._wanted():
            return None
        self._run(_SLICE_S, self._wanted)
        return 0

    def _run(self, seconds: float, wanted: Callable[[], bool] = lambda: True) -> None:
        chip = self._chip
        until_s = chip.now + seconds
        try:
            while chip.now < until_s and not self._stopped and wanted():
                chip.step(until_s)
        except SidebandError as error:
            self._stop(error)
        self._port.flush()

    def _stop(self, error: SidebandError) -> None:
        chip = self._chip
        place = f"{chip.core.where()}, after {chip.now:.6f} s"
        self._stopped = DeviceError(f"the virtual board stopped at {place}: {error}")

    def _settle(self) -> None:
        """Run until the board has nothing left to do."""
        self._heard_at = self._chip.now
        self._run(math.inf, lambda: self._chip.mode == "running" and self._wanted())

    def _feed(self, parts: list[feeds.Part], start_s: float) -> Feed:
        return Feed(feeds.counts(parts, self._rng), start_s)

    def start(self, options: Options, parts: list[feeds.Part]) -> str:
        self._rng, self._realtime = np.random.default_rng(options.seed), options.realtime
        program, flash = Program(options.elf), _open_flash(options.flash_file)
        self._chip = Chip(program, flash, self._feed(parts, math.inf), options)
        self._port = Port(self._chip.wire, self._doorbell)
        self.power_on()
        self._wall_offset_s = time.monotonic() - self._chip.now
        return self._port.url

    def set_feed(self, parts: list[feeds.Part], align: bool) -> None:
        chip, after_s = self._chip, 0.0
        if align:
            (frames,) = struct.unpack("<I", self.read("analysis_window_frames", 4))
            window_s = frames / RATE_HZ
            # Just before the next window's first.
            self._run((chip.timer.first_trigger_s - 0.4 / RATE_HZ - chip.now) % window_s)
            after_s = min(_VERDICT_S, 0.9 * window_s)
        chip.adc.catch_up()
        chip.feed = self._feed(parts, chip.now)
        self._run(after_s)

    def advance(self, seconds: float) -> None:
        self._run(seconds)
        self._heard_at = min(self._heard_at, self._chip.now - REPLY_S)

    def counters(self, clear: bool) -> Counters:
        counters = self._chip.core.counters(self._chip.now - self._cleared_at)
        if clear:
            self._chip.core.clear_counters()
            self._cleared_at = self._chip.now
        return counters

    def snapshot(self) -> Snapshot:
        chip, cells = self._chip, self._chip.cells
        erases = tuple(cells.erases)
        return Snapshot(chip.mode, chip.now, chip.asleep_s, chip.boots, cells.operations, erases)

    def pins(self) -> dict[str, bool]:
        return self._chip.pins

    def pin_history(self, pin: str) -> list[tuple[float, bool | None]]:
        return list(self._chip.pin_history.get(pin, ()))

    def read(self, address: int | str, length: int) -> bytes:
        core = self._chip.core
        start = core.program.address_of(address) if isinstance(address, str) else address
        return bytes(core.uc.mem_read(start, length))

    def press_button(self, seconds: float) -> None:
        self._chip.button_pressed = True
        self._run(seconds)
        self._chip.button_pressed = False

    def reset(self) -> None:
        self._chip.reset()
        self._settle()

    def power_off(self) -> None:
        self._chip.power_off()
        self._port.hang_up()

    def power_on(self) -> None:
        self.power_off()
        self._chip.power_on()
        self._settle()

    def cut_power_at(self, operation: int | None, seed: int) -> None:
        self._chip.cells.cut_power_at(operation, seed)

    def set_crystal(self, working: bool) -> None:
        self._chip.crystal = working
        if not working:
            self._chip.rcc.lose_crystal()
            self._settle()

    def inject_overrun(self, after_conversions: int) -> None:
        self._chip.adc.inject_overrun(after_conversions)

    def inject_fault(self) -> None:
        self._chip.fault()
        self._settle()

    def inject_hang(self) -> None:
        self._chip.hang()

    def inject_bytes(self, to_board: bytes, to_host: bytes) -> None:
        self._chip.wire.to_board += to_board
        self._chip.wire.to_host += to_host
        self._chip.link.plan()
        self._run(math.inf, lambda: self._chip.mode == "running" and self._chip.link.busy)

    def damage_line(self, to_board: float, to_host: float, seed: int) -> None:
        self._chip.wire.damage(to_board, to_host, seed)

    def usb_request(self, request: UsbRequest) -> bytes | None:
        host = self._chip.usb_host
        if not host.present:
            raise DeviceError("the virtual board is not on the USB bus")
        host.requests.append(request)
        host.plan()
        self._run(1, lambda: not host.answers)
        return host.answers.pop() if host.answers else None

    def usb_plug(self, plugged: bool) -> None:
        self._chip.usb_plugged = plugged and self._chip.uses_usb
        self._chip.usb_host.restart()
        self._settle()

    def usb_set_reading(self, reading: bool) -> None:
        self._chip.usb_reading = reading
        self._chip.usb_host.plan()


if __name__ == "__main__":
    Service().serve()
