"""Puts a fleet's news into the database, and into the queue for the broker in the same step."""

import sqlite3

from sideband.errors import InputError
from sideband.monitoring.fleet import Fleet
from sideband.monitoring.motor import Message, unjudged
from sideband.monitoring.store import Store, to_json
from sideband.monitoring.topics import motor_topic

MAX_HELD = 20_000
_LEVELS = ("ok", "watch", "alarm")  # a stop or an unjudged window neither raises nor clears


class Recorder:
    """While the database is locked or its disk is full, it holds the news and tries again."""

    def __init__(self, fleet: Fleet, store: Store, publishing: bool) -> None:
        self._fleet, self._store, self._publishing = fleet, store, publishing
        self._held: list[Message] = []
        self._error: sqlite3.Error | None = None
        self._overflowing = False

    def record(self, news: list[Message]) -> list[Message]:
        """Return the news, less the entries of a board's log that were stored before."""
        news = list(filter(self._is_new, news))
        self._held += [each for each in news if each.get("serial")]
        try:
            if self._held:
                with self._store.db:
                    self._write()
                self._held.clear()
            self._error = None
        except sqlite3.Error as error:
            if self._error is None:
                self._fleet.notice(f"{self._store.path}: {error}. Readings are held in memory.")
            self._error = error
            if len(self._held) > MAX_HELD:
                self.check()
        return news

    def _is_new(self, message: Message) -> bool:
        return "number" not in message or not self._store.knows(message)

    def check(self) -> None:
        if self._held:
            raise InputError(
                f"{len(self._held):,} readings and events could not be stored in "
                f"{self._store.path} ({self._error}): free it, or name another with --db"
            )

    def _write(self) -> None:
        store = self._store
        heard = {each["serial"] for each in self._held if each["kind"] == "reading"}
        store.add_motors(
            each.profile for each in self._fleet.motors() if each.profile.serial in heard
        )
        for message in filter(self._is_new, self._held):
            if message["kind"] == "reading":
                store.add_reading(message, text := to_json(message))
            else:
                store.add_event(message)
                text = to_json(message | unjudged("an event holds no diagnosis"))
            if self._publishing:
                self._enqueue(message, text)
        store.prune()
        overflowing = self._publishing and store.thin_queue() > 0
        if overflowing and not self._overflowing:
            self._fleet.notice("The broker's queue is full: its oldest readings are dropped.")
            self._overflowing = True

    def _enqueue(self, message: Message, text: str) -> None:
        serial, state = message["serial"], message.get("state")
        self._store.enqueue(motor_topic(serial, message["kind"]), text)
        if state in _LEVELS and (before := self._store.announce(serial, state)) != state:
            alarm = message | {"kind": "alarm", "previous_state": before}
            self._store.enqueue(motor_topic(serial, "alarm"), to_json(alarm))
