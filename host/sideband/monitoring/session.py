"""One run of `monitor`: it opens the parts, keeps them going, and closes them in order."""

import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from sideband.device.client import Board
from sideband.device.connect import VIRTUAL, check_reading, connect, is_virtual
from sideband.device.ports import only_port
from sideband.errors import InputError
from sideband.folders import state_folder
from sideband.monitoring.broker import Broker
from sideband.monitoring.fleet import Fleet
from sideband.monitoring.motor import Message
from sideband.monitoring.recorder import Recorder
from sideband.monitoring.store import DEFAULT_MAX_MB, Store

PASS_S = 0.2
MAX_UNREAD = 2000


class Monitor:
    """It runs in threads of its own, whether or not its messages are read. Close it when done."""

    def __init__(self, fleet: Fleet, database: Path) -> None:
        self.database = database
        self.url: str | None = None  # of the live page
        self._fleet = fleet
        self._parts = ExitStack()
        self._unread: deque[Message] = deque(maxlen=None if fleet.count else MAX_UNREAD)
        self._arrived = threading.Event()
        self._recorder: Recorder
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Message]:
        """The readings."""
        return (each for each in self.messages() if each["kind"] == "reading")

    def messages(self) -> Iterator[Message]:
        """Readings, events and notices, to the end. Leaving the loop closes the monitor."""
        with self:
            while self._thread.is_alive():
                self._arrived.wait(PASS_S)
                self._arrived.clear()
                yield from self._take()
        yield from self._take()
        if self._fleet.failure:
            raise self._fleet.failure

    def motors(self) -> list[Message]:
        """Each motor as it is now."""
        return [motor.present() for motor in self._fleet.motors()]

    def stop(self) -> None:
        """Have `messages` end. Any thread or signal handler may call it."""
        self._fleet.stopping.set()

    def close(self) -> None:
        self._fleet.stop()
        if self._thread.is_alive():
            self._thread.join()
        self._parts.close()
        self._unread += self._fleet.take_news()

    def _take(self) -> Iterator[Message]:
        while self._unread:
            yield self._unread.popleft()

    def _run(self) -> None:
        fleet = self._fleet
        with fleet.guarded():
            while not (fleet.stopping.wait(PASS_S) or fleet.finished):
                fleet.look_around()
                self._pass()
        with fleet.guarded():
            fleet.stop()
            self._pass()
            self._recorder.check()

    def _pass(self) -> None:
        self._unread += self._recorder.record(self._fleet.take_news())
        self._arrived.set()

    def _open_store(self, max_mb: float = DEFAULT_MAX_MB) -> Store:
        return self._parts.enter_context(closing(Store(self.database, max_mb)))

    def _start(
        self,
        ports: list[str | Board],
        virtual: dict[str, Any],
        max_mb: float,
        web_port: int | None,
        broker: Broker | None,
        discovery: bool,
    ) -> None:
        fleet, parts, publisher = self._fleet, self._parts, None
        store = self._open_store(max_mb)
        self._recorder = Recorder(fleet, store, publishing=broker is not None)
        fleet.notice(f"Storing readings in {self.database}.")
        if broker:
            from sideband.monitoring.publisher import Publisher

            self._claim_queue()
            publisher = Publisher(broker, fleet, self._open_store(), discovery)
            parts.callback(publisher.stop)
            publisher.connect()
            publisher.start()
        if web_port is not None:
            from sideband.monitoring.web import serve

            self.url = parts.enter_context(serve(web_port, fleet, self.database, publisher))
            fleet.notice(f"The live page is at {self.url}")
        boards = [
            parts.enter_context(connect(VIRTUAL, **virtual)) if is_virtual(port) else port
            for port in ports
        ]
        fleet.start(boards, store.remembered())
        self._thread.start()

    def _claim_queue(self) -> None:
        lock = FileLock(f"{self.database}.lock", timeout=0, thread_local=False)
        try:
            self._parts.enter_context(lock)
        except Timeout:
            raise InputError(
                f"another monitor publishes from {self.database}: give this one its own --db"
            ) from None


def monitor(
    port: str | Board | Sequence[str | Board] | None = None,
    *,
    everything: bool = False,
    count: int | None = None,
    db: str | Path | None = None,
    max_mb: float = DEFAULT_MAX_MB,
    web: bool = False,
    web_port: int | None = None,
    mqtt: str | None = None,
    mqtt_ca: str | Path | None = None,
    mqtt_cert: str | Path | None = None,
    discovery: bool = True,
    board: str | None = None,
    feed: Any = None,
    model: Any = None,
    reading: dict[str, Any] | None = None,
) -> Monitor:
    """Start to follow one port, several, or `everything` that is or will be attached.

    Iterate over the result for the readings: `count` of each board, or without end.
    `board`, `feed`, `model` and `reading` are for the port `virtual`.
    """
    ports: list[str | Board] = [port] if isinstance(port, str | Board) else list(port or ())
    if count is not None and count < 1:
        raise InputError(f"--count is {count}: give 1 or more")
    if not 1 <= max_mb <= 1e7:
        raise InputError(f"--max-mb is {max_mb:g}: give 1 to 10,000,000")
    if not mqtt and (mqtt is not None or mqtt_ca or mqtt_cert):
        raise InputError("--mqtt needs the broker's URL")
    broker = Broker.from_url(mqtt, mqtt_ca, mqtt_cert) if mqtt else None
    check_reading(feed, reading)
    virtual = _virtual_options(ports, board=board, feed=feed, model=model)
    virtual |= {"reading": reading, "realtime": count is None}
    if not ports and not everything:
        ports = [only_port()]
    if web and web_port is None:
        from sideband.monitoring.web import usual_port

        web_port = usual_port()
    database = Path(db).expanduser().resolve() if db else state_folder() / "monitor.sqlite"
    database.parent.mkdir(parents=True, exist_ok=True)
    running = Monitor(Fleet(everything, count), database)
    try:
        running._start(ports, virtual, max_mb, web_port, broker, discovery)
    except BaseException:
        running.close()
        raise
    return running


def _virtual_options(ports: list[str | Board], **given: Any) -> dict[str, Any]:
    virtual_boards = sum(map(is_virtual, ports))
    if virtual_boards > 1:
        raise InputError("there is one virtual board: give --port virtual once")
    for name, value in given.items():
        if value is not None and not virtual_boards:
            raise InputError(f"--{name} is for the virtual board: add --port virtual")
    model = given.pop("model")
    if isinstance(model, str | Path):
        from sideband.model import load_model

        model = load_model(model)
    return given | {"analysis": model}
