"""The picture of `inspect --plot`: a few cycles, the level over the whole file, and a spectrum."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from sideband.errors import InputError
from sideband.recordings.recording import Recording
from sideband.recordings.signals import spectrum, supply_hz
from sideband.recordings.thinning import FLAT_SHARE, Thinned

_CYCLES = 5
_POINTS = 2000


class Picture:
    """Is given a file's blocks in turn, and keeps only what it will draw."""

    def __init__(self, path: Path):
        if path.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise InputError(f"{path}: --plot writes a .png, .svg or .pdf")
        self._path = path
        self._elapsed_s = 0.0
        self._times: list[np.ndarray] = []
        self._levels: list[np.ndarray] = []
        self._shown: tuple[float, Recording] | None = None

    def add(self, block: Recording, start_s: float, after_gap: bool, show: bool) -> None:
        """With `show`, this block is the one drawn in detail if it has a supply line."""
        if self._shown is None or (show and supply_hz(block)):
            self._shown = start_s, block
        if after_gap:  # breaks the line
            self._levels.append(np.full((len(block.samples), 1), np.nan))
            self._times.append(np.array([start_s]))
        length, span = block.samples.shape[1], round(block.rate_hz / 5)
        span = max(1, span if start_s else min(span, length // 4))
        parts = block.samples[:, : length - length % span].reshape(len(block.samples), -1, span)
        self._levels.append(np.sqrt((parts**2).mean(axis=2)))
        self._times.append(start_s + (np.arange(parts.shape[1]) + 0.5) * span / block.rate_hz)
        self._elapsed_s = start_s + block.seconds

    def save(self, rate_hz: float) -> None:
        assert self._shown
        start_s, block = self._shown
        supply = supply_hz(block)
        figure = Figure(figsize=(10, 8), layout="constrained")
        figure.suptitle(
            f"{block.name}: {self._elapsed_s:.4g} s at {rate_hz:.7g} Hz", parse_math=False
        )
        wave, level, lines = figure.subplots(3)
        shown = block.samples[:, : round(_CYCLES * block.rate_hz / supply) if supply else _POINTS]
        curves = wave.plot(
            start_s + np.arange(shown.shape[1]) / block.rate_hz, shown.T, linewidth=1
        )
        legend = figure.legend(curves, block.channel_names, loc="outside right upper")
        level.plot(np.concatenate(self._times), np.concatenate(self._levels, axis=1).T, linewidth=1)
        level.set_ylim(0, 1.1 * level.get_ylim()[1])
        hz, amplitudes = spectrum(block)
        top_hz = FLAT_SHARE * block.rate_hz if isinstance(block, Thinned) else np.inf
        band = hz <= (20 * supply if supply else top_hz)
        floor = max(amplitudes.max(), 1e-30) * 1e-7
        lines.plot(hz[band], 20 * np.log10(amplitudes[:, band].T + floor), linewidth=0.6, alpha=0.8)
        found = f"supply at {supply:.2f} Hz" if supply else "no supply line"
        for axes, title, x_label, y_label in (
            (wave, "Waveform", "Time (s)", block.unit),
            (level, "Level over the whole file", "Time (s)", f"{block.unit} rms"),
            (
                lines,
                f"Spectrum of {block.seconds:.4g} s: {found}",
                "Frequency (Hz)",
                f"dB re 1 {block.unit}",
            ),
        ):
            axes.set_title(title, loc="left")
            axes.set_xlabel(x_label)
            axes.set_ylabel(y_label, parse_math=False)
            axes.margins(x=0)
            axes.grid(alpha=0.3)
        for text in legend.get_texts():
            text.set_parse_math(False)
        figure.savefig(self._path, dpi=110)
