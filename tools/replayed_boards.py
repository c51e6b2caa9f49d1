"""Stand-ins for boards: they speak the protocol on loopback, and replay recorded readings."""

import json
import selectors
import socket
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from sideband.analysis import Outcome, Setup, Status
from sideband.device import protocol, wire
from sideband.device.protocol import Event, EventKind, Mode, Restart, StoreState
from sideband.device.settings import Settings
from sideband.diagnosis import Rules
from sideband.nameplate import Nameplate
from sideband.sampling import BLOCK_FRAMES, CAPTURE_FRAMES, RATE_HZ, Calibration
from sideband.simulator import random_scenario, run

_REQUESTS = {each.TYPE: each for each in wire.MESSAGES}
_TICK_S = 0.02


@dataclass(frozen=True)
class Recorded:
    """What a board with the diagnosis rules answers for a simulated motor."""

    outcome: Outcome
    counts: np.ndarray
    nameplate: Nameplate


def recorded(label: str, seed: int = 0, seconds: float = 10, severity: float = 3) -> Recorded:
    scenario = random_scenario(seed, label, severity=severity)
    amps = run(scenario, seconds).samples
    counts = scenario.sensor.counts(amps, np.random.default_rng(seed))
    setup = Setup(scenario.sensor.calibration, nameplate=scenario.nameplate)
    outcome = Rules(seconds).reference(counts, setup)
    return Recorded(outcome, counts[:CAPTURE_FRAMES], scenario.nameplate)


@dataclass(eq=False)
class ReplayedBoard:
    """It has no clock: add one to `windows`, and a window has ended."""

    number: int
    playing: Recorded
    name: str = ""
    window_s: float = 2.0
    about: dict[str, Any] = field(default_factory=lambda: Rules().about)
    state: Status | None = None  # of the LED; else the outcome's
    virtual: bool = True
    plugged: bool = True
    boot: int = 1
    windows: int = 0
    overruns: int = 0
    fetched: int = 0
    asked_after: int | None = None  # the last window that the host says it has
    events: list[Event] = field(default_factory=list)
    modes: list[tuple[Mode, int]] = field(default_factory=list)  # each Start, and the window

    @property
    def unique_id(self) -> bytes:
        return (b"VIRTUAL" if self.virtual else bytes(7)) + self.number.to_bytes(5)

    @property
    def serial(self) -> str:
        return self.unique_id.hex().upper()

    @property
    def uptime_s(self) -> int:
        return int(self.windows * self.window_s)

    def log(self, kind: EventKind, **values: Any) -> None:
        self.events.append(Event(len(self.events) + 1, self.boot, self.uptime_s, kind, **values))

    def answer(self, request: wire.Message, waited_s: float) -> list[wire.Message]:
        """Nothing, while a request is to wait."""
        match request:
            case protocol.GetReading(after, wait_ms):
                self.asked_after = after
                if self.windows and self.windows != after:
                    return self._reading()
                return [protocol.Done()] if 1000 * waited_s >= wait_ms else []
            case protocol.GetEvents(after):
                return [protocol.Events(b"".join(e.pack() for e in self.events[after:][:32]))]
            case protocol.Identify():
                return self._identity()
            case protocol.GetHealth():
                first = Mode.WATCH, Status.OK, True, True, Restart.POWER_ON, StoreState.OK
                counts = self.boot, 0, self.uptime_s, self.windows, self.overruns, 0, 1000
                return [protocol.Health(*first, *counts, 3.3)]
            case protocol.GetSettings():
                settings = Settings(self.name, Calibration.preset(), self.playing.nameplate, 3)
                return [settings.to_message()]
            case protocol.Start(mode):
                self.modes.append((mode, self.windows))
                return [protocol.Done()]
            case protocol.GetBlocks(first_block, count):
                blocks = self.playing.counts.reshape(-1, BLOCK_FRAMES, 3)
                numbers = range(first_block, first_block + count)
                return [protocol.Block(at, wire.pack_counts(blocks[at])) for at in numbers]
        return [protocol.Refused(protocol.Refusal.BAD_REQUEST)]

    def _identity(self) -> list[wire.Message]:
        built = {"board": "stand-in", "firmware_version": "0", "about": self.about}
        text = json.dumps(built | {"analysis_name": "a replay", "analysis_digest": ""}).encode()
        frames = round(self.window_s * RATE_HZ)
        return [protocol.Identity(self.unique_id, frames, len(text)), protocol.Page(0, 0, text)]

    def _reading(self) -> list[wire.Message]:
        window, seen = self.windows, self.playing.outcome
        self.fetched = window
        values = seen.values.astype("<f4").tobytes()
        state = seen.status if self.state is None else self.state
        verdict = seen.status, seen.reason, seen.label, seen.confidence, seen.supply_hz
        head = window, self.boot, self.uptime_s, *verdict, seen.rms_amps, state
        costs = 0, 0, self.overruns
        return [protocol.Reading(*head, *costs, len(values)), protocol.Page(window, 0, values)]


@dataclass(eq=False)
class _Line:
    slot: int
    board: ReplayedBoard
    reader: wire.FrameReader = field(default_factory=wire.FrameReader)
    waiting: tuple[wire.Message, int, float] | None = None  # a request, its sequence and its time


class Rack:
    """One thread that serves `boards[n]` at `urls[n]`. Boards may be changed while it runs."""

    def __init__(self, boards: Sequence[ReplayedBoard]) -> None:
        self.boards = list(boards)
        self.urls = []
        self._selector = selectors.DefaultSelector()
        self._lines: dict[socket.socket, _Line] = {}
        self._running = True
        for slot in range(len(boards)):
            listener = socket.create_server(("127.0.0.1", 0))
            self._selector.register(listener, selectors.EVENT_READ, slot)
            self.urls.append(f"socket://127.0.0.1:{listener.getsockname()[1]}")
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._running = False
        self._thread.join()
        for key in self._selector.get_map().values():
            key.fileobj.close()  # type: ignore[union-attr]
        self._selector.close()

    def _serve(self) -> None:
        while self._running:
            for key, _ in self._selector.select(_TICK_S):
                ready: Any = key.fileobj
                if key.data is None:
                    self._receive(ready)
                else:
                    link, _ = ready.accept()
                    self._lines[link] = _Line(key.data, self.boards[key.data])
                    self._selector.register(link, selectors.EVENT_READ)
            for link, line in list(self._lines.items()):
                if not line.board.plugged or self.boards[line.slot] is not line.board:
                    self._hang_up(link)
                elif line.waiting:
                    self._reply(link, line, *line.waiting)

    def _hang_up(self, link: socket.socket) -> None:
        self._lines.pop(link).board.asked_after = None
        self._selector.unregister(link)
        link.close()

    def _receive(self, link: socket.socket) -> None:
        line, data = self._lines[link], b""
        with suppress(ConnectionError):
            data = link.recv(4096)
        for frame in line.reader.feed(data):
            request = _REQUESTS[frame.type].unpack(frame.payload)
            line.waiting = request, frame.sequence, time.monotonic()
        if not data:
            self._hang_up(link)

    def _reply(
        self, link: socket.socket, line: _Line, request: wire.Message, sequence: int, at: float
    ) -> None:
        if replies := line.board.answer(request, time.monotonic() - at):
            line.waiting = None
            frames = (
                wire.Frame(protocol.VERSION, r.TYPE or 0, sequence, r.pack()) for r in replies
            )
            with suppress(ConnectionError):
                link.sendall(b"".join(frame.encode() for frame in frames))
