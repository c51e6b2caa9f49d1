import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime

import pytest

from local_broker import until
from sideband import SidebandError, monitor
from sideband.device.protocol import EventKind
from sideband.monitoring import store
from sideband.monitoring.store import Store


def rows(path, query):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(query).fetchall()


def test_what_was_printed_survives_a_kill(rack, running, board, tmp_path):
    running(board)
    path = tmp_path / "a b" / "ü?.db"
    command = [sys.executable, "-m", "sideband", "monitor", "--db", path, "--port"]
    with subprocess.Popen([*command, *rack(board).urls], stdout=subprocess.PIPE) as process:
        printed = [process.stdout.readline() for _ in range(5)]
        process.kill()
        printed += process.stdout.readlines()
    assert rows(path, "PRAGMA integrity_check") == [("ok",)]
    windows = [json.loads(text)["window"] for (text,) in rows(path, "SELECT json FROM readings")]
    assert windows[: len(printed)] == list(range(1, len(printed) + 1))
    assert len(list(monitor(rack(board).urls, count=1, db=path))) == 1
    assert rows(path, "SELECT count(*) FROM readings") == [(len(windows) + 1,)]


def test_a_boards_log_is_stored_once_and_dated_where_it_can_be(rack, watch, board):
    board.log(EventKind.RESTART)
    board.boot = 2
    board.log(EventKind.SETTINGS_CHANGED)
    board.windows = 10
    urls = rack(board).urls
    first = watch(urls)
    first.window(board)
    first.close()
    board.log(EventKind.ALARM_CLEARED)
    second = watch(urls)
    now_s = datetime.fromisoformat(second.window(board)["time"]).timestamp()
    assert [each["number"] for each in second.of("event")] == [3]
    stored = rows(second.monitor.database, "SELECT number, time_s FROM events")
    assert [number for number, _ in stored] == [1, 2, 3]
    assert stored[0][1] is None and stored[1][1] == pytest.approx(now_s - 660, abs=100)


def test_a_locked_database_loses_nothing(rack, watch, board, monkeypatch):
    monkeypatch.setattr(store, "BUSY_S", 0.01)
    watched = watch(rack(board).urls)
    with closing(sqlite3.connect(watched.monitor.database)) as other:
        other.execute("BEGIN IMMEDIATE")
        watched.window(board)
        watched.window(board)
        until(lambda: "locked" in watched.notices())
    watched.close()
    assert rows(watched.monitor.database, "SELECT count(*) FROM readings") == [(2,)]


@pytest.fixture
def reading(rack, running, board, tmp_path):
    running(board)
    (real,) = monitor(rack(board).urls, count=1, db=tmp_path / "first.db")

    def at(time_s, **values):
        changed = real | {"time": datetime.fromtimestamp(time_s, UTC).isoformat()} | values
        return changed, json.dumps(changed)

    return at


def test_the_file_stops_growing_and_keeps_each_hours_worst(reading, tmp_path):
    path = tmp_path / "small.db"
    with closing(Store(path, max_mb=1)) as small, small.db:
        for minute in range(1200):
            small.add_reading(*reading(60 * minute, state="alarm" if minute == 70 else "ok"))
            small.prune()
    assert path.stat().st_size < 1.1e6
    ((first_s, last_s),) = rows(path, "SELECT min(time_s), max(time_s) FROM readings")
    assert first_s > 60 * 70 and last_s == 60 * 1199
    hours = rows(path, "SELECT hour, state FROM hourly")
    assert hours == [(hour, "alarm" if hour == 1 else "ok") for hour in range(20)]


def test_a_trend_has_the_mean_and_the_worst_state_of_each_step(reading, board, tmp_path):
    with closing(Store(tmp_path / "trend.db")) as kept:
        for time_s, amps, state in ((5, 9, "ok"), (61, 1, "watch"), (70, 3, "ok"), (300, 7, "ok")):
            kept.add_reading(*reading(time_s, rms_amps=[amps] * 3, state=state))
        trend = kept.trend(board.serial, since_s=60, step_s=60)
    assert (trend["time_s"], trend["current_amps"]) == ([60, 300], [2, 7])
    assert trend["state"] == ["watch", "ok"]


def test_a_motor_that_stops_leaves_no_spike_in_the_trend(reading, board, tmp_path):
    with closing(Store(tmp_path / "trend.db")) as kept:
        for time_s, code, level_db in ((60, "rotor_sound", -60), (90, "unsteady", -30)):
            rotor = {"code": code, "evidence": {"rotor_db": level_db}}
            kept.add_reading(
                *reading(time_s, findings=reading(0)[0]["findings"] | {"rotor": rotor})
            )
        assert kept.trend(board.serial, since_s=0, step_s=60)["rotor_db"] == [-60]


def test_a_full_queue_drops_old_readings_and_no_alarm(tmp_path):
    with closing(Store(tmp_path / "queue.db", max_mb=1)) as small:
        for number in range(150):
            small.enqueue("sideband/A/alarm" if number == 3 else "sideband/A/reading", str(number))
        assert small.thin_queue() == 49
        assert [int(row.payload) for row in small.queued(0, 1000)] == [3, *range(50, 150)]


@pytest.mark.parametrize("kind", ["text", "foreign", "newer"])
def test_a_file_that_is_not_ours_is_left_alone(rack, board, tmp_path, kind):
    path = tmp_path / "file"
    if kind == "text":
        path.write_text("time,ia\n" * 100)
    elif kind == "foreign":
        rows(path, "CREATE TABLE readings (mine)")
    else:
        Store(path).close()
        rows(path, "PRAGMA user_version = 2")
    before = path.read_bytes()
    with pytest.raises(SidebandError, match="--db"):
        monitor(rack(board).urls, db=path)
    assert path.read_bytes() == before
