"""Mean power spectra of Hann segments, and the lines in them: see firmware/dsp/periodogram.c."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from sideband import ctext
from sideband.analysis import CCode

# A Hann window's noise bandwidth, in cells. A cell is the reciprocal of a segment's duration.
NOISE_CELLS = 1.5
# Beyond this, the leakage of an offset is 100 dB down.
_OFFSET_CELLS = 32
# Covers the errors in a line's frequency and height.
LEAKAGE_MARGIN = 1.1
# The error of a float32 transform, against the strongest line.
ROUNDING = 3e-8

Hz = TypeVar("Hz", float, np.ndarray)


def _hann_response(cells: np.ndarray) -> np.ndarray:
    """What a line leaves this far from its frequency."""
    return np.abs(np.sinc(cells) + (np.sinc(cells - 1) + np.sinc(cells + 1)) / 2)


@dataclass(frozen=True)
class Periodogram:
    """Segments of an even `length` from each of the `starts`, padded to `size`."""

    rate_hz: float
    band_hz: float
    size: int
    length: int
    starts: tuple[int, ...]

    @property
    def segments(self) -> int:
        return len(self.starts)

    @property
    def bin_hz(self) -> float:
        return self.rate_hz / self.size

    @property
    def bins(self) -> int:
        """From 0 Hz to the edge of the band, short of the Nyquist frequency."""
        return min(int(self.band_hz / self.bin_hz) + 1, self.size // 2)

    @property
    def cells_per_bin(self) -> float:
        return self.length / self.size

    @property
    def noise_hz(self) -> float:
        """Power over this bandwidth is a density."""
        return NOISE_CELLS * self.rate_hz / self.length

    @cached_property
    def window(self) -> np.ndarray:
        """Hann, scaled so that the power at a line is its mean square."""
        hann = np.sin(np.pi * (np.arange(self.length) + 0.5) / self.length) ** 2
        return (hann * math.sqrt(2 / self.segments) / hann.sum()).astype(np.float32)

    @cached_property
    def offset_spectrum(self) -> np.ndarray:
        """What an offset leaves in the first bins, against what it leaves at 0 Hz."""
        spectrum = np.fft.rfft(self.window.astype(float), self.size)
        count = min(math.ceil(_OFFSET_CELLS / self.cells_per_bin), self.bins, self.size // 4)
        return (spectrum[:count] / spectrum[0]).astype(np.complex64)

    def power(self, samples: np.ndarray) -> np.ndarray:
        """Samples (channels, n) to power (channels, bins), less each segment's weighted mean."""
        segments = np.zeros((len(samples), self.segments, self.size))
        for segment, start in enumerate(self.starts):
            segments[:, segment, : self.length] = samples[:, start : start + self.length]
        segments[..., : self.length] *= self.window
        spectra = np.fft.rfft(segments)[..., : self.bins]
        spectra[..., : len(self.offset_spectrum)] -= spectra[..., :1] * self.offset_spectrum
        return (spectra.real**2 + spectra.imag**2).sum(axis=1)

    @cached_property
    def _line_shape(self) -> np.ndarray:
        """The largest tilt of a line, then polynomials in tilt² for its shift and its gain.

        The closed forms for a Hann window hold only without padding, so these are fitted.
        """
        shift = np.linspace(0.01, 0.5, 50)
        low, mid, high = (_hann_response((shift - at) * self.cells_per_bin) for at in (-1, 0, 1))
        tilt = (high - low) / (low + 2 * mid + high)
        powers = np.vander((tilt / tilt[-1]) ** 2, 3, increasing=True)
        fits = np.linalg.lstsq(powers, np.stack([shift * tilt[-1] / tilt, 1 / mid], axis=1))[0]
        return np.concatenate([tilt[-1:], *fits.T]).astype(np.float32)

    def lines(self, power: np.ndarray, tops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The frequency and the RMS amplitude of the line at each local maximum of a spectrum."""
        low, mid, high = np.sqrt(power[tops + np.array([[-1], [0], [1]])])
        most, s0, s1, s2, g0, g1, g2 = self._line_shape.tolist()
        tilt = ((high - low) / (low + 2 * mid + high) / most).clip(-1, 1)
        square = tilt * tilt
        place = tops + tilt * (s0 + square * (s1 + square * s2))
        # Rounded as on the board: a steady supply varies by few steps of a float32.
        hz = place.astype(np.float32) * np.float32(self.bin_hz)
        return hz, mid * (g0 + square * (g1 + square * g2))

    def side_lobes(self, away_hz: Hz) -> Hz:
        """The most that a line of amplitude 1 leaves at this distance."""
        beyond = abs(away_hz) * self.length / self.rate_hz - 1.5
        cells = 1.5 + (beyond + abs(beyond)) / 2  # at least 1.5: np.maximum is slow on one number
        return LEAKAGE_MARGIN / math.pi / (cells * (cells * cells - 1))

    def nearest_bin(self, hz: float) -> tuple[int, bool]:
        """And whether float32 rounding could make it the next."""
        place = hz / self.bin_hz + 0.5
        return int(place), abs(place - round(place)) < 3e-7 * place

    def supply(self, power: np.ndarray) -> tuple[float, float]:
        """The strongest line of all channels together: its frequency, and its share of the power.

        A swell of fewer than four cycles a segment is no line.
        """
        total = power.sum(axis=0)
        top, reach = int(total.argmax()), 3 * self.size // self.length
        if top * self.length < 4 * self.size or top == self.bins - 1:
            return math.nan, 0.0
        hz, _ = self.lines(total, np.array([top]))
        return float(hz[0]), float(total[top - reach : top + reach + 1].sum() / total.sum())

    def c_code(self, name: str) -> CCode:
        """A constant periodogram_t of that name, with its tables."""
        half = self.size // 2
        ks = np.arange(half // 2 + 1)
        tables = {
            "order": 2 * _cmsis_order(half)[np.stack([ks, -ks], axis=1)].astype(np.uint16),
            "starts": np.array(self.starts, np.uint32),
            # Halved, which spares the real transform's last stage its own halving.
            "window": self.window[: self.length // 2] / 2,
            "turns": np.exp(-2j * np.pi * ks / self.size).astype(np.complex64).view(np.float32),
            "offset_spectrum": self.offset_spectrum.view(np.float32),
            "line_shape": self._line_shape,
        }
        numbers = ["size", "length", "segments", "bins", "bin_hz", "cells_per_bin", "noise_hz"]
        members = {
            "fft": f"&arm_cfft_sR_f32_len{half}",
            **{key: key for key in tables},
            **{key: ctext.number(getattr(self, key)) for key in numbers},
            "side_lobe": ctext.number(LEAKAGE_MARGIN / math.pi),
            "offset_bins": len(self.offset_spectrum),
        }
        body = "".join(f"    .{key} = {value},\n" for key, value in members.items())
        parts = [
            f'/* Generated by {__name__}. */\n#include "periodogram.h"',
            *(ctext.array(key, table) for key, table in tables.items()),
            f"const periodogram_t {name} = {{\n{body}}};\n",
        ]
        return CCode(("dsp/periodogram.c",), {f"{name}.c": "\n\n".join(parts)})


def _cmsis_order(points: int) -> np.ndarray:
    """Where arm_cfft_f32 leaves each output: it splits by 2 or 4 if need be, and then by 8."""
    eights, twos = divmod(points.bit_length() - 1, 3)
    return np.arange(points).reshape(2**twos, *[8] * eights).T.ravel()
