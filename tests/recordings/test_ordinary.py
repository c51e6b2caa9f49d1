"""Simulated recordings with nothing wrong in them, varied in every way at once from a seed.

The rules that leave out a stray row or set a column aside must not touch these.
"""

import random

import numpy as np
import pytest

from sideband.recordings import read_recording

HEADINGS = ["I{a}", "I_L{n}", "Current {a}", "Phase {a}", "CH{n}", "adc{n}", "{a}"]
UNITS = {"": 1, "A": 1, "mA": 1e-3, "kA": 1e3}
PREAMBLES = [[], [["# Pump 3, run 7"]], [["Operator: J. Müller"], ["Motor", "7.5 kW"], []]]


def signal(pick, noise, times):
    phases = np.arange(pick([1, 2, 3]))[:, None]
    clean = np.sin(2 * np.pi * pick([17, 50, 60, 119]) * times + pick([0, 1, 4]) - 2.094 * phases)
    rows, edge = np.arange(len(times)), pick([1, 3, 30])
    noisy = clean + noise.normal(0, 0.005, clean.shape)
    wave = pick(
        [
            clean,
            noisy,
            noisy - clean,  # stopped
            noisy.clip(-0.8, 0.8),
            (noisy * 50).round() / 50,  # an 8-bit scope
            noisy * (rows >= edge) * (1 + 6 * np.exp(-times / 0.1)),  # inrush
            noisy * np.where(rows[::-1] < edge, pick([0, 2]), 1),  # switched off, or a load step
        ]
    )
    return (wave + pick([0, 0, 2.5])) * pick([0.05, 4.7, 380])


def time_column(pick, times):
    """Its heading, unit and cells; or None."""
    stamps = np.datetime64("2024-03-05T23:59:59.9") + (times * 1e6).round().astype("m8[us]")
    return pick(
        [
            None,
            ("Sample", "", range(len(times))),
            ("Time", "s", [f"{t:.8e}" for t in times - times[100]]),
            ("Time", "ms", [f"{t:.10g}" for t in times * 1e3]),
            ("Timestamp", "", [f"{t:.6f}" for t in times + 1.7e9]),
            ("Timestamp", "", stamps.astype(str)),
        ]
    )


@pytest.mark.parametrize("seed", range(120))
def test_an_ordinary_file_is_read_whole(seed, saved):
    pick = random.Random(seed).choice
    rate_hz = pick([500, 4096, 10_000, 44_100, 100_000])
    times = np.arange(max(pick([200, 900]), rate_hz // 50)) / rate_hz
    form = pick(["%.4f", "%g", "%+.4E", "%.18e", "%10.5f"])
    cells = np.char.mod(form, signal(pick, np.random.default_rng(seed), times))
    heading, unit, clock = pick(HEADINGS), pick(list(UNITS)), time_column(pick, times)
    columns = [(heading.format(a="ABC"[n], n=n + 1), unit, own) for n, own in enumerate(cells)]
    names, units, values = zip(*filter(None, [clock, *columns]), strict=True)
    bracketed = [f"{name} ({u})" if u else name for name, u in zip(names, units, strict=True)]
    head = pick(PREAMBLES) + pick([[bracketed], [names, units] if unit else [bracketed]])
    separator, point = pick([",.", ";,", ";.", "\t.", "\t,"])
    end = pick(["", separator]) + pick(["\n", "\r\n"])
    body = (separator.join(map(str, row)).replace(".", point) for row in zip(*values, strict=True))
    text = "".join(line + end for line in [*map(separator.join, head), *body])
    path = saved(text, encoding=pick(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))

    recording = read_recording(path, None if clock and clock[0] != "Sample" else rate_hz)
    assert (recording.rate_hz, recording.unit) == (pytest.approx(rate_hz, rel=1e-3), "A")
    np.testing.assert_allclose(recording.samples, cells.astype(float) * UNITS[unit], rtol=1e-12)
