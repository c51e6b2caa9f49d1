"""One file, understood: its table, the channels chosen, their unit and their rate."""

import math
import re
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from sideband.errors import InputError
from sideband.recordings.clock import Clock, settle_rate
from sideband.recordings.columns import Channels, choose
from sideband.recordings.formats import format_of, open_table
from sideband.recordings.limits import check_values
from sideband.recordings.quantities import parse_unit
from sideband.recordings.recording import Recording
from sideband.recordings.stalls import check_repeats
from sideband.recordings.table import Column, log

Scale = float | str | Sequence[float] | None

_MAX_NOTES = 10
_RUNS_AHEAD = 6
_MAX_MAGNITUDE = 1e15  # scopes write 9.9e37 for a sample beyond their screen


class Reader:
    """`rate_hz` and `rate_origin` are known once the first samples have been read."""

    rate_hz: float
    rate_origin: str

    def __init__(
        self,
        path: Path,
        rate_hz: float | None = None,
        channels: Channels = None,
        scale: Scale = None,
        variable: str | None = None,
    ):
        self.path, self._given_hz = path, rate_hz
        self.notes: list[str] = []
        with self._naming_the_file():
            if rate_hz is not None and not 0 < rate_hz < math.inf:
                raise InputError(f"--rate must be above zero, not {rate_hz}")
            self.table = open_table(path, variable)
            self.choice = choose(self.table, channels, scale is not None)
            self.unit, self._gains = _units(self.choice.channels, scale, self.table.ours)
        self.channel_names = tuple(map(str, self.choice.channels))
        for remark in self.table.remarks:
            self._note(remark)

    def whole(self) -> Recording:
        with self._naming_the_file():
            check_values(self.table.length * len(self.channel_names))
        runs, values = [], 0
        for run in self._runs():
            runs.append(run)
            values += run.size
            with self._naming_the_file():
                check_values(values)
        return self._recording(runs[0] if len(runs) == 1 else np.concatenate(runs, axis=1))

    def blocks(self, seconds: float) -> Iterator[Recording]:
        if not 0 < seconds < math.inf:
            raise InputError(f"a block must last longer than {seconds} s")
        waiting: list[np.ndarray] = []
        count = 0
        for run in _ahead(self._runs()):
            length = max(1, round(seconds * self.rate_hz))
            while count + run.shape[1] >= length:
                waiting.append(run[:, : length - count])
                yield self._recording(np.concatenate(waiting, axis=1))
                run, waiting, count = run[:, length - count :], [], 0
            waiting.append(run)
            count += run.shape[1]
        if count:
            yield self._recording(np.concatenate(waiting, axis=1))

    def _recording(self, samples: np.ndarray) -> Recording:
        recording = Recording(samples, self.rate_hz, self.channel_names, self.unit)
        return replace(recording, source=self.table.source, name=self.path.name)

    def _runs(self) -> Generator[np.ndarray, None, None]:
        channels, counter = self.choice.channels, self.choice.clock
        clock = Clock(counter, self._note) if counter else None
        columns = [*channels, counter] if counter else channels
        started = False
        with (
            self._naming_the_file(),
            closing(self.table.rows(columns, bool(clock), self._note)) as runs,
        ):
            for rows in runs:
                samples = np.stack(rows.values[: len(channels)])
                if max(samples.max(), -samples.min()) > _MAX_MAGNITUDE:
                    at = int((np.abs(samples) > _MAX_MAGNITUDE).any(axis=0).argmax())
                    raise InputError(
                        f"{rows.where(at)}: {np.abs(samples[:, at]).max():.3g} is no measurement, "
                        "but an instrument's mark for an overload. Record again on a wider range"
                    )
                if not self.table.ours:
                    check_repeats(samples, rows.where, self._note)
                if clock:
                    clock.follow(rows.values[-1], rows.where)
                if not started:
                    self.rate_hz, self.rate_origin = settle_rate(
                        self.choice, clock, self.table.rate_hz, self._given_hz, self._note
                    )
                    started = True
                if (self._gains != 1).any():
                    samples *= self._gains[:, None]
                yield samples
            if not started:
                raise InputError("holds no samples")

    def _note(self, text: str) -> None:
        if len(self.notes) < _MAX_NOTES and text not in self.notes:
            self.notes.append(text)
            log.warning("%s: %s", self.path, text)

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise type(error)(f"{self.path}: {error}") from None
        except Exception as error:  # each format's library fails on damage in ways of its own
            if isinstance(error, OSError) and error.errno:
                raise InputError(f"{self.path}: {error.strerror}") from error
            cause = (str(error).splitlines() or [type(error).__name__])[0][:200]
            raise InputError(
                f"{self.path}: cannot be read as {format_of(self.path).title} ({cause}). "
                "It may be damaged, cut off or wrongly named: save it again"
            ) from error


def _ahead(runs: Generator[np.ndarray, None, None]) -> Iterator[np.ndarray]:
    """The same runs, read and checked while the caller works."""
    with closing(runs), ThreadPoolExecutor(1) as thread:
        coming = deque(thread.submit(next, runs, None) for _ in range(_RUNS_AHEAD))
        while (run := coming.popleft().result()) is not None:
            coming.append(thread.submit(next, runs, None))
            yield run


def _units(channels: list[Column], scale: Scale, ours: bool) -> tuple[str, np.ndarray]:
    """The recording's unit, and what each channel is multiplied by to be in it."""
    units = [
        (c.unit, 1.0) if ours else parse_unit(c.unit) or (c.unit or "A", 1.0) for c in channels
    ]
    names = [name for name, _ in units]
    gains = np.array([gain for _, gain in units])
    if scale is not None:
        gains *= _factors(scale, len(channels))
        names = ["A" if name == "V" else name for name in names]
    return names[0] if len(set(names)) == 1 else "mixed", gains


def _factors(scale: Scale, channels: int) -> np.ndarray:
    try:
        if isinstance(scale, str):
            parts = re.split(";" if ";" in scale else ",", scale)
            scale = [float(part.replace(",", ".")) for part in parts]
        factors = np.atleast_1d(np.asarray(scale, dtype=float))
    except ValueError:
        factors = np.array([np.nan])
    if len(factors) not in (1, channels) or not (np.isfinite(factors).all() and factors.all()):
        raise InputError(
            f"--scale takes one number other than zero, such as 0.5, or one for each of the "
            f"{channels} channels; not {scale!r}"
        )
    return factors
