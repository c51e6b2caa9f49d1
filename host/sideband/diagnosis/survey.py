"""`sideband diagnose`: a file of any length, or a board, to one verdict and its trend."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sideband.diagnosis import recordings
from sideband.diagnosis.findings import Diagnosis
from sideband.diagnosis.pieces import Source, pieces_of, tracked
from sideband.diagnosis.record import Record
from sideband.diagnosis.timeline import Timeline
from sideband.diagnosis.trend import Window
from sideband.errors import DeviceError, InputError
from sideband.nameplate import Nameplate
from sideband.recordings import Block, Recording
from sideband.recordings.manifest import listed_nameplate

if TYPE_CHECKING:
    from sideband.device.baseline import Baseline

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
    nameplate.check_poles()

    def judged(window_s: float) -> Timeline:
        records = [
            record
            for each in baselines
            for record in _baseline_records(pieces_of(each, window_s, reading), nameplate)
        ]
        pieces = tracked(pieces_of(source, window_s, reading))
        return Timeline(pieces, lambda p: recordings.diagnose(p, nameplate, rpm, records, learned))

    whole = judged(WINDOW_S)
    if whole.too_short_for_slip(WINDOW_S):
        whole = judged(LONG_WINDOW_S)
    found = whole.summary()
    return Survey(
        **vars(replace(found, assumptions=found.assumptions + notes)),
        name=_name(source),
        nameplate=nameplate,
        baselines=("learned on the board",) if learned else tuple(map(_name, baselines)),
        trend=whole.windows if len(whole.windows) > 1 else [],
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
    from sideband.device.ports import find_boards

    if (port, feed) == (None, None) and not find_boards():
        raise DeviceError(
            "no file is given and no board is attached: name a file, plug a board in, name its "
            "port with --port, or try the emulator with --port virtual"
        )
    if is_virtual(port, feed):
        from sideband.device.virtual_port import open_feed

        feed = open_feed(feed, **reading)
        if isinstance(feed, Recording) and seconds is None:
            seconds = min(feed.seconds, WINDOW_S)  # a loop's seam would smear the fault lines
    with connect(port, board, feed) as client:
        recording = record(client, WINDOW_S if seconds is None else seconds)
        return recording, client.settings().nameplate, read_baseline(client)


def _baseline_records(pieces: Iterator[Block], nameplate: Nameplate) -> list[Record]:
    """Of the windows that are fit to compare with, but for scraps between gaps."""
    records, refusals = [], []
    for piece in pieces:
        try:
            records.append(recordings.baseline_record(piece.recording, nameplate))
        except InputError as error:
            refusals.append(str(error))
    if not records:
        raise InputError(refusals[0])
    longest_s = max(record.seconds for record in records)
    return [record for record in records if 3 * record.seconds >= longest_s]
