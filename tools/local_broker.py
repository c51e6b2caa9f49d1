"""A Mosquitto on loopback that can be restarted, and a client that keeps what it hears."""

import getpass
import json
import socket
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

_T = TypeVar("_T")


def until(condition: Callable[[], _T], limit_s: float = 90) -> _T:
    """Wait for a true value. The limit is only there so that a failure ends."""
    deadline = time.monotonic() + limit_s
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still false after {limit_s:g} s")
        time.sleep(0.02)
    return value


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class Mosquitto:
    """It keeps sessions and retained messages over a restart, as an installed one does."""

    def __init__(self, program: str, folder: Path, *settings: str) -> None:
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._command = [program, "-c", str(folder / "mosquitto.conf")]
        self._process: subprocess.Popen[bytes] | None = None
        lines = [
            f"user {getpass.getuser()}",
            f"listener {self.port} 127.0.0.1",
            "persistence true",
            f"persistence_location {folder}/",
            "max_queued_messages 0",
            "log_dest none",
            *(settings or ["allow_anonymous true"]),
        ]
        (folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        self._process = subprocess.Popen(self._command)
        until(self._listening)

    def _listening(self) -> bool:
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True
        return False

    def stop(self) -> None:
        if self._process:
            self._process.terminate()
            self._process.wait()


class Subscriber:
    """`heard` holds each topic and its JSON. The broker keeps its session while it is away."""

    def __init__(
        self,
        port: int,
        topic: str = "#",
        prepare: Callable[[Client], Any] = id,
        read: Callable[[Any], Any] = json.loads,
    ) -> None:
        self.heard: list[tuple[str, Any]] = []
        subscribed = threading.Event()
        name = f"subscriber-{id(self)}"
        client = self._client = Client(CallbackAPIVersion.VERSION2, name, clean_session=False)
        client.on_message = lambda _c, _d, m: self.heard.append((m.topic, read(m.payload)))
        client.on_subscribe = lambda *_: subscribed.set()
        client.reconnect_delay_set(1, 1)
        prepare(client)
        client.connect("127.0.0.1", port)
        client.subscribe(topic, qos=1)
        client.loop_start()
        until(subscribed.is_set)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def payloads(self, leaf: str) -> list[Any]:
        return [payload for topic, payload in list(self.heard) if topic.endswith(f"/{leaf}")]
