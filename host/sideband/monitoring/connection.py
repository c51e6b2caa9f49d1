"""One MQTT 5 connection. With it goes whatever it had not sent."""

import socket
import ssl
import time
from collections.abc import Callable
from typing import Any

from paho.mqtt.client import MQTT_ERR_SUCCESS, Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from sideband.errors import InputError
from sideband.monitoring import topics
from sideband.monitoring.broker import PASSWORD_VARIABLE, USERNAME_VARIABLE, Broker
from sideband.monitoring.motor import unjudged
from sideband.monitoring.store import to_json

KEEPALIVE_S = 20
ANSWER_S = 10.0
PASS_S = 0.1
_UNANSWERED = 200
_IN_FLIGHT = 10  # the least that common brokers allow
_BAD_LOGINS = ("Bad user name or password", "Not authorized", "Banned")

_Refused = Callable[[str, ReasonCode], None]  # is told the first level of the topic


def _without_delay(_client: Client, _data: Any, link: Any) -> None:
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)


def _status(state: str) -> str:
    return to_json({"kind": "status", "state": state} | unjudged("a status holds no diagnosis"))


class Connection:
    """Raises OSError where trying again may help, and InputError where a setting is wrong."""

    def __init__(self, broker: Broker, monitor_id: str, refused: _Refused) -> None:
        self.unanswered: dict[int, tuple[str, int | None]] = {}  # topic, and row of the queue
        self.delivered: list[int] = []
        self._refused = refused
        self._tried: set[str] = set()
        self._answer: ReasonCode | None = None
        self._answered_at = time.monotonic()
        self._broker, self._status = broker, topics.status_topic(monitor_id)
        client = self._client = Client(
            CallbackAPIVersion.VERSION2, f"sideband{monitor_id}", protocol=MQTTv5
        )
        client.on_connect, client.on_publish = self._on_connect, self._on_publish
        client.on_socket_open = _without_delay
        client.max_inflight_messages = _IN_FLIGHT
        client.username_pw_set(broker.username, broker.password)
        client.will_set(self._status, _status("offline"), qos=1, retain=True)
        if broker.tls:
            client.tls_set_context(broker.tls)

    def _on_connect(
        self, _client: Client, _data: Any, _flags: Any, code: ReasonCode, _: Any
    ) -> None:
        self._answer = code

    def _on_publish(self, _client: Client, _data: Any, mid: int, code: ReasonCode, _: Any) -> None:
        self._answered_at = time.monotonic()
        topic, row = self.unanswered.pop(mid)
        if code.is_failure:
            self._refused(topic.partition("/")[0], code)
        elif row is not None:
            self.delivered.append(row)

    def open(self) -> None:
        broker = self._broker
        try:
            self._client.connect(broker.host, broker.port, KEEPALIVE_S)
        except ssl.SSLCertVerificationError as error:
            raise InputError(
                f"{broker} has a certificate that is not trusted ({error.verify_message}): "
                "use the name in it, and give its authority with --mqtt-ca"
            ) from None
        deadline = time.monotonic() + ANSWER_S
        while self._answer is None and time.monotonic() < deadline:
            if self._client.loop(PASS_S) != MQTT_ERR_SUCCESS:
                break
        if self._answer is None:
            raise ConnectionError("no MQTT answer: check the port, and whether it wants TLS")
        if str(self._answer) in _BAD_LOGINS:
            raise InputError(
                f"{broker} refused the login: give a user and a password in the URL, "
                f"or in {USERNAME_VARIABLE} and {PASSWORD_VARIABLE}"
            )
        if self._answer.is_failure:
            raise ConnectionError(f"{self._answer}; it must speak MQTT 5")
        self.set_status("online")

    def set_status(self, state: str) -> None:
        self.publish(self._status, _status(state))

    def publish(self, topic: str, payload: str, row: int | None = None, life_s: int = 0) -> None:
        """What does not come from a row of the queue is retained."""
        properties = Properties(PacketTypes.PUBLISH) if life_s else None
        if properties:
            properties.MessageExpiryInterval = life_s
        # Some brokers hang up as they refuse, and only a message sent alone is sure to hear why.
        alone = (kind := topic.rpartition("/")[2]) not in self._tried
        if alone:
            self._tried.add(kind)
            self.settle()
        if not self.unanswered:
            self._answered_at = time.monotonic()
        sent = self._client.publish(topic, payload, 1, row is None, properties)
        self.unanswered[sent.mid] = topic, row
        if alone:
            self.settle()

    @property
    def room(self) -> int:
        return max(0, _UNANSWERED - len(self.unanswered))

    def settle(self) -> None:
        while self.unanswered:
            self._exchange(PASS_S)

    def converse(self, seconds: float) -> None:
        """Send and receive for so long, or until a backlog has room for more."""
        deadline, backlog = time.monotonic() + seconds, not self.room
        while (left_s := deadline - time.monotonic()) > 0 and (self.unanswered or not backlog):
            self._exchange(left_s)

    def _exchange(self, seconds: float) -> None:
        if self._client.loop(seconds) != MQTT_ERR_SUCCESS:
            raise ConnectionError("the connection was lost")
        if self.unanswered and time.monotonic() - self._answered_at > ANSWER_S:
            raise ConnectionError("it stopped answering")

    def close(self, cleanly: bool) -> None:
        """Unless it is closed cleanly, the broker publishes the last will."""
        if cleanly:
            self._client.disconnect()
        elif link := self._client.socket():
            link.close()
