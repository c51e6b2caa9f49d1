"""The thread that talks to the broker.

Readings, events and alarms come from the queue in the database, and leave it once the broker has
acknowledged them. States are of the present, so they are never queued.
"""

import sqlite3
import threading
import time
from contextlib import suppress

from paho.mqtt.reasoncodes import ReasonCode

from sideband.errors import InputError
from sideband.monitoring import topics
from sideband.monitoring.broker import Broker
from sideband.monitoring.connection import ANSWER_S, PASS_S, Connection
from sideband.monitoring.fleet import Fleet
from sideband.monitoring.motor import STALE, Profile
from sideband.monitoring.store import Store, to_json

FIRST_RETRY_S, LAST_RETRY_S = 0.25, 10.0


class Publisher(threading.Thread):
    def __init__(self, broker: Broker, fleet: Fleet, store: Store, discovery: bool) -> None:
        super().__init__(daemon=True)
        self.trouble: str | None = None  # None while connected
        self._broker, self._fleet, self._store, self._discovery = broker, fleet, store, discovery
        self._id = store.monitor_id
        self._ending = threading.Event()
        self._refusals: set[str] = set()
        self._connection: Connection | None = None
        self._told: dict[str, tuple[Profile, object]] = {}  # what the broker has of each motor

    def connect(self) -> None:
        """The first try. A wrong login or certificate is an error, and an absent broker is not."""
        try:
            self._connect()
        except OSError as error:
            self._drop(error)

    def stop(self) -> None:
        """Deliver what is queued, if the broker is there, and tell it that the motors are stale."""
        self._ending.set()
        if self.is_alive():
            self.join()
        elif self._connection:
            self._connection.close(cleanly=False)
        if waiting := self._store.queue_length():
            many = "1 message waits" if waiting == 1 else f"{waiting:,} messages wait"
            self._fleet.notice(f"{many} for the broker, in {self._store.path}.")

    def run(self) -> None:
        retry_s, last_try = FIRST_RETRY_S, False
        with self._fleet.guarded():
            while not last_try:
                last_try, began = self._ending.is_set(), time.monotonic()
                try:
                    return self._serve(self._connection or self._connect())
                except (OSError, InputError) as error:
                    self._drop(error)
                lasted = time.monotonic() - began > LAST_RETRY_S
                retry_s = FIRST_RETRY_S if lasted else min(2 * retry_s, LAST_RETRY_S)
                self._ending.wait(retry_s)

    def _connect(self) -> Connection:
        self._connection = Connection(self._broker, self._id, self._refused)
        self._connection.open()
        self._told.clear()
        self.trouble = None
        self._fleet.notice(f"Publishing to {self._broker}.")
        return self._connection

    def _drop(self, error: Exception) -> None:
        if self._connection:
            self._dequeue(self._connection)
            self._connection.close(cleanly=False)
            self._connection = None
        cause = getattr(error, "strerror", None) or error
        trouble = f"{self._broker} is away ({cause})" if isinstance(error, OSError) else str(error)
        if self.trouble is None or (trouble != self.trouble and isinstance(error, InputError)):
            self._fleet.notice(f"Messages are queued: {trouble}.")
        self.trouble = trouble

    def _refused(self, root: str, code: ReasonCode) -> None:
        if root not in self._refusals:
            self._refusals.add(root)
            self._fleet.notice(
                f"Not published: {self._broker} refuses {root}/ ({code}). Check its ACL."
            )

    def _serve(self, connection: Connection) -> None:
        after, give_up_at = 0, None
        while True:
            if self._ending.is_set():
                give_up_at = give_up_at or time.monotonic() + ANSWER_S
            self._tell_states(connection)
            rows = self._store.queued(after, connection.room)
            for row in rows:
                connection.publish(row.topic, row.payload, row.id)
                after = row.id
            if give_up_at and (not connection.unanswered or time.monotonic() > give_up_at):
                break
            connection.converse(PASS_S)
            self._dequeue(connection)
        for motor in self._fleet.motors():
            motor.trouble = "the monitor has stopped"
        self._tell_states(connection)
        connection.set_status("offline")
        connection.settle()
        self._dequeue(connection)
        connection.close(cleanly=True)

    def _dequeue(self, connection: Connection) -> None:
        # While another program locks the database, these stay for the next pass.
        with suppress(sqlite3.OperationalError), self._store.db:
            self._store.dequeue(connection.delivered)
            connection.delivered.clear()

    def _tell_states(self, connection: Connection) -> None:
        for motor in self._fleet.motors():
            profile = motor.profile
            news = profile, motor.silence() or motor.reading
            told = self._told.get(profile.serial)
            if not profile.serial or news == told:
                continue
            if self._discovery and (told is None or told[0] != profile):
                for topic, config in topics.discovery(profile, self._id).items():
                    if topics.DISCOVERY_ROOT not in self._refusals:
                        connection.publish(topic, to_json(config))
            state = motor.present()
            # Should this monitor die, the broker forgets the state when it would have gone stale.
            life_s = max(1, round(profile.stale_after_s - (time.monotonic() - motor.heard_at)))
            topic = topics.motor_topic(profile.serial, "state")
            connection.publish(topic, to_json(state), life_s=life_s * (state["state"] != STALE))
            self._told[profile.serial] = news
