"""What all feature sets on spectra share: see firmware/dsp/spectral.c."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import NamedTuple, Self

import numpy as np

from sideband import ctext
from sideband.analysis import CCode, Reason, Setup
from sideband.errors import InputError
from sideband.features import condition
from sideband.features.base import FeatureSet, Measurement
from sideband.features.condition import SUPPLY_SHARE, Condition
from sideband.features.decimator import PASS_SHARE, Decimator
from sideband.features.periodogram import Periodogram
from sideband.nameplate import Nameplate
from sideband.recordings import Recording, resample
from sideband.sampling import BLOCK_FRAMES, RATE_HZ

BLOCK_S = BLOCK_FRAMES / RATE_HZ
MIN_WINDOW_S, MAX_WINDOW_S = 0.2, 60.0
MIN_BAND_HZ, MAX_BAND_HZ = 100.0, RATE_HZ / 2
MIN_RATE_HZ = 500
# Whole blocks at every rate, within CMSIS-DSP's longest transform.
LONGEST_SEGMENT = 4000
# The sensor's 7 mA and the ADC's rounding.
SENSOR_NOISE_AMPS = 0.008
# Outside these, a motor needs other sensors or transformers, and the noise scales with it.
SENSOR_RANGE_AMPS = (0.4, 6.0)


def check_number(name: str, value: object, low: float, high: float) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")


def check_whole(name: str, value: object, low: int, high: int) -> None:
    if type(value) is not int or not low <= value <= high:
        raise InputError(f"{name} must be a whole number from {low} to {high}, not {value!r}")


def check_choice(name: str, value: object, choices: tuple[object, ...]) -> None:
    if type(value) is not type(choices[0]) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def _whole_blocks(seconds: float) -> float:
    return round(math.floor(seconds / BLOCK_S + 1e-3) * BLOCK_S, 2)


def floor_amps(periodogram: Periodogram, rms_amps: float) -> float:
    """The height that the sensor's noise passes in about one bin of ten million."""
    low, high = SENSOR_RANGE_AMPS
    noise_amps = SENSOR_NOISE_AMPS * max(rms_amps, 1e-9) / min(max(rms_amps, low), high)
    spread = 1 + 3 / math.sqrt(periodogram.segments)
    return spread * noise_amps * math.sqrt(periodogram.noise_hz / MAX_BAND_HZ)


class Spectrum(NamedTuple):
    """All of a window that depends only on its length and band."""

    samples: np.ndarray
    condition: Condition
    power: np.ndarray
    line_hz: float  # the strongest
    line_share: float


@dataclass(frozen=True)
class Window:
    """What a feature set works from. Arrays have a row for each channel."""

    samples: np.ndarray  # decimated
    power: np.ndarray  # of `Spectral.fft`
    rms_amps: tuple[float, ...]
    supply_hz: float
    nameplate: Nameplate

    def first(self, channels: int) -> "Window":
        kept = self.samples[:channels], self.power[:channels], self.rms_amps[:channels]
        return Window(*kept, self.supply_hz, self.nameplate)


@dataclass(frozen=True)
class Spectral(FeatureSet):
    """Decimates to the band, takes the spectrum and checks the window. Subclasses do the rest."""

    window_s: float = 2.0
    band_hz: float = 800.0

    def __post_init__(self) -> None:
        check_number("window_s", self.window_s, MIN_WINDOW_S, MAX_WINDOW_S)
        check_number("band_hz", self.band_hz, MIN_BAND_HZ, MAX_BAND_HZ)
        object.__setattr__(self, "window_s", _whole_blocks(self.window_s))
        object.__setattr__(self, "band_hz", float(self.band_hz))

    @abstractmethod
    def rows(self, window: Window) -> tuple[np.ndarray, bool]:
        """The features, and whether a choice among them hung on rounding."""

    @property
    def channels_needed(self) -> int:
        """With fewer, a window has a dead channel."""
        return 1

    def check_channels(self, channels: int) -> None:
        if channels not in (1, 3):
            raise InputError(
                f"the {self.kind} features need one or three phases, not {channels} channels: "
                "choose them with --channels"
            )

    @cached_property
    def decimator(self) -> Decimator:
        return Decimator.for_band(self.band_hz)

    @property
    def length(self) -> int:
        """Decimated samples in a window."""
        return round(self.window_s * self.decimator.rate_hz)

    @cached_property
    def fft(self) -> Periodogram:
        """One transform of the whole window, or else the mean of the longest ones that cover it."""
        rate_hz, block = self.decimator.rate_hz, BLOCK_FRAMES // self.decimator.factor
        length = min(self.length, LONGEST_SEGMENT)
        # A short window is padded, to keep the bins at half a hertz.
        size = 2 ** math.ceil(math.log2(min(max(length, 2 * rate_hz), LONGEST_SEGMENT)))
        rest = self.length - length
        hops = math.ceil(2 * rest / length)
        starts = (0, *(rest * hop // hops // block * block for hop in range(1, hops + 1)))
        return Periodogram(rate_hz, self.band_hz, size, length, starts)

    def fitted_to(self, seconds: float, rate_hz: float, channels: int) -> Self:
        self.check_channels(channels)
        # A rate that was read from a time column may lie a little under its nominal value.
        rate_hz *= 1.005
        if rate_hz < MIN_RATE_HZ or seconds < MIN_WINDOW_S:
            raise InputError(
                f"features need recordings of at least {MIN_WINDOW_S:g} s "
                f"and {MIN_RATE_HZ} samples a second"
            )
        held_hz = MAX_BAND_HZ if rate_hz >= RATE_HZ else PASS_SHARE * rate_hz // 10 * 10
        return replace(
            self, window_s=min(self.window_s, seconds), band_hz=min(self.band_hz, held_hz)
        )

    def measure(self, recording: Recording, nameplate: Nameplate) -> list[Measurement]:
        return next(measure_together([self], recording, nameplate))

    def spectra(self, recording: Recording) -> list[Spectrum]:
        windows = recording.windows(self.window_s)
        if not windows:
            return []
        samples = resample(recording, self.decimator.rate_hz, continued=False).samples
        # Rounding at an odd rate can leave the last window short, where the taper is nil anyway.
        if (missing := len(windows) * self.length - samples.shape[1]) > 0:
            samples = np.pad(samples, ((0, 0), (0, missing)), "edge")
        return [
            self._spectrum(
                samples[:, index * self.length : (index + 1) * self.length],
                Condition.of_recording(window),
            )
            for index, window in enumerate(windows)
        ]

    def _spectrum(self, samples: np.ndarray, found: Condition) -> Spectrum:
        power = self.fft.power(samples)
        return Spectrum(samples, found, power, *self.fft.supply(power))

    def reference(self, counts: np.ndarray, setup: Setup) -> Measurement:
        samples, found = self.decimator.reference(counts, setup), Condition.of_counts(counts, setup)
        return self.measured(self._spectrum(samples, found), setup.nameplate)

    def supply(self, spectrum: Spectrum) -> tuple[Reason, float]:
        """Whether the window is fit to judge, and its supply frequency."""
        reason = spectrum.condition.reason(spectrum.line_share)
        none = spectrum.line_share < SUPPLY_SHARE or reason == Reason.STOPPED
        return reason, math.nan if none else spectrum.line_hz

    def measured(self, spectrum: Spectrum, nameplate: Nameplate) -> Measurement:
        samples, rms_amps = spectrum.samples, spectrum.condition.rms_amps
        if len(samples) < self.channels_needed:
            blank = np.zeros((1, len(self.names)), np.float32)
            return Measurement(blank, Reason.DEAD_CHANNEL, math.nan, rms_amps)
        reason, supply_hz = self.supply(spectrum)
        rows, tied = self.rows(Window(samples, spectrum.power, rms_amps, supply_hz, nameplate))
        return Measurement(rows.astype(np.float32), reason, supply_hz, rms_amps, bool(tied))

    def shared_c_code(self, rows: int, constants: Mapping[str, float]) -> CCode:
        """spectral.c and all below it, and a features_config.h with a subclass's constants."""
        shared = {
            "FEATURES_WINDOW_FRAMES": round(self.window_s * RATE_HZ),
            "FEATURES_ROWS": rows,
            "FEATURES_COUNT": len(self.names),
            "SPECTRAL_LENGTH": self.fft.length,
            "SPECTRAL_SIZE": self.fft.size,
            "SPECTRAL_BINS": self.fft.bins,
            "SPECTRAL_CHANNELS_NEEDED": self.channels_needed,
            "SPECTRAL_NOISE_DENSITY": SENSOR_NOISE_AMPS**2 / MAX_BAND_HZ,
            "SPECTRAL_SENSOR_MIN_AMPS": SENSOR_RANGE_AMPS[0],
            "SPECTRAL_SENSOR_MAX_AMPS": SENSOR_RANGE_AMPS[1],
        }
        defines = ctext.defines(shared), ctext.defines(constants)
        config = ctext.header("features_config.h", type(self).__module__, *defines)
        own = CCode(("dsp/spectral.c",), {"features_config.h": config})
        return own + condition.c_code() + self.decimator.c_code() + self.fft.c_code("spectral_fft")


def measure_together(
    sets: Sequence[FeatureSet], recording: Recording, nameplate: Nameplate
) -> Iterator[list[Measurement]]:
    """What each set measures. Those of one window and band share their spectra."""
    spectra: dict[tuple[float, float], list[Spectrum]] = {}
    for features in sets:
        if not isinstance(features, Spectral):
            yield features.measure(recording, nameplate)
            continue
        features.check_channels(len(recording.samples))
        if (key := (features.window_s, features.band_hz)) not in spectra:
            spectra[key] = features.spectra(recording)
        yield [features.measured(spectrum, nameplate) for spectrum in spectra[key]]
