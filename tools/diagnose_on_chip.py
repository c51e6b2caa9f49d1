"""Run the diagnosis rules on the emulated Cortex-M4F: their cost, and how far they stray.

python tools/diagnose_on_chip.py [MOTORS]
"""

import ctypes
import sys
from dataclasses import dataclass

import numpy as np

from sideband.analysis import CCode, Outcome, Reason, Setup, Status
from sideband.device.virtual import Rows
from sideband.diagnosis import Record, Rules
from sideband.features.host_build import HostBuild, chip_build, setup_words
from sideband.sampling import BLOCK_FRAMES, CHANNELS, WORKSPACE_BYTES
from sideband.simulator import LABELS, Scenario, plant_scenario, run

CLOCK_HZ = 96e6
_GUARD_BYTES, _DIRT = 4096, 0xFF  # dirt reads as NaN
_DRIVER = CCode(
    generated={
        "rules_driver.c": """\
#include "analysis.h"
#include "analysis_rules.h"

static const record_t *given;

static const record_t *choose(record_t *now) {
    (void)now;
    return given;
}

int finish(const record_t *baseline, float *out) {
    analysis_result_t result;
    given = baseline;
    rules_use_baseline(choose);
    analysis_finish(&result);
    out[0] = result.status, out[1] = result.reason, out[2] = result.supply_hz;
    for (int channel = 0; channel < CHANNELS; channel++)
        out[3 + channel] = result.rms_amps[channel];
    for (uint32_t i = 0; i < result.value_count; i++)
        out[3 + CHANNELS + i] = result.values[i];
    return 3 + CHANNELS + (int)result.value_count;
}

int run(void *workspace, const analysis_setup_t *setup, const uint16_t *frames,
        const record_t *baseline, float *out) {
    analysis_begin(workspace, setup);
    for (uint32_t at = 0; at < analysis_window_frames; at += BLOCK_FRAMES)
        analysis_feed(frames + at * CHANNELS);
    return finish(baseline, out);
}
"""
    }
)


def _outcome(out: np.ndarray, setup: Setup) -> Outcome:
    status, reason, supply_hz, *rms_amps = out[: 3 + setup.channels].tolist()
    values = out[3 + CHANNELS :]
    return Outcome(
        Status(int(status)), Reason(int(reason)), -1, np.nan, supply_hz, tuple(rms_amps), values
    )


def window_of(scenario: Scenario, seconds: float, channels: int = 3) -> tuple[np.ndarray, Setup]:
    counts = scenario.sensor.counts(
        run(scenario, seconds).samples, np.random.default_rng(scenario.seed)
    )
    return counts, Setup(scenario.sensor.calibration, channels, scenario.nameplate)


class OnHost:
    """The firmware's C, built for this computer, in a dirty workspace between guards."""

    def __init__(self, rules: Rules) -> None:
        self._library = HostBuild(rules.c_code() + _DRIVER).library

    def outcome(self, counts: np.ndarray, setup: Setup, baseline: Record | None = None) -> Outcome:
        memory = np.full(WORKSPACE_BYTES + 2 * _GUARD_BYTES, _DIRT, np.uint8)
        out = np.zeros(256, np.float32)
        arrays = memory[_GUARD_BYTES:], setup_words(setup), np.ascontiguousarray(counts, np.uint16)
        then = baseline.to_array().ctypes if baseline else ctypes.c_void_p()
        count = self._library.run(*(array.ctypes for array in arrays), then, out.ctypes)
        if (memory[:_GUARD_BYTES] != _DIRT).any() or (memory[-_GUARD_BYTES:] != _DIRT).any():
            raise AssertionError("the rules wrote outside their workspace")
        return _outcome(out[:count], setup)


@dataclass(frozen=True)
class Cost:
    cpu_share: float
    finish_s: float
    stack_bytes: int
    flash_bytes: int
    ram_bytes: int
    outcome: Outcome
    profile: str


def on_chip(rules: Rules, counts: np.ndarray, setup: Setup) -> Cost:
    bench = chip_build(rules.c_code() + _DRIVER, ["analysis_begin", "analysis_feed", "finish"])
    out = np.zeros(256, np.float32)
    begin = bench.call(
        "analysis_begin", bench.buffer(WORKSPACE_BYTES), bench.buffer(setup_words(setup))
    )
    feed = bench.map("analysis_feed", Rows(counts.reshape(-1, BLOCK_FRAMES * CHANNELS)))
    finish = bench.call("finish", 0, out, returns="int")
    return Cost(
        (begin.cycles + feed.cycles + finish.cycles) / CLOCK_HZ / rules.window_s,
        finish.cycles / CLOCK_HZ,
        max(feed.stack_bytes, finish.stack_bytes),
        bench.flash_bytes,
        bench.ram_bytes,
        _outcome(out[: finish.value], setup),
        f"{feed.table()}\n{finish.table()}",
    )


def main() -> None:
    rules = Rules()
    cost = on_chip(rules, *window_of(plant_scenario(0, "broken_bars"), rules.window_s))
    print(cost.profile)
    print(f"{cost.cpu_share:.2%} of the CPU; {cost.finish_s:.3f} s after the last block")
    print(
        f"{cost.flash_bytes} B of flash, {cost.ram_bytes} B static, {cost.stack_bytes} B of stack"
    )

    built, differences = OnHost(rules), []
    for seed in range(int(sys.argv[1]) if len(sys.argv) > 1 else 50):
        counts, setup = window_of(plant_scenario(seed, LABELS[seed % len(LABELS)]), rules.window_s)
        differences.append(
            rules.compare(built.outcome(counts, setup), rules.reference(counts, setup))
        )
    errors = [difference.feature_error for difference in differences]
    print(
        f"C against NumPy on {len(errors)} simulated motors: "
        f"{sum(d.label_differs for d in differences)} differ in a state; "
        f"error {np.median(errors):.1e} at the median, {max(errors):.1e} at most"
    )


if __name__ == "__main__":
    main()
