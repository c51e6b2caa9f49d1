"""`sideband diagnose`: a file of any length, or a board, to one verdict and its trend."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from threadpoolctl import threadpool_limits

from sideband import progress
from sideband.analysis import Reason
from sideband.diagnosis import recordings, trend
from sideband.diagnosis.findings import Diagnosis, explain
from sideband.diagnosis.record import Record
from sideband.diagnosis.rules import decide
from sideband.diagnosis.trend import Window
from sideband.errors import InputError, TimingError
from sideband.nameplate import Nameplate
from sideband.recordings import Recording, read_blocks
from sideband.recordings.manifest import listed_nameplate

if TYPE_CHECKING:
    from sideband.device.baseline import Baseline

Source = str | Path | Recording

WINDOW_S = 30.0
LONG_WINDOW_S = 120.0  # for a slip so low that the usual window cannot show the rotor's line


@dataclass(frozen=True, eq=False)
class Survey(Diagnosis):
    """A diagnosis, what it is of, and the windows behind it."""

    name: str = ""
    nameplate: Nameplate = field(default_factory=Nameplate)
    baselines: tuple[str, ...] = ()
    trend: list[Window] = field(default_factory=list, repr=False)

    def to_dict(self) -> dict[str, Any]:
        points = [
            {
                "start_s": round(window.start_s, 3),
                **{key: getattr(window.diagnosis, key) for key in ("state", "supply_hz", "slip")},
                "rms_amps": window.diagnosis.power_quality["rms_amps"],
                "findings": {
                    name: {"state": finding.state, "evidence": finding.evidence}
                    for name, finding in window.diagnosis.findings.items()
                },
            }
            for window in self.trend
        ]
        plain = {"nameplate": self.nameplate.given, "baselines": list(self.baselines)}
        return super().to_dict() | plain | {"trend": points}

    def write_report(self, path: str | Path) -> None:
        """A self-contained HTML page."""
        from sideband.reports.diagnosis import page

        Path(path).write_text(page(self), encoding="utf-8")


def diagnose(
    source: Source | None = None,
    nameplate: Nameplate | None = None,
    rpm: float | None = None,
    baseline: Source | Iterable[Source] = (),
    *,
    port: Any = None,
    board: str | None = None,
    feed: Any = None,
    seconds: float | None = None,
    **reading: Any,
) -> Survey:
    """Name the faults that a motor's current shows, with no model.

    With no `source`, it records `seconds` from a board, whose nameplate fills in what is not
    given. `baseline` is healthy recordings of the same motor. With none, a board's own is used.
    `reading` applies to every file.
    """
    nameplate = nameplate or Nameplate()
    baselines = [baseline] if isinstance(baseline, Source) else list(baseline)
    notes: list[str] = []
    learned: tuple[Record, ...] = ()
    if source is None:
        source, plate, held = _from_board(port, board, feed, seconds, reading)
        nameplate = plate.updated(nameplate)
        if not baselines:
            learned, notes = _learned(held, same_nameplate=nameplate == plate)
    elif (port, board, feed, seconds) != (None,) * 4:
        raise InputError("--port, --board, --feed and --seconds are for a board: give no file")
    elif not isinstance(source, Recording):
        given, nameplate = nameplate, listed_nameplate(source, nameplate)
        if taken := [name for name in nameplate.given if name not in given.given]:
            notes.append(f"{', '.join(taken)} are from the manifest that lists this file")

    def judged(window_s: float) -> list[Window]:
        records = [
            record
            for each in baselines
            for record in _baseline_records(_pieces(each, window_s, reading), nameplate)
        ]
        pieces = _tracked(_pieces(source, window_s, reading))
        found = (recordings.diagnose(p, nameplate, rpm, records, learned) for p in pieces)
        # The products are small, and idle BLAS threads would spin on the cores that read the file.
        with threadpool_limits(1, "blas"):
            return trend.windows_of(_or_unfit(found))

    windows = judged(WINDOW_S)
    short = sum(w.diagnosis.findings["rotor"].code == "too_short_for_slip" for w in windows)
    if len(windows) > 1 and 2 * short >= len(windows):
        windows = judged(LONG_WINDOW_S)
    if len(windows) > 1 and not windows[-1].diagnosis.seconds:
        unfit = windows.pop()
        why = unfit.diagnosis.findings["rotor"].reason
        notes.append(f"nothing after {trend.clock(unfit.start_s)} is judged: {why}")
    found = trend.summary(windows)
    return Survey(
        **vars(replace(found, assumptions=found.assumptions + notes)),
        name=_name(source),
        nameplate=nameplate,
        baselines=("learned on the board",) if learned else tuple(map(_name, baselines)),
        trend=windows if len(windows) > 1 else [],
    )


def _or_unfit(diagnoses: Iterator[Diagnosis]) -> Iterator[Diagnosis]:
    """Where a file's timing breaks down, end with a diagnosis that says so."""
    try:
        yield from diagnoses
    except TimingError as error:
        record = Record(Reason.STALLED, seconds=0)
        unfit = explain(record, decide(record), (0.0,), "file")
        findings = {name: replace(each, reason=str(error)) for name, each in unfit.findings.items()}
        yield replace(
            unfit,
            findings=findings,
            power_quality=unfit.power_quality | {"rms_amps": []},
            assumptions=[],
        )


def _name(source: Source) -> str:
    return source.name if isinstance(source, Recording) else Path(source).name


def _learned(held: "Baseline", same_nameplate: bool) -> tuple[tuple[Record, ...], list[str]]:
    """The board's loads if they can be used, and what to say of them."""
    if held.stale:
        return (), [f"the board's baseline is not used, since it is {held.summary}"]
    if not held.loads:
        return (), []
    if not same_nameplate:
        return (), ["the board's baseline is not used, since it is for the board's own nameplate"]
    return held.loads, [f"the baseline is the one learned on the board: {held.summary}"]


def _from_board(
    port: Any,
    board: str | None,
    feed: Any,
    seconds: float | None,
    reading: dict[str, Any],
) -> tuple[Recording, Nameplate, "Baseline"]:
    from sideband.device.baseline import read_baseline
    from sideband.device.collect import record
    from sideband.device.connect import connect, is_virtual

    if is_virtual(port, feed):
        from sideband.device.virtual_port import open_feed

        feed = open_feed(feed, **reading)
        if isinstance(feed, Recording) and seconds is None:
            seconds = min(feed.seconds, WINDOW_S)  # a loop's seam would smear the fault lines
    with connect(port, board, feed) as client:
        recording = record(client, WINDOW_S if seconds is None else seconds)
        return recording, client.settings().nameplate, read_baseline(client)


def _pieces(source: Source, window_s: float, reading: dict[str, Any]) -> Iterator[Recording]:
    """Consecutive windows. A rest of under half a window joins the last."""
    if isinstance(source, Recording):
        length = round(window_s * source.rate_hz)
        cuts = np.split(source.samples, range(length, source.samples.shape[1], length), axis=1)
        blocks: Iterator[Recording] = (replace(source, samples=cut) for cut in cuts)
    else:
        blocks = read_blocks(source, seconds=window_s, **reading)
    held = next(blocks)
    for block in blocks:
        if block.seconds < window_s / 2:
            held = replace(held, samples=np.hstack([held.samples, block.samples]))
        else:
            yield held
            held = block
    yield held


def _tracked(pieces: Iterator[Recording]) -> Iterator[Recording]:
    """With a progress bar from the second piece on."""
    yield next(pieces)
    for second in islice(pieces, 1):
        rest = chain(iter([second]), pieces)
        del second
        yield from progress.track(rest, "Further windows")


def _baseline_records(pieces: Iterator[Recording], nameplate: Nameplate) -> list[Record]:
    """Of the windows that are fit to compare with. There must be one."""
    records, refusals = [], []
    for piece in pieces:
        try:
            records.append(recordings.baseline_record(piece, nameplate))
        except InputError as error:
            refusals.append(str(error))
    if not records:
        raise InputError(refusals[0])
    return records
