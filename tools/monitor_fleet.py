"""One monitor on many replayed boards, over a restart of the broker: CPU, memory, readings lost.

    python tools/monitor_fleet.py [--boards 100] [--seconds 300] [--window 2]

The monitor is a process of its own, run as a user runs it, with the database, the page and MQTT.
The boards send the diagnosis rules' readings, which are the dearest, at a model's pace.
"""

import argparse
import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import psutil

from local_broker import Mosquitto, Subscriber, free_port, until
from replayed_boards import Rack, Recorded, ReplayedBoard, recorded


@dataclass(frozen=True)
class Result:
    sent: int
    stored: int
    published: int  # each counted once
    repeated: int
    while_away: int  # sent while the broker was down
    missed_rounds: list[int]  # in which a board ended a window before its last was fetched
    cpu_s: float
    memory_mb: list[float]  # resident, after each round of windows


def _key(payload: bytes) -> tuple[str, int]:
    reading = json.loads(payload)
    return reading["serial"], reading["window"]


def measure(
    mosquitto: str, motors: list[Recorded], boards: int, rounds: int, window_s: float
) -> Result:
    """The broker is down from 40 % to 60 % of the run. The page is fetched once a round."""
    fleet = [ReplayedBoard(n, motors[n % len(motors)], f"pump {n}") for n in range(boards)]
    down, up = round(0.4 * rounds), round(0.6 * rounds)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        broker = stack.enter_context(Mosquitto(mosquitto, folder))
        subscriber = stack.enter_context(Subscriber(broker.port, "sideband/+/reading", read=_key))
        rack = stack.enter_context(Rack(fleet))
        web_port, database = free_port(), folder / "monitor.sqlite"
        options = [f"--db={database}", f"--mqtt={broker.url}", f"--web-port={web_port}"]
        options += [f"--port={url}" for url in rack.urls]
        with (folder / "output.txt").open("w") as output:
            command = [sys.executable, "-m", "sideband", "monitor", *options]
            monitor = psutil.Popen(command, stdout=output, stderr=subprocess.STDOUT)
        stack.callback(monitor.wait)
        stack.callback(monitor.terminate)
        until(lambda: all(board.asked_after == 0 for board in fleet))

        browser, memory_mb, missed = build_opener(ProxyHandler({})), [], []
        due, cpu_s = time.monotonic(), sum(monitor.cpu_times()[:2])
        for number in range(rounds):
            if number in (down, up):
                broker.stop() if number == down else broker.start()
            for board in fleet:
                # After a stall of this script, no board may end two windows at once.
                due = max(due + window_s / boards, time.monotonic() - window_s / 10)
                time.sleep(max(0, due - time.monotonic()))
                if not window_s:  # unpaced: as fast as the monitor takes them
                    until(lambda: board.asked_after == board.windows)  # noqa: B023
                if board.fetched < board.windows:
                    missed.append(number)
                board.windows += 1
            browser.open(f"http://127.0.0.1:{web_port}/api/motors").read()
            memory_mb.append(monitor.memory_info().rss / 1e6)
        cpu_s = sum(monitor.cpu_times()[:2]) - cpu_s

        until(lambda: all(board.asked_after == rounds for board in fleet))
        with closing(sqlite3.connect(database)) as db:

            def count(rows: str) -> int:
                return int(db.execute(f"SELECT count(*) FROM {rows}").fetchone()[0])

            def heard() -> set[tuple[str, int]]:
                return set(subscriber.payloads("reading"))

            last = f"readings WHERE json_extract(json, '$.window') = {rounds}"
            until(lambda: count(last) == boards and not count("outbox"))
            until(lambda: sum(window == rounds for _, window in heard()) == boards)
            stored, published = count("readings"), len(heard())
        repeated = len(subscriber.heard) - published
        away = boards * (up - down)
        return Result(boards * rounds, stored, published, repeated, away, missed, cpu_s, memory_mb)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--boards", type=int, default=100)
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--window", type=float, default=2, help="seconds between readings")
    options = parser.parse_args()
    mosquitto = shutil.which("mosquitto") or "/usr/sbin/mosquitto"
    motors = [recorded(label) for label in ("healthy", "broken_bars")]
    rounds = round(options.seconds / options.window)
    result = measure(mosquitto, motors, options.boards, rounds, options.window)
    core_share = result.cpu_s / options.seconds
    print(f"{options.boards} boards for {options.seconds:g} s: {core_share:.1%} of one core")
    print(f"{result.sent:,} readings, {result.while_away:,} of them while the broker was away")
    print(f"{result.stored:,} stored, {result.published:,} published, {result.repeated} twice")
    if missed := result.missed_rounds:
        print(f"{len(missed)} were not fetched in time, in rounds {sorted(set(missed))}")
    tenths = [result.memory_mb[max(0, rounds * tenth // 10 - 1)] for tenth in range(1, 11)]
    print("memory after each tenth:", ", ".join(f"{mb:.1f}" for mb in tenths), "MB")
    sys.exit(result.published != result.sent or core_share > 0.25)


if __name__ == "__main__":
    main()
