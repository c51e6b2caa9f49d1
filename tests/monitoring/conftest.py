import itertools
import json
import os
import subprocess
import threading
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pytest

import sideband
from local_broker import Mosquitto, until
from replayed_boards import Rack, ReplayedBoard, recorded
from sideband.monitoring import fleet, follower, publisher, session


@pytest.fixture(scope="session")
def healthy():
    return recorded("healthy")


@pytest.fixture(scope="session")
def broken():
    return recorded("broken_bars")


@pytest.fixture
def with_model(healthy):
    """A board whose model answers with its second class."""
    outcome = replace(healthy.outcome, label=1, confidence=0.875, values=np.zeros(4, "f4"))
    about = {"kind": "model", "classes": ["worn", "<b>good</b>\x1b[2J"], "simulated": True}
    return ReplayedBoard(9, replace(healthy, outcome=outcome), about=about, window_s=60)


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    monkeypatch.setattr(follower, "RETRY_S", 0.05)
    monkeypatch.setattr(fleet, "SCAN_S", 0.05)
    monkeypatch.setattr(session, "PASS_S", 0.02)
    monkeypatch.setattr(publisher, "LAST_RETRY_S", 0.25)
    monkeypatch.setattr("sideband.device.protocol.MAX_WAIT_MS", 100)
    monkeypatch.setattr("sideband.device.ports.find_boards", list)


@pytest.fixture
def stack():
    with ExitStack() as opened:
        yield opened


@pytest.fixture
def board(healthy):
    # Its window is so long that a slow machine never makes it stale.
    return ReplayedBoard(1, healthy, "pump", window_s=60)


@pytest.fixture
def rack(stack):
    return lambda *boards: stack.enter_context(Rack(boards))


@pytest.fixture
def broker(stack, program, tmp_path):
    return lambda *lines: stack.enter_context(Mosquitto(program("mosquitto"), tmp_path, *lines))


class Watched:
    """A running monitor, and all that it has said."""

    def __init__(self, monitor):
        self.monitor, self.said = monitor, []
        self._thread = threading.Thread(target=lambda: self.said.extend(monitor.messages()))
        self._thread.start()

    def close(self):
        self.monitor.stop()
        self._thread.join()

    def of(self, kind):
        return [each for each in list(self.said) if each["kind"] == kind]

    def notices(self):
        return " ".join(each["text"] for each in self.of("notice"))

    def states(self):
        return {each["name"]: each["state"] for each in self.monitor.motors()}

    def window(self, board, skip=0):
        """End a window, and return its reading."""
        until(lambda: board.asked_after == board.windows)
        before = len(self.of("reading"))
        board.windows += 1 + skip
        return until(lambda: self.of("reading")[before:])[0]


@pytest.fixture
def watch(stack):
    def start(*arguments, **options):
        watched = Watched(sideband.monitor(*arguments, **options))
        stack.callback(watched.close)
        return watched

    return start


@pytest.fixture
def running(stack):
    """Have boards end a window whenever the host has the last one."""
    done = threading.Event()
    stack.callback(done.set)

    def run(boards):
        while not done.wait(0.01):
            for each in boards:
                each.windows += each.asked_after == each.windows

    return lambda *boards: threading.Thread(target=run, args=[boards]).start()


class Browser:
    """Chromium, through its DevTools pipe."""

    def __init__(self, chromium, folder):
        flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run"]
        flags += ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        flags += ["--remote-debugging-pipe", f"--user-data-dir={folder}"]
        flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", chromium, *flags]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.events, self._numbers, self._rest, self._tab = [], itertools.count(), b"", {}
        target = self.call("Target.createTarget", url="about:blank")
        self._tab = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Network", "Runtime", "Log"):
            self.call(f"{domain}.enable")

    def call(self, method, **params):
        request = {"id": next(self._numbers), "method": method, "params": params} | self._tab
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while True:
            while b"\0" not in self._rest:
                data = self.process.stdout.read1()
                assert data, "Chromium has ended"
                self._rest += data
            text, _, self._rest = self._rest.partition(b"\0")
            reply = json.loads(text)
            if reply.get("id") == request["id"]:
                return reply.get("result", {})
            self.events.append(reply)

    def open(self, url, width):
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.call("Page.navigate", url=url)

    def run(self, script):
        found = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        return found.get("result", {}).get("value")

    def texts(self, selector):
        """Of the elements that show."""
        shown = f"[...document.querySelectorAll('{selector}')].filter(e => e.checkVisibility())"
        return self.run(f"{shown}.map(e => e.textContent)") or []

    def close(self):
        self.process.communicate()


@pytest.fixture
def browser(stack, program, tmp_path):
    opened = Browser(program("chromium"), tmp_path / "profile")
    stack.callback(opened.close)
    return opened
