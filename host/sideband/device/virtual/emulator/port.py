"""The PC's end of the wire: a socket on loopback, for one program at a time."""

import select
import socket
from contextlib import suppress

from sideband.device.virtual.emulator.wire import Wire

_BUFFER_BYTES = 1 << 16  # past this a writer waits, as on a real port


class Port:
    def __init__(self, wire: Wire, doorbell: socket.socket) -> None:
        """A byte on `doorbell` ends a wait."""
        self._wire, self._doorbell = wire, doorbell
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._client: socket.socket | None = None
        self.url = f"socket://127.0.0.1:{self._listener.getsockname()[1]}"

    def hang_up(self) -> None:
        if self._client:
            self._client.close()
        self._client, self._wire.is_open = None, False
        self._wire.to_host.clear()

    def flush(self) -> None:
        if not (waiting := self._wire.to_host):
            return
        try:
            del waiting[: self._client.send(waiting) if self._client else None]
        except BlockingIOError:
            pass
        except OSError:
            waiting.clear()  # what the PC wrote before it left is still to be read

    def poll(self, timeout_s: float | None, present: bool) -> bool:
        """Wait for the PC, and say whether it did anything. An absent board takes no calls."""
        wire = self._wire
        if wire.vanished or not present:
            self.flush()
            self.hang_up()
            wire.vanished = False
        client = self._client
        readers = [self._doorbell, self._listener]
        if client and len(wire.to_board) < _BUFFER_BYTES:
            readers.append(client)
        writers = [client] if client and wire.to_host else []
        readable, _, _ = select.select(readers, writers, [], timeout_s)
        if self._doorbell in readable:
            self._doorbell.recv(64)
        if client and client in readable:
            with suppress(OSError):
                if data := client.recv(_BUFFER_BYTES):
                    wire.send(data)
                    return True
            self.hang_up()
            return True
        if self._listener in readable and (not client or client in readers):
            self._accept(present and not client)
            return True
        return False

    def _accept(self, welcome: bool) -> None:
        with suppress(OSError):
            caller, _ = self._listener.accept()
            if welcome:
                caller.setblocking(False)
                caller.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                self._client, self._wire.is_open = caller, True
            else:
                caller.close()
