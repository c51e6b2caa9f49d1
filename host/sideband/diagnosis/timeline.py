"""A recording's pieces, judged in turn, and what breaks in its timing do to the verdict."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from threadpoolctl import threadpool_limits

from sideband.analysis import Reason
from sideband.diagnosis import trend
from sideband.diagnosis.findings import Diagnosis, Finding, explain
from sideband.diagnosis.record import Record
from sideband.diagnosis.rules import decide
from sideband.diagnosis.trend import Window
from sideband.errors import TimingError
from sideband.recordings import Block, Recording

Judge = Callable[[Recording], Diagnosis]


class Timeline:
    def __init__(self, pieces: Iterator[Block], judge: Judge):
        self._gaps: list[str] = []
        self._breakdown = ""  # why the file could be followed no further
        # The products are small, and idle BLAS threads would spin on the cores that read the file.
        with threadpool_limits(1, "blas"):
            self.windows = trend.kept(self._judged(pieces, judge))

    def _judged(self, pieces: Iterator[Block], judge: Judge) -> Iterator[Window]:
        try:
            for piece in pieces:
                if piece.gap:
                    self._gaps.append(piece.gap)
                yield Window(piece.start_s, judge(piece.recording))
        except TimingError as error:
            self._breakdown = str(error)

    def too_short_for_slip(self, window_s: float) -> bool:
        """Whether longer windows are both needed and to be had."""
        short = [
            window.diagnosis.findings["rotor"].code == "too_short_for_slip"
            for window in self.windows
            if window.diagnosis.seconds > window_s / 2
        ]
        return len(self.windows) > len(self._gaps) + 1 and 2 * sum(short) >= len(short)

    def summary(self) -> Diagnosis:
        """What was not seen forbids `ok`, but hides no fault that shows in the rest."""
        if not self._breakdown:
            return self._with_gaps(trend.summary(self.windows))
        record = Record(Reason.STALLED, seconds=0)
        unfit = explain(record, decide(record), (0.0,), "file")
        unseen = {name: replace(f, reason=self._breakdown) for name, f in unfit.findings.items()}
        if not self.windows:
            unfit.power_quality["rms_amps"] = []
            return replace(unfit, findings=unseen, assumptions=[])
        found = self._with_gaps(trend.summary(self.windows))
        flagged = {name: finding for name, finding in found.findings.items() if finding.flagged}
        note = f"nothing after {trend.clock(found.seconds)} is judged"
        return replace(
            found,
            state=found.state if flagged else unfit.state,
            findings=unseen | flagged,
            assumptions=[*found.assumptions, note],
        )

    def _with_gaps(self, found: Diagnosis) -> Diagnosis:
        if not self._gaps:
            return found
        first, *more = self._gaps
        gaps = f"{first}; {len(more):,} more after it" if more else first

        def blamed(finding: Finding) -> Finding:
            short = finding.code.startswith("too_short")
            return replace(finding, reason=f"{finding.reason} ({gaps})") if short else finding

        return replace(
            found,
            findings={name: blamed(finding) for name, finding in found.findings.items()},
            assumptions=[*found.assumptions, f"each unbroken stretch is judged by itself ({gaps})"],
        )
