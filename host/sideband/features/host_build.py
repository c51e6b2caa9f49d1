"""Runs the firmware's signal code off the board, to hold it against its reference."""

import ctypes
import tempfile
from collections.abc import Sequence
from dataclasses import astuple
from functools import cache
from pathlib import Path

import numpy as np

from sideband import toolchain
from sideband.analysis import CCode, Reason, Setup, c_types
from sideband.device.sources import cmsis_sources
from sideband.device.virtual import Bench
from sideband.features.base import Measurement
from sideband.sampling import CHANNELS, WORKSPACE_BYTES

_GUARD_BYTES, _DIRT = 4096, 0xFF  # dirt reads as NaN

# One window through a feature set. It returns the number of values.
DRIVER = CCode(
    generated={
        "driver.c": """\
#include "feature_set.h"

int run_features(void *workspace, const analysis_setup_t *setup, const uint16_t *frames,
                 float *out) {
    features_result_t result;
    features_begin(workspace, setup);
    for (int at = 0; at < FEATURES_WINDOW_FRAMES; at += BLOCK_FRAMES)
        features_feed(frames + at * CHANNELS);
    features_finish(&result);
    *out++ = result.reason;
    *out++ = result.rows;
    *out++ = result.supply_hz;
    for (int channel = 0; channel < CHANNELS; channel++)
        *out++ = result.rms_amps[channel];
    int count = result.rows * FEATURES_COUNT;
    for (int i = 0; i < FEATURES_SPARE_FLOATS; i++)
        result.values[count + i] = 0.0f;
    for (int i = 0; i < count; i++)
        out[i] = result.values[i];
    return count;
}
"""
    }
)


def setup_words(setup: Setup) -> np.ndarray:
    """An analysis_setup_t."""
    calibration, plate = setup.calibration, (value or 0 for value in astuple(setup.nameplate))
    words = np.array([*calibration.amps_per_count, *calibration.zero_counts, 0, *plate], np.float32)
    words.view(np.uint32)[2 * CHANNELS] = setup.channels
    return words


def driver_result(out: np.ndarray, count: int, setup: Setup) -> Measurement:
    """What run_features wrote."""
    reason, rows, supply_hz, *rms_amps = out[: 3 + CHANNELS].tolist()
    values = out[3 + CHANNELS :][:count].reshape(int(rows), -1)
    return Measurement(values, Reason(int(reason)), supply_hz, tuple(rms_amps[: setup.channels]))


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    # Windows cannot delete a library that is loaded.
    return tempfile.TemporaryDirectory(prefix="sideband-", ignore_cleanup_errors=True)


@cache
def _cmsis_object(source: Path) -> Path:
    target = Path(_scratch().name, f"{source.stem}.o")
    flags = [*toolchain.COMMON_FLAGS, *toolchain.CMSIS_FLAGS, "-g0", "-fPIC"]
    toolchain.zig_cc([*flags, "-c", source, "-o", target])
    return target


def chip_build(code: CCode, entries: Sequence[str], *flags: str) -> Bench:
    """C code on the emulated Cortex-M4F, built as the firmware builds it."""
    code += c_types()
    sources = [*(toolchain.FIRMWARE / name for name in code.sources), *cmsis_sources(code)]
    options = [*toolchain.CMSIS_FLAGS, f"-I{toolchain.FIRMWARE / 'dsp'}", "-g0", *flags]
    return Bench(entries, sources, code.generated, flags=options)


class HostBuild:
    """C code as a shared library on this computer, with the CMSIS-DSP files that it needs."""

    def __init__(self, code: CCode) -> None:
        code += c_types()
        if "features_config.h" in code.generated:
            code += DRIVER
        folder = Path(tempfile.mkdtemp(dir=_scratch().name))
        for name, text in code.generated.items():
            (folder / name).write_text(text, encoding="utf-8")
        toolchain.zig_cc(
            [
                *(*toolchain.COMMON_FLAGS, *toolchain.WARNING_FLAGS, *toolchain.CMSIS_FLAGS),
                *(f"-I{folder}", f"-I{toolchain.FIRMWARE / 'dsp'}", "-g0", "-fPIC", "-shared"),
                *(toolchain.FIRMWARE / name for name in code.sources),
                *folder.glob("*.c"),
                *map(_cmsis_object, cmsis_sources(code)),
                *("-o", folder / "code.so"),
            ]
        )
        self.library = ctypes.CDLL(str(folder / "code.so"))

    def features(self, counts: np.ndarray, setup: Setup) -> Measurement:
        """One window through a feature set, in a dirty workspace between guards."""
        memory = np.full(WORKSPACE_BYTES + 2 * _GUARD_BYTES, _DIRT, np.uint8)
        out = np.zeros(WORKSPACE_BYTES // 4, np.float32)
        frames = np.ascontiguousarray(counts, np.uint16)
        arrays = memory[_GUARD_BYTES:], setup_words(setup), frames, out
        count = self.library.run_features(*(array.ctypes for array in arrays))
        if (memory[:_GUARD_BYTES] != _DIRT).any() or (memory[-_GUARD_BYTES:] != _DIRT).any():
            raise AssertionError("the feature set wrote outside its workspace")
        return driver_result(out, count, setup)
