"""The messages between host and board: the one definition, from which protocol.h is generated.

The host asks and the board answers. Any request may be sent again with no harm.
"""

from dataclasses import fields
from enum import IntEnum
from typing import Annotated

from sideband.analysis import Reason, Status
from sideband.device.wire import F32, I16, U8, U32, Bool, Message, message
from sideband.nameplate import Nameplate
from sideband.sampling import BLOCK_FRAMES, CHANNELS

VERSION = 1
BAUD = 921_600
REPLY_BIT = 0x80
MAX_BURST_BLOCKS = 14
MAX_WAIT_MS = 1000
HOST_TIMEOUT_MS = 8000  # of silence, after which a board goes back to watching its motor
MIN_AMPS_PER_COUNT = 1e-12
MAX_AMPS_PER_COUNT = 1e6
MAX_NAMEPLATE_VALUE = 1e6
NAME_BYTES = 64
MAX_LOADS = 12  # of a baseline
LEARN_WINDOWS = 3  # steady ones in a row, for each load
LEARN_PATIENCE_WINDOWS = 10  # in which they must come
RELAY_PAUSE_MS = 10_000  # the relay bears this, so that a capture does not trip a plant
MAX_LEARN_S = 7 * 24 * 3600
PACKED_BLOCK_BYTES = BLOCK_FRAMES * CHANNELS * 3 // 2

PerChannel = Annotated[tuple[float, ...], f"{CHANNELS}f"]
PackedBlock = Annotated[bytes, f"{PACKED_BLOCK_BYTES}s"]


class Mode(IntEnum):
    WATCH = 0
    CAPTURE = 1
    STREAM = 2
    REPLAY = 3


class Refusal(IntEnum):
    VERSION = 0
    BAD_REQUEST = 1
    BAD_VALUE = 2
    NO_CRYSTAL = 3
    GAP = 4
    NO_REPLAY = 5
    FLASH_FAILED = 6
    HAS_MODEL = 7


class Restart(IntEnum):
    POWER_ON = 0
    RESET_PIN = 1
    REQUESTED = 2
    BOOTLOADER = 3
    BROWN_OUT = 4
    WATCHDOG = 5
    FAULT = 6
    STACK_OVERFLOW = 7
    CRYSTAL_LOST = 8
    UPLOAD = 9


class StoreState(IntEnum):
    OK = 0
    OTHER_FORMAT = 1  # left by other firmware, and kept until new settings are saved
    FAILED = 2


class EventKind(IntEnum):
    RESTART = 0  # `code` is a Restart
    LEVEL = 1
    SETTINGS_CHANGED = 2
    ALARM_CLEARED = 3
    LEARNING_BEGAN = 4  # `code` is 1 if it was forced
    LEARNING_ENDED = 5  # `code` is a Learning
    LOAD_LEARNED = 6  # `code` is the load's number, from 1
    BASELINE_FORGOTTEN = 7
    BASELINE_STALE = 8


class BaselineState(IntEnum):
    NONE = 0
    LEARNED = 1
    STALE = 2  # learned with another Setup
    OTHER_VERSION = 3  # in a layout that this firmware does not read


class Learning(IntEnum):
    """Under way, or how it last ended."""

    IDLE = 0
    UNDER_WAY = 1
    DONE = 2
    FLAGGED = 3
    NOT_STEADY = 4
    FULL = 5
    FLASH_FAILED = 6
    CALLED_OFF = 7
    HAS_MODEL = 8


@message()
class Setup(Message):
    """The fields of analysis_setup_t."""

    amps_per_count: PerChannel
    zero_counts: PerChannel
    channels: U32
    nameplate: Annotated[tuple[float, ...], f"{len(fields(Nameplate))}f"]  # 0 where not known


@message()
class Event(Message):
    """An entry of the log. It is stored as it is sent."""

    number: U32  # from 1, over the board's life
    boot: U32
    uptime_s: U32
    kind: Annotated[EventKind, "B"]
    code: U8 = 0
    level: Annotated[Status, "H"] = Status.OK  # of the alarm: OK, WATCH or ALARM
    label: Annotated[int, "i"] = -1  # of the window that last moved the level
    address: U32 = 0  # of a fault


@message(0x80)
class Refused(Message):
    why: Annotated[Refusal, "B"]


@message(0x81)
class Done(Message):
    pass


@message(0x82)
class Page(Message):
    """Part of the `paged_bytes` that follow a reply."""

    window: U32  # of the Reading, or else 0
    offset: U32
    data: Annotated[bytes, "896*"]


@message(0x83)
class Identity(Message):
    """Its pages are JSON."""

    unique_id: Annotated[bytes, "12s"]
    window_frames: U32
    paged_bytes: U32


@message(0x84)
class Health(Message):
    mode: Annotated[Mode, "B"]
    state: Annotated[Status, "B"]  # what the LED shows
    relay: Bool
    crystal: Bool
    restart: Annotated[Restart, "H"]
    store: Annotated[StoreState, "H"]
    boot: U32
    fault_address: U32
    uptime_s: U32
    windows: U32
    overruns: U32
    bad_frames: U32
    stack_untouched_bytes: U32
    rail_volts: F32


@message(0x85)
class Settings(Message):
    """They are stored as they are sent."""

    setup: Setup
    name: Annotated[bytes, f"{NAME_BYTES}s"]  # UTF-8, filled with zeros


@message(0x86)
class Events(Message):
    packed: Annotated[bytes, f"{32 * Event.size()}*"]


@message(0x87)
class Reading(Message):
    """Its pages are the outcome's values, as float32."""

    window: U32  # from 1 at each restart; 0 for a replay
    boot: U32
    uptime_s: U32
    status: Annotated[Status, "B"]
    reason: Annotated[Reason, "B"]
    label: I16
    confidence: F32
    supply_hz: F32
    rms_amps: PerChannel  # NaN for a channel that is not in use
    state: Annotated[Status, "I"]  # after persistence and hysteresis
    cycles: U32
    latency_cycles: U32
    overruns: U32
    paged_bytes: U32


@message(0x88)
class Block(Message):
    number: U32
    packed: PackedBlock


@message(0x89)
class Progress(Message):
    next_block: U32


@message(0x8A)
class Baseline(Message):
    """Its pages are the loads, as float32."""

    window: U32  # the last to end, so that pages from before and after a change do not mix
    state: Annotated[BaselineState, "B"]
    learning: Annotated[Learning, "B"]
    gathered: U8  # steady windows in a row
    reason: Annotated[Reason, "B"]  # why the last window did not add to them
    places_learned: U32  # a bit for each load that this learning has saved
    windows_left: U32
    load_layout: U32
    paged_bytes: U32


@message(0x01)
class Identify(Message):
    pass


@message(0x02)
class GetHealth(Message):
    pass


@message(0x03)
class GetSettings(Message):
    pass


@message(0x04)
class SetSettings(Message):
    settings: Settings


@message(0x05)
class GetEvents(Message):
    after: U32


@message(0x06)
class ClearAlarm(Message):
    pass


@message(0x07)
class Reboot(Message):
    """The same in every version, so that any board can be given new firmware."""

    into_bootloader: Bool


@message(0x08)
class Start(Message):
    mode: Annotated[Mode, "B"]


@message(0x09)
class GetReading(Message):
    """The latest live Reading unless it is window `after`; Done if none comes in time."""

    after: U32
    wait_ms: U32


@message(0x0A)
class GetBlocks(Message):
    """Acknowledges every block before `first`."""

    first: U32
    count: U32


@message(0x0B)
class BeginReplay(Message):
    setup: Setup


@message(0x0C)
class PutBlock(Message):
    """The only request with no reply."""

    number: U32
    packed: PackedBlock


@message(0x0D)
class RunReplay(Message):
    pass


@message(0x0E)
class GetBaseline(Message):
    pass


@message(0x0F)
class Learn(Message):
    seconds: U32  # 0 for the present load alone
    force: Annotated[bool, "I"]


@message(0x10)
class StopLearning(Message):
    pass


@message(0x11)
class ForgetBaseline(Message):
    pass
