"""What the live page shows, as JSON values."""

import time
from dataclasses import asdict
from functools import lru_cache

import numpy as np

from sideband.diagnosis import Chart, diagnose
from sideband.diagnosis.telling import FINDING_TITLES, SOURCE_NOTES
from sideband.monitoring.motor import Capture, Message, Motor
from sideband.monitoring.store import Store

SPANS_S = {"hour": 3600, "day": 86_400, "month": 30 * 86_400, "year": 365 * 86_400}
_STEPS = 240
_POINTS = 900
_EVENTS = 50
_URGENCY = ("alarm", "stale", "watch", "unknown", "ok", "stopped")

# A finding, its evidence for the distance from the supply line and for the level, and a label.
_PAIRS = (
    ("rotor", "rotor_hz", "rotor_line_db", "2sf"),
    ("mechanical", "shaft_hz", "shaft_db", "fr"),
    ("bearing", "outer_race_hz", "outer_race_db", "outer"),
    ("bearing", "inner_race_hz", "inner_race_db", "inner"),
)


def overview(motors: list[Motor]) -> list[Message]:
    """Those that need attention come first."""
    keys = ("serial", "name", "source", "state", "summary", "time", "last_state", "last_time")
    cards = [{key: now.get(key) for key in keys} for now in map(Motor.present, motors)]
    return sorted(cards, key=lambda card: (_URGENCY.index(card["state"]), card["name"]))


def detail(motor: Motor, store: Store) -> Message:
    now, profile = motor.present(), motor.profile
    notes = [SOURCE_NOTES.get(profile.source)]
    notes += ["The model learned from simulated motors." if now.get("simulated_model") else None]
    return {
        "now": now,
        "profile": asdict(profile),
        "notes": [text for text in notes if text],
        "titles": FINDING_TITLES,
        "lines": _lines(now),
        "events": store.events(profile.serial, _EVENTS),
        "capture_time": motor.capture and motor.capture.time,
        "capture_wanted": motor.capture_wanted,
    }


def _lines(now: Message) -> list[Message]:
    """The lines that the board measured in its last window. They cost it nothing."""
    supply_hz = now["supply_hz"]
    if not supply_hz or "power_quality" not in now:
        return []
    lines = [{"hz": supply_hz, "level_db": 0, "label": "f", "finding": ""}]
    for finding, offset, level, label in _PAIRS:
        evidence = now["findings"][finding]["evidence"]
        if offset in evidence and level in evidence:
            both = {"level_db": evidence[level], "finding": finding}
            lines += [
                both | {"hz": abs(supply_hz + way * evidence[offset]), "label": f"f {sign} {label}"}
                for way, sign in ((-1, "−"), (1, "+"))
            ]
    return lines


def trend(motor: Motor, store: Store, span: str) -> Message:
    until_s, span_s = time.time(), SPANS_S[span]
    step_s = max(span_s / _STEPS, motor.profile.window_s)
    points = store.trend(motor.profile.serial, until_s - span_s, step_s)
    return {"since_s": until_s - span_s, "until_s": until_s, "step_s": step_s, "points": points}


@lru_cache(maxsize=4)
def spectra(capture: Capture) -> list[Message]:
    with np.errstate(invalid="ignore"):  # a dead channel has no spectrum
        charts = diagnose(capture.recording, capture.nameplate, capture.rpm).charts
    return [_plain(chart.thinned(_POINTS)) for chart in charts if np.isfinite(chart.level_db).all()]


def _plain(chart: Chart) -> Message:
    hz, level_db = chart.hz.astype(float), chart.level_db.astype(float)
    return {
        "title": chart.title,
        "hz": hz.round(3).tolist(),
        "level_db": level_db.round(1).tolist(),
        "marks": [asdict(mark) | {"hz": float(mark.hz)} for mark in chart.marks],
    }
