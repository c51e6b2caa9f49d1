"""One file, understood: its table, the channels chosen, their unit and their rate."""

import math
import re
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sideband.errors import InputError
from sideband.recordings.clock import Clock, Gap, settle_rate
from sideband.recordings.columns import Channels, choose
from sideband.recordings.formats import format_of, open_table
from sideband.recordings.limits import check_values
from sideband.recordings.quantities import parse_unit
from sideband.recordings.recording import Recording
from sideband.recordings.stalls import check_repeats, repeated_block
from sideband.recordings.table import MAX_MAGNITUDE, Column, all_small, log
from sideband.recordings.thinning import Thinned, step_for, thinned

Scale = float | str | Sequence[float] | None

_MAX_NOTES = 10
_RUNS_AHEAD = 6


class Block(NamedTuple):
    """`start_s` is from the first sample, by the file's times. `gap` tells of one just before."""

    recording: Recording
    start_s: float
    gap: str = ""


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
            self.choice = choose(self.table, channels, scale is not None, self.note)
            self.unit, self._gains = _units(self.choice.channels, scale, self.table.ours)
        self.channel_names = tuple(map(str, self.choice.channels))
        for remark in self.table.remarks:
            self.note(remark)

    def whole(self) -> Recording:
        with self._naming_the_file():
            check_values(self.table.length * len(self.channel_names))
        runs, values = [], 0
        for run in self._runs(past_gaps=False):
            assert not isinstance(run, Gap)
            runs.append(run)
            values += run.size
            with self._naming_the_file():
                check_values(values)
        return self._recording(runs[0] if len(runs) == 1 else np.concatenate(runs, axis=1))

    def blocks(
        self,
        seconds: float,
        past_gaps: bool = False,
        least_hz: float = math.inf,
        dtype: type = float,
        tally: Callable[[np.ndarray], None] = lambda samples: None,
    ) -> Iterator[Block]:
        """A rate far above `least_hz` gives `Thinned` blocks. `tally` is shown every sample."""
        if not 0 < seconds < math.inf:
            raise InputError(f"a block must last longer than {seconds} s")
        runs = _tallied(_ahead(self._runs(past_gaps)), tally)
        runs = chain([next(runs)], runs)  # now the rate is known
        step = step_for(self.rate_hz, least_hz, self.table.length)
        rate_hz = self.rate_hz / step
        length = max(1, round(seconds * rate_hz))
        waiting: list[np.ndarray] = []
        count, start, gap = 0, 0.0, ""

        def block() -> Block:
            nonlocal count, start, gap
            samples: np.ndarray = np.concatenate(waiting, axis=1, dtype=dtype)
            done = Block(self._recording(samples, step), start / rate_hz, gap)
            count, start, gap = 0, start + samples.shape[1], ""
            waiting.clear()
            return done

        for run in thinned(runs, step) if step > 1 else runs:
            if isinstance(run, Gap):
                if count:
                    yield block()
                start, gap = start + run.lost_samples, run.message
                continue
            while (room := length - count) <= run.shape[1]:
                waiting.append(run[:, :room])
                yield block()
                run = run[:, room:]
            waiting.append(run)
            count += run.shape[1]
            with self._naming_the_file():
                check_values(count * len(run))
        if count:
            yield block()

    def _recording(self, samples: np.ndarray, step: int = 1) -> Recording:
        about = self.channel_names, self.unit, self.table.source, self.path.name
        if step == 1:
            return Recording(samples, self.rate_hz, *about)
        picked, filtered = np.vsplit(samples, 2)
        return Thinned(
            picked, self.rate_hz / step, *about, filtered=filtered, file_rate_hz=self.rate_hz
        )

    def _runs(self, past_gaps: bool) -> Generator[np.ndarray | Gap, None, None]:
        channels, counter = self.choice.channels, self.choice.clock
        clock = Clock(counter, self.note, past_gaps) if counter else None
        columns = [*channels, *filter(None, (self.choice.time_of_day, counter))]
        started, unchecked = False, not (clock or self.table.ours)
        with (
            self._naming_the_file(),
            closing(self.table.rows(columns, bool(clock), self.note)) as runs,
        ):
            for rows in runs:
                samples = rows.values[: len(channels)]
                if not all_small(samples) and np.abs(samples).max() > MAX_MAGNITUDE:
                    at = int((np.abs(samples) > MAX_MAGNITUDE).any(axis=0).argmax())
                    raise InputError(
                        f"{rows.where(at)}: {np.abs(samples[:, at]).max():.3g} is no measurement, "
                        "but an instrument's mark for an overload. Record again on a wider range"
                    )
                repeats: list[str] = []
                if not self.table.ours:
                    check_repeats(samples, rows.where, repeats.append)
                if unchecked and (copy := repeated_block(samples)):
                    self.note(
                        f"from {rows.where(copy[0])}, {copy[1]:,} rows copy those before them and "
                        "break the wave. They are kept: delete them if they were written twice"
                    )
                    unchecked = False
                gaps = clock.follow(rows.values[-1], rows.where) if clock else []
                if repeats and not gaps:  # else the times have told of it
                    self.note(*repeats)
                if not started:
                    self.rate_hz, self.rate_origin = settle_rate(
                        self.choice, clock, self.table.rate_hz, self._given_hz, self.note
                    )
                    started = True
                if clock and self.choice.time_of_day:
                    gaps = clock.pauses(rows.values[-2], self.rate_hz, gaps, rows.where)
                if (self._gains != 1).any():
                    samples *= self._gains[:, None]
                start = 0
                for gap in gaps:
                    yield from (samples[:, start : gap.row], gap)
                    start = gap.row
                yield samples[:, start:]
            if not started:
                raise InputError("holds no samples")

    def note(self, text: str) -> None:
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


def _ahead(runs: Generator[np.ndarray | Gap, None, None]) -> Iterator[np.ndarray | Gap]:
    """The same runs, read and checked while the caller works."""
    with closing(runs), ThreadPoolExecutor(1) as thread:
        coming = deque(thread.submit(next, runs, None) for _ in range(_RUNS_AHEAD))
        while (run := coming.popleft().result()) is not None:
            coming.append(thread.submit(next, runs, None))
            yield run


def _tallied(
    runs: Iterator[np.ndarray | Gap], tally: Callable[[np.ndarray], None]
) -> Iterator[np.ndarray | Gap]:
    for run in runs:
        if not isinstance(run, Gap) and run.size:
            tally(run)
        yield run


def _units(channels: list[Column], scale: Scale, ours: bool) -> tuple[str, np.ndarray]:
    """The recording's unit, and what each channel is multiplied by to be in it."""
    units = [
        (c.unit, 1.0) if ours else parse_unit(c.unit) or (c.unit or c.implied_unit or "A", 1.0)
        for c in channels
    ]
    names = [name for name, _ in units]
    gains = np.array([gain for _, gain in units])
    if scale is not None:
        return "A", gains * _factors(scale, len(channels))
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
