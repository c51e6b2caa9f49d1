"""Requests and their replies over a serial port: sequence numbers, retries and time limits."""

import errno
import secrets
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import serial
from serial.urlhandler import protocol_socket

from sideband.device import protocol, wire
from sideband.device.protocol import Refusal
from sideband.device.wire import Frame, Message
from sideband.errors import DeviceError

TIMEOUT_S = 8.0
_READ_S = 0.25
_FIRST_RETRY_S = 0.4
_REPLIES = {m.TYPE: m for m in wire.MESSAGES if (m.TYPE or 0) & protocol.REPLY_BIT}
_REFUSALS = {
    Refusal.BAD_REQUEST: "does not know this request: update it with `sideband flash`",
    Refusal.BAD_VALUE: "refused a value as out of range",
    Refusal.NO_CRYSTAL: "cannot sample, because its crystal did not start: check that the "
    "firmware is for this board, and on a Nucleo that the ST-Link has power",
    Refusal.GAP: "lost samples, because the host fell behind or the board was interrupted",
    Refusal.NO_REPLAY: "restarted or timed out in the middle of a replay: try again",
    Refusal.FLASH_FAILED: "could not write its flash, and keeps its old settings: check its supply",
    Refusal.HAS_MODEL: "holds a trained model, which uses no baseline and leaves it alone: "
    "run `sideband flash` with no model for the diagnosis rules",
}


class RefusedError(DeviceError):
    def __init__(self, port: str, why: Refusal) -> None:
        super().__init__(f"the board on {port} {_REFUSALS[why]}")
        self.why = why


class _SocketPort(protocol_socket.Serial):
    """pyserial's socket:// port counts one waiting byte at most, and sleeps when it closes."""

    _socket: socket.socket

    @property
    def in_waiting(self) -> int:
        try:
            return len(self._socket.recv(1 << 16, socket.MSG_PEEK))
        except BlockingIOError:
            return 0

    def open(self) -> None:
        super().open()
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self._socket.close()


def _open(name: str, timeout_s: float) -> serial.Serial | _SocketPort:
    opener = _SocketPort if name.startswith("socket://") else serial.serial_for_url
    # An RFC 2217 port takes no write timeout.
    write_s = None if name.startswith("rfc2217://") else timeout_s
    try:
        return opener(name, protocol.BAUD, timeout=_READ_S, write_timeout=write_s, exclusive=True)
    except (OSError, ValueError) as error:
        code = getattr(error, "errno", None)
        if code in (errno.EAGAIN, errno.EBUSY) or "PermissionError" in str(error):
            cause = "is busy: close the program that is using it"
        elif code == errno.EACCES:
            cause = "may not be opened by this user: on Linux, join the `dialout` group"
        elif code == errno.ENOENT or "FileNotFoundError" in str(error):
            cause = "does not exist: plug the board in, or leave out --port to search for it"
        else:
            cause = f"cannot be opened ({error}): check the name, and that the board is on"
        raise DeviceError(f"the port {name} {cause}") from error


class Link:
    def __init__(self, port: str, timeout_s: float = TIMEOUT_S) -> None:
        self.name = port
        self.timeout_s = timeout_s
        self.retries = 0
        self._port = _open(port, timeout_s)
        self._reader = wire.FrameReader()
        self._bytes_heard = 0
        # From a random start, a reply left over from another program is not taken for ours.
        self.sequence = secrets.randbits(16)

    @property
    def bad_frames(self) -> int:
        return self._reader.bad_frames

    def close(self) -> None:
        with suppress(OSError):
            self._port.close()

    def send(self, *requests: Message) -> None:
        """Send without waiting for a reply."""
        self.sequence = (self.sequence + 1) & 0xFFFF
        self._write(*requests)

    def replies(
        self, request: Message, ahead: tuple[Message, ...] = (), wait_s: float = 0
    ) -> Iterator[Message]:
        """Yield the replies to a request until the caller has enough, asking again after silence.

        `ahead` is sent once, before it. `wait_s` is how long the board may take by design.
        """
        self.send(*ahead, request)
        seen: set[bytes] = set()
        bytes_before = self._bytes_heard
        pause_s = _FIRST_RETRY_S
        # Only something new counts as progress, so a board that repeats itself cannot hold us.
        progress_at = asked_at = time.monotonic()
        while True:
            frames = self._read()
            for frame in frames:
                reply = self._decode(frame)
                if reply is not None:
                    yield reply
                    asked_at = time.monotonic()
                    if frame.payload not in seen:
                        seen.add(frame.payload)
                        progress_at, pause_s, wait_s = asked_at, _FIRST_RETRY_S, 0
            now = time.monotonic()
            if now - progress_at > wait_s + self.timeout_s:
                raise self._no_answer(self._bytes_heard - bytes_before)
            if now - asked_at > wait_s + pause_s:
                self._write(request)
                self.retries += 1
                asked_at, pause_s = now, min(1.5 * pause_s, self.timeout_s / 4)

    def _no_answer(self, bytes_heard: int) -> DeviceError:
        if bytes_heard:
            return DeviceError(
                f"{self.name} sent {bytes_heard:,} bytes but no whole answer in "
                f"{self.timeout_s:g} s: the line is noisy, or the device is not a Sideband board"
            )
        return DeviceError(
            f"{self.name} did not answer in {self.timeout_s:g} s: check the cable and the power, "
            "and that the board has the firmware (`sideband flash`)"
        )

    def _decode(self, frame: Frame) -> Message | None:
        if frame.sequence != self.sequence or not frame.type & protocol.REPLY_BIT:
            return None
        if frame.version != protocol.VERSION:
            older = frame.version < protocol.VERSION
            fix = "update the board with `sideband flash`" if older else "update Sideband here"
            raise DeviceError(
                f"the board on {self.name} speaks protocol {frame.version}, and this Sideband "
                f"speaks {protocol.VERSION}: {fix}"
            )
        try:
            reply = _REPLIES[frame.type].unpack(frame.payload)
        except (KeyError, ValueError) as error:
            raise DeviceError(
                f"the board on {self.name} sent a reply that this Sideband does not know "
                f"(type {frame.type:#04x}): give it matching firmware with `sideband flash`"
            ) from error
        if isinstance(reply, protocol.Refused) and reply.why in _REFUSALS:
            raise RefusedError(self.name, reply.why)
        return reply

    @contextmanager
    def _port_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise DeviceError(
                f"the port {self.name} has gone or is stuck ({error}): check the cable"
            ) from error

    def _write(self, *requests: Message) -> None:
        frames = (Frame(protocol.VERSION, r.TYPE or 0, self.sequence, r.pack()) for r in requests)
        with self._port_errors():
            self._port.write(b"".join(frame.encode() for frame in frames))

    def _read(self) -> list[Frame]:
        with self._port_errors():
            data = self._port.read(1)
            data += self._port.read(self._port.in_waiting)
        self._bytes_heard += len(data)
        return list(self._reader.feed(data))
