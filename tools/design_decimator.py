"""Designs the board's anti-alias filters, and writes them to features/decimator_taps.json.

They are a table because SciPy's filter design takes a second to import.
"""

import json

import numpy as np
from scipy.signal import remez

from sideband.features.decimator import FACTORS, PASS_SHARE, TAPS_FILE
from sideband.sampling import MAX_COUNT

REJECTION_DB = 70.0
RIPPLE_DB = 0.05


def meets_specification(taps: np.ndarray, factor: int) -> bool:
    """Whether taps of unit gain are flat over the band, and reject all that would alias into it."""
    gain = np.abs(np.fft.rfft(taps, 20_000))
    edge = round(PASS_SHARE * 20_000 / factor)
    flat = np.abs(20 * np.log10(gain[: edge + 1])).max() <= RIPPLE_DB
    return bool(flat and gain[20_000 // factor - edge :].max() <= 10 ** (-REJECTION_DB / 20))


def equiripple(length: int, factor: int) -> np.ndarray:
    """The best filter of that length, with unit gain."""
    edges = [0, PASS_SHARE / factor, (1 - PASS_SHARE) / factor, 0.5]
    weight = (10 ** (RIPPLE_DB / 20) - 1) * 10 ** (REJECTION_DB / 20)
    return remez(length, edges, [1, 0], weight=[1, weight], fs=1)


def design(factor: int) -> tuple[np.ndarray, int]:
    """The fewest int16 taps that meet the specification, and their gain."""
    if factor == 1:
        return np.array([2**14], np.int16), 2**14
    for length in range(14 * factor, 20 * factor):
        ideal = equiripple(length, factor)
        # As large as int16 taps and a 32-bit sum of 12-bit counts allow.
        gain = int(min(32_767 / ideal.max(), 0.99 * 2**31 / MAX_COUNT / np.abs(ideal).sum()))
        taps = np.rint(ideal * gain).astype(np.int16)
        if meets_specification(taps / gain, factor):
            return taps, gain
    raise AssertionError(f"no filter decimates by {factor}")


def main() -> None:
    rows = []
    for factor in FACTORS:
        taps, gain = design(factor)
        rows.append(f'"{factor}": ' + json.dumps({"gain": gain, "taps": taps.tolist()}))
    TAPS_FILE.write_text("{\n" + ",\n".join(rows) + "\n}\n", "utf-8")


if __name__ == "__main__":
    main()
