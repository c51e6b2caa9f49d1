"""Has a board learn its healthy motor. The board does the work, from its own samples."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from sideband import progress
from sideband.analysis import Reason, Status
from sideband.device import protocol
from sideband.device.baseline import Baseline, read_baseline
from sideband.device.client import Board, Reading
from sideband.device.connect import connect
from sideband.device.protocol import LEARN_PATIENCE_WINDOWS, LEARN_WINDOWS, Learning
from sideband.diagnosis import decode
from sideband.errors import DeviceError, InputError, SidebandError

MAX_MINUTES = protocol.MAX_LEARN_S // 60

_NOT_STEADY = {
    Reason.NONE: "too few windows were steady",
    Reason.STOPPED: "the motor is stopped",
    Reason.UNSTEADY: "its load or speed keeps changing",
}


class NotLearnedError(SidebandError):
    """The learning ended early. `baseline.learning` says how."""

    def __init__(self, message: str, baseline: Baseline) -> None:
        super().__init__(message)
        self.baseline = baseline


def learn(
    port: str | Board | None = None,
    *,
    force: bool = False,
    minutes: float | None = None,
    **connection: Any,
) -> Baseline:
    """Add the present load to the board's baseline; or each load that it holds, for `minutes`.

    A motor in watch or alarm is refused unless forced. `port` and `connection` are `connect`'s.
    """
    if minutes is not None and not 0 < minutes <= MAX_MINUTES:
        raise InputError(f"--minutes is {minutes:g}: give more than 0, and at most {MAX_MINUTES:,}")
    seconds = 0 if minutes is None else max(1, round(60 * minutes))
    with connect(port, **connection) as board:
        window = board.health().windows
        board.ask(protocol.Learn(seconds, force), protocol.Done)
        baseline, last = read_baseline(board), None
        try:
            steps = _windows(board, window, baseline)
            total = baseline.windows_left if seconds else None
            for step in progress.track(steps, "Learning, windows", total):
                baseline, last = step
        except KeyboardInterrupt:
            with suppress(DeviceError):
                board.ask(protocol.StopLearning(), protocol.Done)
            raise
        if baseline.learning == Learning.DONE:
            return baseline
        why = _why_not(board, baseline, last)
    saved = f" Loads saved before that: {len(baseline.learned)}." if baseline.learned else ""
    raise NotLearnedError(why + saved, baseline)


def _windows(board: Board, after: int, baseline: Baseline) -> Iterator[tuple[Baseline, Reading]]:
    while baseline.learning == Learning.UNDER_WAY:
        if reading := board.next_reading(after):
            after, baseline = reading.window, read_baseline(board)
            yield baseline, reading


def _why_not(board: Board, baseline: Baseline, last: Reading | None) -> str:
    findings = []
    if last is not None:
        findings = list(decode(last.outcome, last.source, board.identity.about).findings.items())
    if baseline.learning == Learning.FLAGGED:
        flagged = [
            f"{name} is in {it.state} ({it.reason}). {it.advice}"
            for name, it in findings
            if it.flagged
        ]
        # Not from the log, which a board with a failed flash does not keep.
        level = "alarm" if board.health().state == Status.ALARM else "watch"
        latched = (
            f"the board is in {level}. After a repair, "
            "`sideband configure --clear-alarm` ends that."
        )
        return (
            f"not learned, since {' Also, '.join(flagged) or latched} A baseline would take a "
            "fault for healthy: add --force only if you know the motor to be sound."
        )
    if baseline.learning == Learning.NOT_STEADY:
        cause = _NOT_STEADY.get(baseline.reason) or findings[0][1].reason
        return (
            f"not learned, since {cause}. Run the motor at one load for "
            f"{LEARN_WINDOWS * board.identity.window_s:g} s, within "
            f"{LEARN_PATIENCE_WINDOWS * board.identity.window_s:g} s or the --minutes given."
        )
    return {
        Learning.FULL: f"the baseline has {protocol.MAX_LOADS} loads and room for no more. "
        "To start afresh, run `sideband learn --forget`.",
        Learning.FLASH_FAILED: "the board could not write its flash: check its supply.",
    }.get(baseline.learning, "the board restarted or was stopped while it learned: try again.")


def baseline_status(port: str | Board | None = None, **connection: Any) -> Baseline:
    """What a board has learned. Nothing changes."""
    with connect(port, idle=True, **connection) as board:
        return read_baseline(board)


def forget_baseline(port: str | Board | None = None, **connection: Any) -> Baseline:
    """Drop every load, and end any learning. The rules go on without a baseline."""
    with connect(port, idle=True, **connection) as board:
        board.ask(protocol.ForgetBaseline(), protocol.Done)
        return read_baseline(board)
