"""A board at the other end of a serial port."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np

from sideband.analysis import Outcome, Setup, Status
from sideband.device import protocol, wire
from sideband.device.link import TIMEOUT_S, Link, RefusedError
from sideband.device.protocol import Event, Health, Mode, Refusal
from sideband.device.settings import Settings, setup_message
from sideband.device.wire import Message
from sideband.errors import DeviceError, InputError
from sideband.sampling import BLOCK_FRAMES, CAPTURE_FRAMES, CHANNELS, MAX_COUNT, RATE_HZ

_M = TypeVar("_M", bound=Message)
_BURST_BLOCKS = 10  # few enough to leave most of the board's 2 s for a stall
_ATTEMPTS = 3
_FRUITLESS_BURSTS = 30
_VIRTUAL_ID = b"VIRTUAL"


class GapError(DeviceError):
    """Samples were lost. Those before the gap were delivered, and none after it."""


@dataclass(frozen=True)
class Identity:
    board: str
    firmware_version: str
    protocol_version: int
    serial_number: str
    analysis_name: str
    analysis_digest: bytes  # the first 16 bytes
    about: dict[str, Any]
    window_frames: int
    virtual: bool

    @property
    def window_s(self) -> float:
        return self.window_frames / RATE_HZ


@dataclass(frozen=True, eq=False)
class Reading:
    """One window. A live outcome has no values if they were too many to keep until asked for."""

    outcome: Outcome
    source: str  # adc, replay or virtual
    window: int  # from 1 at each restart; 0 for a replay
    cycles: int  # spent in the analysis
    latency_cycles: int  # from the last sample to the verdict
    overruns: int  # since the restart
    state: Status  # after persistence and hysteresis; UNKNOWN for a replay
    boot: int
    uptime_s: int


class Board:
    """Open a serial port or a pyserial URL. Every call returns or raises DeviceError in time."""

    def __init__(self, port: str, timeout_s: float = TIMEOUT_S, name: str = "") -> None:
        self.port = name or port  # as messages call it
        self.link = Link(port, timeout_s)
        self.link.name = self.port
        self._watching = True
        try:
            self.identity = self._identify()
        except BaseException:
            self.link.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Send the board back to its motor. Should this be lost, it goes back by itself."""
        if not self._watching:
            self._watching = True
            with suppress(DeviceError):
                self.link.send(protocol.Start(Mode.WATCH))
        self.link.close()

    @property
    def source(self) -> str:
        """Of its own samples."""
        return "virtual" if self.identity.virtual else "adc"

    def ask(self, request: Message, kind: type[_M]) -> _M:
        """Send a request, and return its reply."""
        return next(reply for reply in self.link.replies(request) if isinstance(reply, kind))

    def ask_paged(
        self, request: Message, ahead: tuple[Message, ...] = (), wait_s: float = 0
    ) -> tuple[Any, bytes]:
        """Send a request, and return its reply and the `paged_bytes` that follow it."""
        head: Message | None = None
        # Asked again, the board may answer with a newer window: their pages must not mix.
        pages: defaultdict[int, dict[int, bytes]] = defaultdict(dict)
        replies = self.link.replies(request, ahead, wait_s)
        while True:
            reply = next(replies)
            if isinstance(reply, protocol.Page):
                pages[reply.window][reply.offset] = reply.data
            else:
                head = reply
            ours, due = pages[getattr(head, "window", 0)], getattr(head, "paged_bytes", 0)
            if head is not None and sum(map(len, ours.values())) >= due:
                return head, b"".join(ours[offset] for offset in sorted(ours))[:due]

    def _identify(self) -> Identity:
        head, text = self.ask_paged(protocol.Identify())
        try:
            built = json.loads(text)
            built["analysis_digest"] = bytes.fromhex(built["analysis_digest"])
            return Identity(
                **built,
                protocol_version=protocol.VERSION,
                serial_number=head.unique_id.hex().upper(),
                window_frames=head.window_frames,
                virtual=head.unique_id.startswith(_VIRTUAL_ID),
            )
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise DeviceError(
                f"the board on {self.port} did not say what it is: run `sideband flash`"
            ) from error

    def health(self) -> Health:
        return self.ask(protocol.GetHealth(), Health)

    def settings(self) -> Settings:
        return Settings.from_message(self.ask(protocol.GetSettings(), protocol.Settings))

    def save_settings(self, settings: Settings) -> None:
        """Returns once they are in flash. They apply from the next window on."""
        self.ask(protocol.SetSettings(settings.to_message()), protocol.Done)

    def events(self, after: int = 0) -> list[Event]:
        """The log, oldest first, from the event that follows number `after`."""
        events: list[Event] = []
        size = Event.size()
        while packed := self.ask(protocol.GetEvents(after), protocol.Events).packed:
            events += [Event.unpack(packed[at : at + size]) for at in range(0, len(packed), size)]
            after = events[-1].number
        return events

    def clear_alarm(self) -> None:
        self.ask(protocol.ClearAlarm(), protocol.Done)

    def reboot(self, into_bootloader: bool = False) -> None:
        """The board restarts a tenth of a second after this returns, unless it is spoken to."""
        self.ask(protocol.Reboot(into_bootloader), protocol.Done)
        self._watching = True

    def capture(self) -> np.ndarray:
        """Two seconds of counts (20000, 3), held on the board however slow the link is."""
        for _ in range(_ATTEMPTS - 1):
            with suppress(GapError):
                return np.concatenate(list(self._samples(Mode.CAPTURE, CAPTURE_FRAMES)))
        return np.concatenate(list(self._samples(Mode.CAPTURE, CAPTURE_FRAMES)))

    def stream(self, frames: int | None = None) -> Iterator[np.ndarray]:
        """Consecutive pieces of counts (n, 3). A stall of over 1.5 s may end it with GapError."""
        return self._samples(Mode.STREAM, frames)

    def _samples(self, mode: Mode, frames: int | None) -> Iterator[np.ndarray]:
        self._watching = False
        self.ask(protocol.Start(mode), protocol.Done)
        done = fruitless = 0
        while frames is None or done < frames:
            count = _BURST_BLOCKS
            if frames is not None:
                count = min(count, -(-(frames - done) // BLOCK_FRAMES))
            try:
                packed = self._burst(done // BLOCK_FRAMES, count)
            except RefusedError as error:
                if error.why != Refusal.GAP:
                    raise
                raise GapError(f"after {done / RATE_HZ:g} s, {error}") from error
            fruitless = self._count_fruitless(fruitless, bool(packed))
            if packed:
                counts = wire.unpack_counts(packed).reshape(-1, CHANNELS)
                counts = counts if frames is None else counts[: frames - done]
                done += len(counts)
                yield counts
        self._watch()

    def _burst(self, first: int, count: int) -> bytes:
        """As many of these blocks as arrive in a row from the first."""
        blocks: list[bytes] = []
        try:
            for reply in self.link.replies(protocol.GetBlocks(first % 2**32, count)):
                if isinstance(reply, protocol.Block):
                    offset = (reply.number - first) % 2**32
                    if offset == len(blocks):
                        blocks.append(reply.packed)
                    if offset == count - 1:
                        break
        except RefusedError:
            if not blocks:
                raise
        return b"".join(blocks)

    def _count_fruitless(self, fruitless: int, progress: bool) -> int:
        if not progress and fruitless >= _FRUITLESS_BURSTS:
            raise DeviceError(f"samples do not get through {self.port}: check the cable")
        return 0 if progress else fruitless + 1

    def _watch(self) -> None:
        self.ask(protocol.Start(Mode.WATCH), protocol.Done)
        self._watching = True

    def replay(self, counts: np.ndarray, setup: Setup) -> Reading:
        """Have the board analyse one window of counts (frames, 3) in place of its own samples."""
        shape = (self.identity.window_frames, CHANNELS)
        if counts.shape != shape:
            raise InputError(f"the board takes counts of shape {shape}, not {counts.shape}")
        if counts.dtype.kind not in "iu" or counts.min() < 0 or counts.max() > MAX_COUNT:
            raise InputError(f"the board takes counts that are integers from 0 to {MAX_COUNT}")
        packed, size = wire.pack_counts(counts), protocol.PACKED_BLOCK_BYTES
        blocks = [
            protocol.PutBlock(number, packed[number * size : (number + 1) * size])
            for number in range(len(packed) // size)
        ]
        self._watching = False
        self.ask(protocol.BeginReplay(setup_message(setup)), protocol.Done)
        done = fruitless = 0
        while True:
            burst = tuple(blocks[done : done + protocol.MAX_BURST_BLOCKS])
            reply, values = self.ask_paged(protocol.RunReplay(), ahead=burst)
            if isinstance(reply, protocol.Reading):
                return _reading(reply, values, "replay")
            fruitless = self._count_fruitless(fruitless, reply.next_block > done)
            done = reply.next_block

    def next_reading(self, after: int) -> Reading | None:
        """The latest live reading unless it is window `after`. None if a second brings none."""
        request = protocol.GetReading(after, protocol.MAX_WAIT_MS)
        reply, values = self.ask_paged(request, wait_s=request.wait_ms / 1000)
        self._watching = True
        return _reading(reply, values, self.source) if isinstance(reply, protocol.Reading) else None

    def readings(self) -> Iterator[Reading]:
        """Live readings, from the next window to end. A slow reader sees `window` skip."""
        after = self.health().windows
        while True:
            if reading := self.next_reading(after):
                after = reading.window
                yield reading


def _reading(reply: protocol.Reading, values: bytes, source: str) -> Reading:
    outcome = Outcome(
        reply.status,
        reply.reason,
        reply.label,
        reply.confidence,
        reply.supply_hz,
        tuple(amps for amps in reply.rms_amps if not np.isnan(amps)),
        np.frombuffer(values, "<f4").copy(),
    )
    return Reading(
        outcome,
        source,
        reply.window,
        reply.cycles,
        reply.latency_cycles,
        reply.overruns,
        reply.state,
        reply.boot,
        reply.uptime_s,
    )
