"""The measures as the board takes them: their C, and their reference on counts."""

import math

import numpy as np

from sideband import ctext, sampling
from sideband.analysis import CCode, Setup
from sideband.diagnosis import constants as k
from sideband.diagnosis.demodulation import BASEBAND_FILTER
from sideband.diagnosis.measures import Measured, measure_window
from sideband.diagnosis.record import FIELDS, RECORD_FLOATS, SlipSource
from sideband.errors import InputError
from sideband.features import condition
from sideband.features.decimator import Decimator

MIN_WINDOW_S, MAX_WINDOW_S = 0.5, 30.0
_DECIMATOR = Decimator(sampling.RATE_HZ // k.NARROW_HZ)
_KERNELS = "math spectra demodulation sidebands sequences speed rotor mechanics"


def whole_window_s(window_s: float) -> float:
    """Rounded down to whole blocks."""
    if not isinstance(window_s, int | float) or not MIN_WINDOW_S <= window_s <= MAX_WINDOW_S:
        raise InputError(
            f"window_s must be a number from {MIN_WINDOW_S:g} to {MAX_WINDOW_S:g}, not {window_s!r}"
        )
    blocks_per_s = sampling.RATE_HZ / sampling.BLOCK_FRAMES
    return math.floor(window_s * blocks_per_s + 1e-3) / blocks_per_s


def measure_counts(counts: np.ndarray, setup: Setup) -> Measured:
    """What the board must find in one window of counts (frames, 3)."""
    return measure_window(
        _DECIMATOR.reference(counts, setup).astype(float),
        counts[:, 0].astype(float),  # only ratios are taken from the wide spectrum
        sampling.RATE_HZ,
        condition.Condition.of_counts(counts, setup),
        setup.nameplate,
    )


def measures_code() -> CCode:
    constants = {name: value for name, value in vars(k).items() if name.isupper()}
    constants["MAX_WINDOW_SAMPLES"] = round(MAX_WINDOW_S * k.NARROW_HZ)
    constants["RECORD_FIELDS"] = RECORD_FLOATS
    names = (*FIELDS, "race_ceilings_db[2 * RACE_ZONES]")
    members = "".join(f"        float {name};\n" for name in names)
    record = (
        "/* The fields are described in sideband/diagnosis/record.py. */\n"
        f"typedef union {{\n    struct {{\n{members}    }};\n    float values[RECORD_FIELDS];\n"
        "} record_t;"
    )
    config = ctext.header(
        "measures_config.h",
        __name__,
        ctext.defines(constants),
        ctext.enum("SLIP", SlipSource),
        record,
    )
    taps = ctext.array("baseband_filter", BASEBAND_FILTER[: k.BASEBAND_TAPS // 2 + 1])
    generated = {
        "measures_config.h": config,
        "measures_filter.h": ctext.header("measures_filter.h", __name__, taps),
    }
    own = CCode(
        ("dsp/measures.c", *(f"dsp/measures_{part}.c" for part in _KERNELS.split())), generated
    )
    return own + _DECIMATOR.c_code() + condition.c_code()
