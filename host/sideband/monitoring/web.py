"""The live page's server. It listens on loopback alone, and answers no other site's pages."""

import re
import socket
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import TYPE_CHECKING, Any

from sideband.errors import InputError
from sideband.monitoring import views
from sideband.monitoring.fleet import Fleet
from sideband.monitoring.motor import Capture, Motor
from sideband.monitoring.store import Store, to_json
from sideband.recordings import write_recording

if TYPE_CHECKING:
    from sideband.monitoring.publisher import Publisher

LOOPBACK = "127.0.0.1"
USUAL_PORT = 8411
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
_MOTOR_PATH = re.compile(r"/api/motors/([0-9A-F]+)(?:/([a-z./]+))?")
_FILES = {
    "/": ("index.html", "text/html"),
    "/live.css": ("live.css", "text/css"),
    "/live.js": ("live.js", "text/javascript"),
    "/charts.js": ("charts.js", "text/javascript"),
}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def usual_port() -> int:
    """The usual one, or 0 for any if that is taken."""
    with suppress(OSError), socket.create_server((LOOPBACK, USUAL_PORT)):
        return USUAL_PORT
    return 0


class _Server(ThreadingTCPServer):
    daemon_threads = True

    def __init__(
        self, port: int, fleet: Fleet, database: Path, publisher: "Publisher | None"
    ) -> None:
        super().__init__((LOOPBACK, port), _Handler, bind_and_activate=False)
        self.socket.close()
        # This reuses an address only where that does not let two programs share it.
        self.socket = socket.create_server((LOOPBACK, port))
        self.fleet, self.database, self.publisher = fleet, database, publisher


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 10

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_: Any) -> None:
        pass

    def parse_request(self) -> bool:
        # Another site's name can be made to resolve to loopback, but it then stands in Host.
        if not super().parse_request():
            return False
        own = bool(_OWN_HOST.fullmatch(self.headers.get("Host", "")))
        if not own:
            self.send_error(HTTPStatus.FORBIDDEN, explain=f"Open this page as {LOOPBACK}")
        return own

    def _send(self, body: bytes, kind: str, filename: str | None = None) -> None:
        self.send_response(HTTPStatus.OK)
        headers = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        if filename:
            headers["Content-Disposition"] = f'attachment; filename="{filename}"'
        for name, value in (_HEADERS | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def _send_json(self, value: Any) -> None:
        self._send(to_json(value).encode(), "application/json")

    def _motor(self) -> tuple[Motor | None, str]:
        match = _MOTOR_PATH.fullmatch(self.path)
        return (self.server.fleet.motor(match[1]), match[2] or "") if match else (None, "")

    def do_GET(self) -> None:
        server, (motor, part) = self.server, self._motor()
        if file := _FILES.get(self.path.partition("?")[0]):
            self._send((files("sideband.reports") / "live" / file[0]).read_bytes(), file[1])
        elif self.path == "/api/motors":
            trouble = server.publisher and server.publisher.trouble
            self._send_json({"motors": views.overview(server.fleet.motors()), "broker": trouble})
        elif motor and not part:
            with closing(Store(server.database)) as store:
                self._send_json(views.detail(motor, store))
        elif motor and (span := part.removeprefix("trend/")) in views.SPANS_S:
            with closing(Store(server.database)) as store:
                self._send_json(views.trend(motor, store, span))
        elif motor and motor.capture and part == "spectra":
            self._send_json(views.spectra(motor.capture))
        elif motor and (capture := motor.capture) and part == "capture.csv":
            moment = re.sub("[-:]", "", capture.time[:19])
            self._send(_csv(capture), "text/csv", f"{motor.profile.serial}-{moment}Z.csv")
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        motor, part = self._motor()
        if self.headers.get("Origin") != f"http://{self.headers['Host']}":
            self.send_error(HTTPStatus.FORBIDDEN, explain="Only the live page asks for a capture")
        elif motor and part == "capture":
            if motor.silence():
                return self.send_error(HTTPStatus.CONFLICT, explain="The board is silent")
            motor.capture_wanted = True
            self._send_json({})
        else:
            self.send_error(HTTPStatus.NOT_FOUND)


def _csv(capture: Capture) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "capture.csv")
        write_recording(path, capture.recording)
        return path.read_bytes()


@contextmanager
def serve(port: int, fleet: Fleet, database: Path, publisher: "Publisher | None") -> Iterator[str]:
    """Yield the page's URL."""
    try:
        server = _Server(port, fleet, database, publisher)
    except (OSError, OverflowError) as error:
        raise InputError(
            f"the page cannot be served on port {port} ({error}): choose another with --web-port"
        ) from error
    with server:
        threading.Thread(target=server.serve_forever, args=[0.2], daemon=True).start()
        try:
            yield f"http://{LOOPBACK}:{server.socket.getsockname()[1]}/"
        finally:
            server.shutdown()
