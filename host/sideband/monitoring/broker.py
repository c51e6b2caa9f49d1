"""Where an MQTT broker is, and how to log in. No message made here repeats a credential."""

import os
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit

from sideband.errors import InputError

USERNAME_VARIABLE = "SIDEBAND_MQTT_USERNAME"
PASSWORD_VARIABLE = "SIDEBAND_MQTT_PASSWORD"
_PORTS = {"mqtt": 1883, "mqtts": 8883}
_FORM = "--mqtt takes mqtts://[USER:PASSWORD@]HOST[:PORT], or mqtt:// for a broker with no TLS"


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    tls: ssl.SSLContext | None
    username: str | None = field(repr=False)
    password: str | None = field(repr=False)

    def __str__(self) -> str:
        return f"the broker at {f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"

    @classmethod
    def from_url(
        cls, url: str, ca: str | Path | None = None, certificate: str | Path | None = None
    ) -> Self:
        """`ca` replaces the system's authorities. `certificate` is ours, with its key."""
        scheme, _, rest = url.strip().partition("://")
        scheme = scheme.lower()
        # Split here, since a password as people type it may hold any of / ? # @.
        login, _, place = rest.rpartition("@")
        username, _, password = map(unquote, login.partition(":"))
        try:
            parts = urlsplit("//" + place.rstrip("/"))
            host, port = parts.hostname or "", parts.port
            host.encode("idna")
        except ValueError:
            raise InputError(_FORM) from None
        if scheme not in _PORTS or not host or port == 0 or parts.netloc != place.rstrip("/"):
            raise InputError(_FORM)
        if scheme == "mqtt" and (ca or certificate):
            raise InputError("--mqtt-ca and --mqtt-cert are for TLS: begin the URL with mqtts://")
        username = username or os.environ.get(USERNAME_VARIABLE, "")
        password = password or os.environ.get(PASSWORD_VARIABLE, "")
        if password and not username:
            raise InputError(f"the broker's password needs a user: set {USERNAME_VARIABLE}")
        tls = _tls(ca, certificate) if scheme == "mqtts" else None
        return cls(host, port or _PORTS[scheme], tls, username or None, password or None)


def _tls(ca: str | Path | None, certificate: str | Path | None) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=ca)
    except OSError as error:
        raise InputError(f"{ca} cannot be read as PEM certificates: {error.strerror}") from error
    try:
        if certificate:
            context.load_cert_chain(certificate, password="")
    except OSError as error:
        raise InputError(
            f"{certificate} must hold a PEM certificate and its key, with no passphrase: "
            f"{error.strerror}"
        ) from error
    return context
