"""What is known of one motor at this moment."""

import math
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from sideband.diagnosis import FINDINGS

if TYPE_CHECKING:
    from sideband.monitoring.follower import Follower
    from sideband.nameplate import Nameplate
    from sideband.recordings import Recording

Message = dict[str, Any]  # JSON values; `kind` is reading, event, state or notice

STALE = "stale"
_GRACE_S = 10  # covers a capture, and a link that has to ask again


def timestamp(ago_s: float = 0) -> str:
    return datetime.fromtimestamp(time.time() - ago_s, UTC).isoformat(timespec="milliseconds")


def unjudged(reason: str) -> Message:
    """The keys of `diagnose`, for a message that has no diagnosis."""
    findings = {name: {"state": "unknown", "reason": reason} for name in FINDINGS}
    return {"supply_hz": None, "slip": None, "findings": findings}


@dataclass(frozen=True)
class Profile:
    """What a board says of itself. A port that has never answered has no serial number."""

    serial: str
    port: str
    name: str = ""
    board: str = ""
    analysis: str = ""
    has_model: bool = False
    source: str = ""
    window_s: float = 0

    @property
    def title(self) -> str:
        return self.name or self.serial or self.port

    @property
    def stale_after_s(self) -> int:
        return math.ceil(2 * self.window_s + _GRACE_S)


@dataclass(frozen=True, eq=False)
class Capture:
    recording: "Recording"
    nameplate: "Nameplate"
    rpm: float | None  # by the window just before
    time: str


@dataclass(eq=False)
class Motor:
    profile: Profile
    follower: "Follower | None" = None  # while one has the board open
    reading: Message | None = None
    heard_at: float = field(default_factory=time.monotonic)
    trouble: str | None = None  # why it is stale; only a reading ends that
    capture: Capture | None = None
    capture_wanted: bool = False

    def silence(self) -> str | None:
        """Why nothing is known of the motor now. This needs no thread to have noticed."""
        limit_s = self.profile.stale_after_s
        if self.trouble is None and time.monotonic() - self.heard_at > limit_s:
            return f"the board has sent no reading for {limit_s} s"
        return self.trouble

    def message(self, kind: str, **values: Any) -> Message:
        profile = self.profile
        head = {"kind": kind, "time": timestamp(), "serial": profile.serial, "name": profile.title}
        return head | {"source": profile.source} | values

    def present(self) -> Message:
        """The last reading while it is fresh. After that, nothing of it passes for the present."""
        reading, silence = self.reading, self.silence()
        if reading and not silence:
            return reading | {"kind": "state"}
        reason = silence or f"waiting for the first window of {self.profile.window_s:g} s"
        return self.message(
            "state",
            state=STALE if silence else "unknown",
            summary=reason,
            last_state=reading and reading["state"],
            last_time=reading and reading["time"],
            **unjudged(reason),
        )
