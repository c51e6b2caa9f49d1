"""The windows of a long recording, and the one verdict that they add up to."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from sideband.diagnosis.findings import Diagnosis, Finding, explain
from sideband.diagnosis.rules import FINDINGS, decide

_FLAGS = ("alarm", "watch")  # the worst first
# Among so many windows, a single flagged one is likelier a disturbance than a fault.
_MANY_WINDOWS = 6


@dataclass(frozen=True)
class Window:
    start_s: float
    diagnosis: Diagnosis

    @property
    def end_s(self) -> float:
        return self.start_s + self.diagnosis.seconds


def kept(coming: Iterable[Window]) -> list[Window]:
    """In flat memory: only the latest window of each outcome keeps its spectra."""
    windows: list[Window] = []
    latest: dict[tuple[str, ...], int] = {}
    for window in coming:
        outcome = tuple(finding.state for finding in window.diagnosis.findings.values())
        if outcome in latest:
            old = windows[latest[outcome]]
            windows[latest[outcome]] = replace(old, diagnosis=replace(old.diagnosis, measured=None))
        latest[outcome] = len(windows)
        windows.append(window)
    return windows


def clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def _passing(name: str, windows: list[Window]) -> set[int]:
    """The windows flagged once, between judged ones that are not. A brief short is not such."""
    if len(windows) < _MANY_WINDOWS:
        return set()
    judged = [at for at, w in enumerate(windows) if w.diagnosis.findings[name].state != "unknown"]
    flags = [False, *(windows[at].diagnosis.findings[name].flagged for at in judged), True]
    return {
        at
        for at, before, flagged, after in zip(judged, flags, flags[1:], flags[2:], strict=False)
        if flagged and not before and not after
        if not (name == "stator" and windows[at].diagnosis.episodes)
    }


def _telling(states: dict[int, str], running: list[Window]) -> int:
    """The window that speaks for all: the latest of the worst. `ok` needs half of the time."""
    latest = {state: at for at, state in states.items()}
    for state in _FLAGS:
        if state in latest:
            return latest[state]
    seconds = [round(window.diagnosis.seconds, 3) for window in running]
    ok_s = sum(seconds[at] for at, state in states.items() if state == "ok")
    if "ok" in latest and 2 * ok_s >= sum(seconds):
        return latest["ok"]
    # A scrap between two gaps has the least to tell.
    unknown = [at for at, state in states.items() if state == "unknown"]
    return max(reversed(unknown), key=seconds.__getitem__, default=max(states))


def _episodes(windows: list[Window]) -> list[tuple[float, float]]:
    """In the recording's time. One that runs on into the next window is still one."""
    joined: list[tuple[float, float]] = []
    for window in windows:
        found = window.diagnosis
        runs_on = bool(joined) and math.isclose(joined[-1][1], window.start_s, abs_tol=0.01)
        whole = [(0.0, found.seconds)] if runs_on and found.findings["stator"].flagged else []
        for start_s, end_s in found.episodes or whole:
            start_s = joined.pop()[0] if runs_on and not start_s else window.start_s + start_s
            joined.append((start_s, window.start_s + end_s))
    return joined


def _timed(found: Diagnosis, episodes: list[tuple[float, float]]) -> Finding:
    """A window's finding on the stator, with the whole recording's episodes."""
    record = replace(found.record, episode_start_s=episodes[0][0], episode_end_s=episodes[-1][1])
    return explain(record, decide(record), (0.0,), found.source, episodes).findings["stator"]


def summary(windows: list[Window]) -> Diagnosis:
    """Each finding at its worst, with the supply, speed and spectra of the telling window."""
    if len(windows) == 1:
        return windows[0].diagnosis
    running = [w for w in windows if w.diagnosis.state != "stopped"] or windows
    findings: dict[str, Finding] = {}
    notes, left_out, episodes = [], set(), _episodes(windows)
    for name in FINDINGS:
        passing = _passing(name, running)
        states = {at: w.diagnosis.findings[name].state for at, w in enumerate(running)}
        at = _telling({at: s for at, s in states.items() if at not in passing}, running)
        findings[name] = finding = running[at].diagnosis.findings[name]
        if name == "stator" and finding.flagged and episodes:
            finding = _timed(running[at].diagnosis, episodes)
        if finding.flagged:
            flagged = [w for w in running if w.diagnosis.findings[name].flagged]
            when = f"in {len(flagged)} of {len(windows)} windows, from {clock(flagged[0].start_s)}"
            findings[name] = replace(finding, reason=f"{finding.reason} ({when})")
        elif passing:
            times = ", ".join(clock(running[at].start_s) for at in sorted(passing))
            notes.append(f"{name} was flagged in lone windows ({times}): taken as disturbances")
        left_out |= {(name, at) for at in passing}
    counted = {
        at: window.diagnosis.state
        for at, window in enumerate(running)
        if window.diagnosis.state not in _FLAGS
        or any(f.flagged and (n, at) not in left_out for n, f in window.diagnosis.findings.items())
    }
    shown = running[_telling(counted, running)]
    notes.append(f"supply, speed and spectra are of the window from {clock(shown.start_s)}")
    flags = [state for state in _FLAGS if any(f.state == state for f in findings.values())]
    return replace(
        shown.diagnosis,
        state=flags[0] if flags else shown.diagnosis.state,
        findings=findings,
        assumptions=[*shown.diagnosis.assumptions, *notes],
        episodes=episodes,
        seconds=windows[-1].end_s,
    )
