"""An analysis for testing the firmware around it: it shows exactly which samples it was fed."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from sideband import ctext
from sideband.analysis import CCode, Difference, Outcome, Reason, Setup, Status, relative_error
from sideband.sampling import RATE_HZ

# The last sample of a window, on the first channel, picks what happens. Any other gives OK.
CUES = {
    "UNKNOWN": 1,
    "STOPPED": 2,
    "WATCH": 4,
    "ALARM": 5,
    "DEAD_CHANNEL": 6,
    "FAULT": 8,
    "OVERFLOW": 9,
}

_SOURCE = """
#include "analysis.h"

const uint32_t analysis_window_frames = FRAMES;
static float *values;
static const analysis_setup_t *setup;
static uint32_t hash, seen, last;

void analysis_begin(void *workspace, const analysis_setup_t *given) {
    values = workspace;
    setup = given;
    hash = seen = 0;
    for (uint32_t at = 0; at < WORKSPACE_BYTES / sizeof(float); at += 64) {
        values[at] = -1.0f; /* whoever still reads the last window's values is found out */
    }
}

void analysis_feed(const uint16_t *frames) {
    if (!seen++) {
        values[0] = frames[0];
    }
    for (int at = 0; at < BLOCK_FRAMES * CHANNELS; at++) {
        hash = 31 * hash + frames[at];
    }
    last = frames[(BLOCK_FRAMES - 1) * CHANNELS];
}

__attribute__((noinline)) static void use_stack(uint32_t times) {
    uint8_t room[STACK_BYTES];
    room[0] = 0;
    __asm__ volatile("" ::"r"(room) : "memory"); /* or the compiler would shrink it */
    if (times > 1) {
        use_stack(times - 1);
    }
    __asm__ volatile("" ::"r"(room) : "memory");
}

void analysis_finish(analysis_result_t *result) {
    for (uint32_t turn = BUSY_TURNS; turn; turn--) {
        __asm__ volatile("" ::"r"(hash / turn)); /* many cycles for little emulation */
    }
    if (last == CUE_FAULT) {
        __builtin_trap();
    }
    use_stack(last == CUE_OVERFLOW ? 100000 : 1);
    values[1] = (float)last;
    values[2] = (float)(hash >> 16);
    values[3] = (float)(hash & 0xFFFF);
    for (uint32_t at = 4; at < VALUES; at++) {
        values[at] = values[3] + (float)at;
    }
    bool dead = last == CUE_DEAD_CHANNEL;
    *result = (analysis_result_t){
        .status = dead ? STATUS_UNKNOWN : last - 1 <= STATUS_ALARM ? last - 1 : STATUS_OK,
        .reason = dead ? REASON_DEAD_CHANNEL : REASON_NONE,
        .label = (int16_t)setup->channels,
        .confidence = setup->nameplate.rated_rpm,
        .supply_hz = 50.0f,
        .rms_amps = {setup->amps_per_count[0], setup->amps_per_count[1], setup->zero_counts[2]},
        .value_count = VALUES,
        .values = values,
    };
}
"""


@dataclass(frozen=True)
class Probe:
    """Its values start with the first and last sample of channel A and a hash of the window."""

    window_s: float = 2.0
    value_count: int = 8
    stack_bytes: int = 3072
    busy_turns: int = 0  # of a loop of about ten cycles, at the end of each window
    name: str = "probe"

    @property
    def about(self) -> dict[str, Any]:
        return {"kind": "probe"}

    @property
    def digest(self) -> bytes:
        return hashlib.sha256(repr(self).encode()).digest()

    def c_code(self) -> CCode:
        values = {
            "FRAMES": round(self.window_s * RATE_HZ),
            "VALUES": self.value_count,
            "STACK_BYTES": self.stack_bytes,
            "BUSY_TURNS": self.busy_turns,
        } | {f"CUE_{name}": cue for name, cue in CUES.items()}
        text = f"#include <stdbool.h>\n{ctext.defines(values)}{_SOURCE}"
        return CCode(generated={"probe.c": text})

    def reference(self, counts: np.ndarray, setup: Setup) -> Outcome:
        powers = np.full(counts.size, 31, np.uint64)
        powers[0] = 1
        total = int((powers.cumprod()[::-1] * counts.ravel().astype(np.uint64)).sum()) % 2**32
        last = int(counts[-1, 0])
        values = (total & 0xFFFF) + np.arange(self.value_count, dtype=np.float32)
        values[:4] = counts[0, 0], last, total >> 16, total & 0xFFFF
        dead = last == CUES["DEAD_CHANNEL"]
        gains, zeros = setup.calibration.amps_per_count, setup.calibration.zero_counts
        return Outcome(
            Status.UNKNOWN if dead else Status(last - 1) if 1 <= last <= 5 else Status.OK,
            Reason.DEAD_CHANNEL if dead else Reason.NONE,
            setup.channels,
            float(np.float32(setup.nameplate.rated_rpm or 0)),
            50.0,
            tuple(np.array([gains[0], gains[1], zeros[2]][: setup.channels], np.float32).tolist()),
            values,
        )

    def compare(self, board: Outcome, host: Outcome) -> Difference:
        differs = (board.status, board.reason) != (host.status, host.reason)
        return Difference(differs, relative_error(board.values, host.values))
