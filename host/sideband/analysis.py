"""What a firmware image does with its samples: the Python side of firmware/dsp/analysis.h.

An image holds one analysis: a trained model, or the diagnosis rules. The firmware around it, the
protocol and `verify` know no more of either than this.
"""

from dataclasses import dataclass, field, fields
from enum import IntEnum
from typing import Any, Protocol

import numpy as np

from sideband import ctext, sampling
from sideband.nameplate import Nameplate
from sideband.sampling import Calibration

LOAD_FLOATS = 42  # what a board keeps of its healthy motor, at each load


class Status(IntEnum):
    """The state of the motor, as the LED shows it."""

    UNKNOWN = 0
    STOPPED = 1
    OK = 2
    WATCH = 3
    ALARM = 4


class Reason(IntEnum):
    """Why a window was not judged."""

    NONE = 0
    STOPPED = 1
    DEAD_CHANNEL = 2
    CLIPPED = 3
    NO_SUPPLY_LINE = 4
    SUPPLY_OUTSIDE_TRAINING = 5
    CURRENT_OUTSIDE_TRAINING = 6
    NOT_FINITE = 7
    NO_MAJORITY = 8
    NO_RATINGS = 9
    NOT_MEASURED = 10
    TOO_SHORT = 16
    STALLED = 17
    UNSTEADY = 18
    NOT_THREE_PHASE = 19
    NOISY = 20
    UNDECIDED = 21  # the finding says why
    LOAD_NOT_LEARNED = 22
    BASELINE_STALE = 23


@dataclass(frozen=True)
class Setup:
    """What an analysis is told before a window. With one channel, it reads the first."""

    calibration: Calibration
    channels: int = 3
    nameplate: Nameplate = field(default_factory=Nameplate)


@dataclass(frozen=True, eq=False)
class Outcome:
    """The result of one window. The analysis alone knows the layout of `values` (float32)."""

    status: Status
    reason: Reason
    label: int  # index into the classes, or -1
    confidence: float  # NaN where there is none
    supply_hz: float  # NaN where there is none
    rms_amps: tuple[float, ...]
    values: np.ndarray
    tied: bool = False  # host only: a choice, such as the order of two peaks, hung on rounding


@dataclass(frozen=True)
class Difference:
    """How far a board's outcome lies from the host's."""

    label_differs: bool  # or a state, or the reason
    feature_error: float  # as `relative_error` measures it
    probability_error: float = 0.0
    tied: bool = False  # a tie within rounding went the other way: scores follow the board's


FEATURE_TOLERANCE = 1e-3  # a gain that is 2 % off moves a level by 0.17 dB
PROBABILITY_TOLERANCE = 1e-4


def relative_error(found: np.ndarray, expected: np.ndarray) -> float:
    """The largest error: relative for values above 1, absolute below. NaN agrees with NaN alone."""
    found, expected = np.asarray(found, float), np.asarray(expected, float)
    if found.shape != expected.shape:
        return np.inf
    differs = (found != expected) & ~(np.isnan(found) & np.isnan(expected))
    with np.errstate(invalid="ignore"):
        errors = np.abs(found - expected)[differs] / np.maximum(1, np.abs(expected[differs]))
    return float(np.nan_to_num(errors, nan=np.inf, posinf=np.inf).max(initial=0))


@dataclass(frozen=True)
class CCode:
    """C that goes into an image."""

    sources: tuple[str, ...] = ()  # below firmware/, such as "dsp/peaks.c"
    generated: dict[str, str] = field(default_factory=dict)  # file name -> text, .h or .c

    def __add__(self, other: "CCode") -> "CCode":
        sources = tuple(dict.fromkeys(self.sources + other.sources))
        return CCode(sources, self.generated | other.generated)


class Analysis(Protocol):
    @property
    def name(self) -> str:
        """Any text; the board reports it."""

    @property
    def about(self) -> dict[str, Any]:
        """JSON that the board keeps and reports, so that any host can put its readings in words."""

    @property
    def digest(self) -> bytes:
        """SHA-256 of all that decides its outcomes; the board reports the first 16 bytes."""

    @property
    def window_s(self) -> float:
        """A whole number of blocks."""

    def c_code(self) -> CCode:
        """An implementation of analysis.h."""

    def reference(self, counts: np.ndarray, setup: Setup) -> Outcome:
        """What the board must answer for one window of counts, of shape (frames, 3)."""

    def compare(self, board: Outcome, host: Outcome) -> Difference:
        """Hold a board's outcome against the reference."""


_STRUCTS = """\
typedef struct {{
    float amps_per_count[CHANNELS];
    float zero_counts[CHANNELS];
    uint32_t channels;
    struct {{
        float {nameplate}; /* 0 where not known */
    }} nameplate;
}} analysis_setup_t;

typedef struct {{
    uint8_t status;
    uint8_t reason;
    int16_t label;
    float confidence;
    float supply_hz;
    float rms_amps[CHANNELS];
    uint32_t value_count;
    const float *values;
}} analysis_result_t;"""


def c_types() -> CCode:
    """analysis_types.h: the constants, enumerations and structures that every image shares."""
    constants = [
        "RATE_HZ",
        "CHANNELS",
        "MAX_COUNT",
        "CAPTURE_FRAMES",
        "BLOCK_FRAMES",
        "WORKSPACE_BYTES",
    ]
    text = ctext.header(
        "analysis_types.h",
        __name__,
        ctext.defines({name: getattr(sampling, name) for name in constants}),
        ctext.defines({"LOAD_FLOATS": LOAD_FLOATS}),
        ctext.enum("STATUS", Status),
        ctext.enum("REASON", Reason),
        _STRUCTS.format(nameplate=", ".join(item.name for item in fields(Nameplate))),
    )
    return CCode(generated={"analysis_types.h": text})
