"""Readings, events and the queue for the broker, in SQLite."""

import json
import sqlite3
import time
from collections.abc import Iterable, Sequence
from dataclasses import astuple, fields
from datetime import datetime
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from sideband.analysis import Status
from sideband.errors import InputError
from sideband.monitoring.motor import Message, Profile
from sideband.reports.levels import levels

APPLICATION_ID = int.from_bytes(b"SdBd")
VERSION = 1
DEFAULT_MAX_MB = 2000
MAX_EVENTS = 200_000
QUEUED_PER_MB = 100
REMEMBERED_S = 7 * 86_400
BUSY_S = 2.0
_PRUNED_AT_ONCE = 200

MEASURES = ("current_amps", "supply_hz", "slip", "confidence", "rotor_db", "negative", "shaft_db")
_LOG_KEY = ("serial", "number", "boot", "uptime_s", "event")
_COLUMNS = ("serial", "time_s", "state", "level", "source", "label", *MEASURES)
_DECLARED = (
    "serial TEXT NOT NULL, time_s REAL NOT NULL, state TEXT NOT NULL, level INTEGER NOT NULL, "
    "source TEXT NOT NULL, label TEXT, " + ", ".join(f"{name} REAL" for name in MEASURES)
)
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS monitor AS SELECT lower(hex(randomblob(6))) AS id;
CREATE TABLE IF NOT EXISTS motors (
    serial TEXT PRIMARY KEY, port TEXT, name TEXT, board TEXT, analysis TEXT, has_model INTEGER,
    source TEXT, window_s REAL, time_s REAL);
CREATE TABLE IF NOT EXISTS readings (id INTEGER PRIMARY KEY, {_DECLARED}, json TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS readings_by_time ON readings (serial, time_s);
CREATE TABLE IF NOT EXISTS hourly (
    hour INTEGER NOT NULL, {_DECLARED}, PRIMARY KEY (serial, hour)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS events (
    id INTEGER PRIMARY KEY, serial TEXT NOT NULL, time_s REAL, event TEXT NOT NULL,
    text TEXT NOT NULL, number INTEGER, boot INTEGER, uptime_s INTEGER);
CREATE INDEX IF NOT EXISTS events_by_number ON events (serial, number);
CREATE TABLE IF NOT EXISTS outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT, topic TEXT NOT NULL, payload TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS announced (serial TEXT PRIMARY KEY, state TEXT NOT NULL);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};
COMMIT;
"""
_MARKS = ", ".join("?" * len(_COLUMNS))
_ADD_READING = f"INSERT INTO readings VALUES (NULL, {_MARKS}, ?)"
_ADD_HOUR = (
    f"INSERT INTO hourly VALUES (?, {_MARKS}) ON CONFLICT (serial, hour) DO UPDATE SET "
    + ", ".join(f"{name} = excluded.{name}" for name in _COLUMNS[1:])
    + " WHERE excluded.level >= level"
)


class Queued(NamedTuple):
    id: int
    topic: str
    payload: str


def to_json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False)


def _seconds(stamp: str | None) -> float | None:
    return datetime.fromisoformat(stamp).timestamp() if stamp else None


def _measures(reading: Message) -> list[float | None]:
    amps = [each for each in reading["rms_amps"] if each is not None]
    found = {"current_amps": fmean(amps) if amps else None} | levels(reading["findings"])
    return [found[name] if name in found else reading.get(name) for name in MEASURES]


class Store:
    """One connection, for one thread at a time. Writes belong inside `with store.db:`."""

    def __init__(self, path: Path, max_mb: float = DEFAULT_MAX_MB) -> None:
        self.path, self.max_mb = path, max_mb
        try:
            self.db = sqlite3.connect(path, BUSY_S, check_same_thread=False)
            try:
                self._prepare()
            except BaseException:
                self.db.close()
                raise
        except sqlite3.Error as error:
            raise InputError(
                f"{path} cannot be the monitor's database ({error}): name another with --db"
            ) from error

    def _prepare(self) -> None:
        query = "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, "
        owner, version, tables = self.db.execute(query + "pragma_user_version").fetchone()
        if tables and owner != APPLICATION_ID:
            raise InputError(f"{self.path} is another program's database: name another with --db")
        if tables and version != VERSION:
            raise InputError(
                f"{self.path} has format {version}, and this Sideband knows {VERSION}: "
                "update Sideband, or name another file with --db"
            )
        if not tables:
            self.db.executescript("PRAGMA journal_mode = WAL;" + _SCHEMA)
        self.db.executescript("PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 8000000;")

    def close(self) -> None:
        self.db.close()

    def _value(self, query: str, *values: Any) -> Any:
        row = self.db.execute(query, values).fetchone()
        return row and row[0]

    @property
    def monitor_id(self) -> str:
        return self._value("SELECT id FROM monitor")

    def remembered(self) -> list[Profile]:
        """The motors that were heard lately, the latest first."""
        names = ", ".join(item.name for item in fields(Profile))
        query = f"SELECT {names} FROM motors WHERE time_s > ? ORDER BY time_s DESC"
        return [Profile(*row) for row in self.db.execute(query, [time.time() - REMEMBERED_S])]

    def add_motors(self, profiles: Iterable[Profile]) -> None:
        rows = [(*astuple(profile), time.time()) for profile in profiles]
        self.db.executemany("INSERT OR REPLACE INTO motors VALUES (?,?,?,?,?,?,?,?,?)", rows)

    def add_reading(self, reading: Message, text: str) -> None:
        time_s, state = _seconds(reading["time"]) or 0, reading["state"]
        row = [reading["serial"], time_s, state, int(Status[state.upper()]), reading["source"]]
        row += [reading.get("label"), *_measures(reading)]
        self.db.execute(_ADD_READING, [*row, text])
        self.db.execute(_ADD_HOUR, [int(time_s // 3600), *row])

    def knows(self, event: Message) -> bool:
        """Whether this entry of a board's log is here. A board that was erased counts anew."""
        query = "SELECT 1 FROM events WHERE " + " AND ".join(f"{name} = ?" for name in _LOG_KEY)
        return bool(self._value(query, *map(event.get, _LOG_KEY)))

    def add_event(self, event: Message) -> None:
        row = [event["serial"], _seconds(event["time"])]
        row += map(event.get, ("event", "text", "number", "boot", "uptime_s"))
        added = self.db.execute("INSERT INTO events VALUES (NULL, ?,?,?,?,?,?,?)", row)
        self.db.execute("DELETE FROM events WHERE id <= ? - ?", [added.lastrowid, MAX_EVENTS])

    def prune(self) -> None:
        """Past the size limit the oldest readings make room, a few at a time."""
        used_bytes = self._value(
            "SELECT (page_count - freelist_count) * page_size "
            "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        )
        if used_bytes > self.max_mb * 1e6:
            oldest = "SELECT id FROM readings ORDER BY id LIMIT ?"
            self.db.execute(f"DELETE FROM readings WHERE id IN ({oldest})", [_PRUNED_AT_ONCE])

    def enqueue(self, topic: str, payload: str) -> None:
        self.db.execute("INSERT INTO outbox VALUES (NULL, ?, ?)", [topic, payload])

    def thin_queue(self) -> int:
        """Drop the readings that have waited too long, but no alarm or event. Return how many."""
        return self.db.execute(
            "DELETE FROM outbox WHERE id <= (SELECT max(id) FROM outbox) - ? "
            "AND topic LIKE '%/reading'",
            [int(self.max_mb * QUEUED_PER_MB)],
        ).rowcount

    def queued(self, after: int, limit: int) -> list[Queued]:
        query = "SELECT * FROM outbox WHERE id > ? ORDER BY id LIMIT ?"
        return [Queued(*row) for row in self.db.execute(query, [after, limit])]

    def queue_length(self) -> int:
        return self._value("SELECT count(*) FROM outbox")

    def dequeue(self, ids: Sequence[int]) -> None:
        self.db.executemany("DELETE FROM outbox WHERE id = ?", [[each] for each in ids])

    def announce(self, serial: str, state: str) -> str:
        """Note the level that the broker is told of, and return the one it was told before."""
        before = self._value("SELECT state FROM announced WHERE serial = ?", serial) or "ok"
        if state != before:
            self.db.execute("INSERT OR REPLACE INTO announced VALUES (?, ?)", [serial, state])
        return before

    def events(self, serial: str, limit: int) -> list[dict[str, Any]]:
        """The newest first."""
        query = "SELECT time_s, event, text FROM events WHERE serial = ? ORDER BY id DESC LIMIT ?"
        rows = self.db.execute(query, [serial, limit])
        return [dict(zip(("time_s", "event", "text"), row, strict=True)) for row in rows]

    def trend(self, serial: str, since_s: float, step_s: float) -> dict[str, list[Any]]:
        """For each step that has readings: its start, the worst state, and each measure's mean."""
        table = "hourly" if step_s >= 3600 else "readings"
        means = ", ".join(f"avg({name})" for name in MEASURES)
        rows = self.db.execute(
            f"SELECT CAST(time_s / ?1 AS INTEGER) * ?1 AS start_s, max(level), {means} "
            f"FROM {table} WHERE serial = ?2 AND time_s >= ?3 GROUP BY start_s ORDER BY start_s",
            [step_s, serial, since_s],
        ).fetchall()
        trend = {
            name: [row[at] for row in rows]
            for at, name in enumerate(("time_s", "state", *MEASURES))
        }
        return trend | {"state": [Status(level).name.lower() for level in trend["state"]]}
