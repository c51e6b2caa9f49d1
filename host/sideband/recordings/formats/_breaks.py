"""The lines amid a table that give no sample: which may be passed over, and which are faults."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from sideband.errors import InputError, TimingError
from sideband.recordings.edges import WAVE_ROWS, breaks_the_wave, sums_up
from sideband.recordings.formats._cells import count_empty_lines
from sideband.recordings.formats._headings import Headings
from sideband.recordings.formats._layout import TIME_OF_DAY, Layout, kind_of
from sideband.recordings.limits import MAX_EMPTY_LINES
from sideband.recordings.quantities import NUMBER, to_float
from sideband.recordings.table import Column, Note, Rows, not_a_number

_FOOTER_LINES = 20
_SUMMARY_ROWS = 8
_SUMMARY = re.compile(
    rb'(?i)(^|[,;\t])[" ]*(mean|average|avg|sum|total|rms|std\w*)[":\s]*($|[,;\t])'
)


class Breaks:
    """Follows one reading of a text. If `timed`, the caller will notice gaps.

    `split` cuts a line into cells, and `word` is what messages call a line.
    """

    def __init__(
        self,
        layout: Layout,
        headings: Headings,
        columns: Sequence[Column],
        timed: bool,
        note: Note,
        split: Callable[[bytes], list[str]],
        word: str,
    ):
        self._layout, self._headings, self._columns = layout, headings, columns
        self._timed, self._note, self._split, self._word = timed, note, split, word
        self._line = layout.start + 1  # the first of the piece
        self._previous = 0  # the line of the latest sample
        self._empty = 0  # lines since then
        self._samples = 0
        self._with_cells: set[int] = set()  # lines that have cells, all empty
        self._joins: list[int] = []  # lines after a header that vouches for the join
        self._start_times = _times_in(headings.above)

    def rows(self, data: bytes, values: np.ndarray, sound: np.ndarray, last: bool) -> Rows:
        """The samples of the next piece. `sound` marks the lines that have every number."""
        if last:
            sound[self._end(data, values, sound) :] = False
        numbers: Sequence[int] | np.ndarray = range(self._line, self._line + len(sound))
        if not sound.all():
            unsound = len(sound) - int(np.count_nonzero(sound))
            self._empty = unsound + (0 if sound.any() else self._empty)
            check_empty_lines(self._empty)
            self._with_cells &= {self._line - 1}
            if count_empty_lines(data) < unsound:
                self._excuse(data.split(b"\n"), values, sound, last)
            values, numbers = values.compress(sound, axis=1), self._line + np.flatnonzero(sound)
        self._line += len(sound)
        self._samples += len(numbers)
        if len(numbers):
            previous = self._previous or numbers[0] - 1
            if not self._timed and numbers[-1] - previous > len(numbers):
                self._check_skipped(np.r_[previous, numbers])
            self._previous = numbers[-1]
        return Rows(values, lambda row: f"{self._word} {numbers[row]}")

    def _end(self, data: bytes, values: np.ndarray, sound: np.ndarray) -> int:
        """Where the samples end: before any rows of sums, or a number that is cut short."""
        kept = np.flatnonzero(sound)[-WAVE_ROWS:]
        breaks = np.flatnonzero(np.diff(kept) > 1) + 1
        if len(breaks) and breaks[0] >= max(len(kept) - _SUMMARY_ROWS, 2 * _SUMMARY_ROWS):
            empty = np.isnan(values[:, kept[breaks[0] - 1] + 1]).all()
            # The mean of one wave may well be its next sample, so it takes several to vouch.
            backwards = values[:, kept[breaks[0] :: -1]]
            if empty and (len(values) == 1 or any(map(breaks_the_wave, backwards))):
                return kept[breaks[0]]
        lines = data[-8192:].removesuffix(b"\n").split(b"\n")[-_FOOTER_LINES:]
        labelled = [at for at, line in enumerate(lines, -len(lines)) if _SUMMARY.search(line)]
        if labelled and labelled[0] >= -_SUMMARY_ROWS > -len(lines):
            return len(sound) + labelled[0]
        doubted = values[:, kept[::-1]] if len(kept) == WAVE_ROWS and not self._timed else ()
        if any(breaks_the_wave(wave, _SUMMARY_ROWS) for wave in doubted):
            for at in kept[-_SUMMARY_ROWS:]:
                if sums_up(values[:, at], values[:, :at].compress(sound[:at], axis=1)):
                    return at
        return len(sound) - _cut_short(data)

    def _check_skipped(self, numbers: np.ndarray) -> None:
        """With no times to tell, an empty row is spacing only if it cannot be a lost sample."""
        skipped = np.diff(numbers) - 1
        skipped[np.isin(numbers[1:], self._joins)] = 0
        if not skipped.any():
            return
        place = f"{self._word} {numbers[skipped.argmax()] + 1}"
        if skipped.max() > 1:
            raise TimingError(
                f"{place}: a gap of {skipped.max():,} empty rows. Keep one side of it"
            )
        if not skipped[1:].all():  # else the file is double-spaced
            for number in (numbers[:-1][skipped > 0] + 1).tolist():
                if number in self._with_cells or len(self._layout.kinds) == 1:
                    raise TimingError(
                        f"{self._word} {number} is empty, and no times show whether a sample is "
                        "missing there. Fill it in, or delete it if it is only spacing"
                    )
        self._note(
            f"passed over {skipped.sum():,} empty {self._word}(s) between samples, from {place}"
        )

    def _excuse(
        self, lines: list[bytes], values: np.ndarray, sound: np.ndarray, last: bool
    ) -> None:
        """Return if every line that gave no sample is one that holds none; name any other."""
        blank, unsound = self._layout.blank, np.flatnonzero(~sound)
        self._with_cells |= {self._line + at for at in unsound.tolist() if lines[at].strip(b" \r")}
        breaks = np.flatnonzero(np.diff(unsound) > 1)
        starts, ends = unsound[np.r_[0, breaks + 1]], unsound[np.r_[breaks, -1]] + 1
        passed = 0
        for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
            before, passed = self._samples + start - passed, passed + end - start
            if not b"".join(lines[start:end]).strip(blank):
                continue
            filled = [at for at in range(start, end) if lines[at].strip(blank)]
            place = f"{self._word} {self._line + filled[0]}"
            rows = [self._split(lines[at]) for at in filled[: 2 * _FOOTER_LINES]]
            if last and end == len(sound) and len(filled) <= _FOOTER_LINES and sound.any():
                self._note(f"left out the end from {place} on: it is cut off or holds no samples")
            elif self._timed and all(lines[at].startswith(b"# ") for at in filled):
                continue
            elif not before and self._timed and _only_times(rows):
                self._note(f"left out {len(filled)} row(s) at the start, which hold only times")
            elif self._headings.names not in rows:
                raise self._fault(place, rows[0], values[:, filled[0]])
            elif not self._timed:
                self._check_join(place, rows, before)
                self._joins.append(self._line + end)

    def _check_join(self, place: str, header: list[list[str]], samples: int) -> None:
        """A repeated header vouches for the join if a time in it has moved on by the samples."""
        rate_hz, times = self._headings.rate_hz or 0, _times_in(header)
        moved = [times[name] - self._start_times[name] for name in times.keys() & self._start_times]
        if not any(abs(seconds * rate_hz - samples) < 0.5 for seconds in moved):
            raise InputError(
                f"{place}: a second table starts, and no times show that it follows "
                "without a gap. Save each table in a file of its own"
            )

    def _fault(self, place: str, cells: list[str], values: np.ndarray) -> InputError:
        columns = self._columns
        for column, value in sorted(zip(columns, values, strict=True), key=lambda p: p[0].number):
            if column.number <= len(cells) and not np.isfinite(value):
                return not_a_number(place, column, cells[column.number - 1])
        if self._layout.names_settings and cells[0]:
            return InputError(f"{place} holds {cells[0][:40]!r} amid the samples: delete it")
        expected = max(len(self._layout.kinds), *(column.number for column in columns))
        return InputError(
            f"{place} is ragged: it has {len(cells)} cells, and the table has {expected}. "
            "Mend it, or keep the rows on one side of it"
        )


def check_empty_lines(count: int) -> None:
    if count > MAX_EMPTY_LINES:
        raise InputError(f"has over {MAX_EMPTY_LINES:,} lines of no samples: cut them out")


def _cut_short(data: bytes) -> bool:
    """Whether the file stops inside a number, by the lengths of those above it."""
    if data.endswith((b"\n", b"\r")):
        return False
    *others, last = (
        len(re.split(rb"[.,]", line.rstrip())[-1])
        for line in data[-8192:].split(b"\n")[1:] or [b""]
    )
    if len(others) <= 8:
        return False
    if len(set(others)) == 1:
        return last != others[0]
    return data.endswith(b".") or last < min(others) - 2


def _only_times(rows: list[list[str]]) -> bool:
    return len(rows) <= _FOOTER_LINES and all(cells[0] and not any(cells[1:]) for cells in rows)


def _times_in(header: list[list[str]]) -> dict[str, float]:
    """Each setting that may be a number of seconds."""
    times = {}
    for name, value, *_ in (cells for cells in header if len(cells) > 1):
        if re.fullmatch(NUMBER, value):
            times[name] = to_float(value)
        elif kind_of(value) == "c" and (found := re.search(TIME_OF_DAY, value)):
            hours, minutes, seconds, fraction = found.groups("0")
            times[name] = 3600 * int(hours) + 60 * int(minutes) + float(f"{seconds}.{fraction}")
    return times
