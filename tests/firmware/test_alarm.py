"""Persistence and hysteresis, on the host. A letter is a window, or the state after it."""

import ctypes
import struct

import pytest

from sideband.analysis import Reason, Status

LETTERS = dict(zip("?soWA", Status, strict=True))
SETTLED = "ooooo"


def states(app, windows, window_s=2, supply_hz=None):
    shown = ""
    for at, letter in enumerate(windows):
        supply = supply_hz[at] if supply_hz else 50
        result = struct.pack("<BBhff", LETTERS[letter], Reason.NONE, 1, 1.0, supply)
        app.c.alarm_judge(ctypes.create_string_buffer(result, 64), round(1000 * window_s))
        shown += list(LETTERS)[app.c.alarm_state() & 0xFF]
    return shown


@pytest.mark.parametrize(
    ("windows", "expected"),
    [
        ("AAA", "??A"),
        ("AoooAooo", "?ooo?ooo"),
        ("AAoooooAAo", "??ooooo??o"),
        ("AoAoAoAoA", "?o?o?o?oA"),
        ("WWWAAA", "??WWWA"),
        ("AWA", "??W"),
        ("A?A?A", "????A"),
        ("AAA" + "o" * 15, "??A" + "A" * 14 + "o"),
        ("AAA" + "o" * 14 + "A" + "o" * 14, "??A" + "A" * 29),
        ("AAA" + "o" * 7 + "W" + "o" * 7, "??A" + "A" * 14 + "W"),
        ("AAA" + "s" * 40 + "?" * 40, "??A" + "A" * 80),
        ("WWWsso", "??WssW"),
        ("AAss" * 5, "??ss" * 5),
        ("sAAAAAAAoo", "s???????oo"),
        ("sAAAAAAAA", "s???????A"),
    ],
)
def test_a_finding_must_persist_and_clears_slowly(app, windows, expected):
    app.c.app_init()
    assert states(app, SETTLED + windows) == SETTLED + expected


def test_long_windows_raise_on_the_second_and_never_on_the_one_with_the_start(app):
    app.c.app_init()
    assert states(app, "sAAoooAA", window_s=30) == "s??ooo?A"


def test_short_windows_wait_as_long_as_long_ones(app):
    app.c.app_init()
    assert states(app, "o" * 100 + "A" * 60, window_s=0.1).endswith("?" * 59 + "A")


def test_a_drive_on_its_ramp_raises_nothing(app):
    app.c.app_init()
    supply_hz = [50] * 5 + [45, 40, 35, 30, 25, 20]
    assert states(app, SETTLED + "AAAAAA", supply_hz=supply_hz) == SETTLED + "??????"


def test_an_alarm_outlasts_a_restart_until_it_is_cleared(app, load_app):
    app.c.app_init()
    states(app, SETTLED + "AAA")
    restarted = load_app()
    restarted.flash[:] = app.flash
    restarted.c.app_init()
    assert states(restarted, "so") == "AA"
    restarted.c.alarm_clear()
    assert states(restarted, "o") == "o"
