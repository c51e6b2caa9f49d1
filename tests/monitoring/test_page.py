import json
from dataclasses import replace
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
import pytest

from local_broker import until
from replayed_boards import ReplayedBoard
from sideband import read_recording
from sideband.analysis import Setup
from sideband.device.protocol import Mode
from sideband.diagnosis import Rules
from sideband.sampling import Calibration

NAME = '<img src=x onerror="document.title=1">' + "W" * 26


def ask(watched, path, method="GET", **headers):
    place = urlsplit(watched.monitor.url)
    link = HTTPConnection(place.hostname, place.port)
    if method == "POST":
        headers.setdefault("Origin", f"http://{place.netloc}")
    link.request(method, path, headers=headers)
    reply = link.getresponse()
    assert not [name for name in reply.headers if name.lower().startswith("access-control")]
    return reply.status, reply.read()


@pytest.fixture
def watched(rack, watch, board):
    return watch(rack(board).urls, web_port=0)


def test_it_answers_only_to_its_own_name_and_paths(watched):
    assert watched.monitor.url.startswith("http://127.0.0.1:")
    assert ask(watched, "/", Host="localhost:9000")[0] == 200
    for host in ("other.example", "localhost.other.example", "127.0.0.1.other.example:80", ""):
        assert ask(watched, "/api/motors", Host=host)[0] == 403
    for path in ("/../page.py", "/api/motors/AB", "/live/index.html"):
        assert ask(watched, path)[0] == 404


def test_only_the_pages_own_post_takes_a_board_from_its_watch(watched, board):
    motor = f"/api/motors/{board.serial}"
    for part in ("", "/trend/hour", "/capture", "/capture.csv", "/spectra"):
        ask(watched, motor + part)
    assert ask(watched, motor + "/capture", "POST", Origin="http://other.example")[0] == 403
    watched.window(board)
    watched.window(board)
    assert board.modes == []


def test_captures_wait_for_the_window_and_download_exactly(watched, board, tmp_path):
    motor = f"/api/motors/{board.serial}"
    watched.window(board)
    until(lambda: board.asked_after == 1)
    assert [ask(watched, motor + "/capture", "POST")[0] for _ in range(3)] == [200] * 3
    watched.window(board)
    watched.window(board)
    assert board.modes == [(Mode.CAPTURE, 2), (Mode.WATCH, 2)]
    (tmp_path / "capture.csv").write_bytes(ask(watched, motor + "/capture.csv")[1])
    saved = read_recording(tmp_path / "capture.csv")
    assert (saved.source, saved.rate_hz) == ("virtual", pytest.approx(10_000))
    assert np.allclose(saved.samples, Calibration.preset().to_amps(board.playing.counts), atol=1e-5)
    whole = json.loads(ask(watched, motor + "/spectra")[1])[-1]
    assert whole["hz"][np.argmax(whole["level_db"])] == pytest.approx(50, abs=3)


@pytest.mark.parametrize("trouble", ["stopped", "dead phase", "noise"])
def test_a_motor_that_cannot_be_judged_still_shows(watched, board, healthy, trouble):
    counts, calibration = healthy.counts.copy(), Calibration.preset()
    counts[:, : 1 if trouble == "dead phase" else 3] = calibration.zero_counts[0]
    if trouble == "noise":
        counts = np.random.default_rng(0).integers(0, 4096, counts.shape, np.uint16)
    outcome = Rules(2).reference(counts, Setup(calibration))
    board.playing = replace(healthy, outcome=outcome, counts=counts)
    motor = f"/api/motors/{board.serial}"
    ask(watched, motor + "/capture", "POST")
    assert watched.window(board)["state"] != "ok"
    watched.window(board)
    for part in ("", "/trend/day", "/trend/year", "/spectra", "/capture.csv"):
        assert ask(watched, motor + part)[0] == 200


def test_the_page_on_a_phone(rack, watch, browser, board, broken, with_model):
    fan = ReplayedBoard(2, broken, NAME, window_s=60)
    watched = watch(rack(board, fan, with_model).urls, web_port=0)
    for each in (board, fan, with_model):
        watched.window(each)

    def fits():
        return browser.run("document.documentElement.scrollWidth <= innerWidth")

    browser.open(watched.monitor.url, width=360)
    until(lambda: browser.texts("#motors .state") == ["alarm", "ok", "ok"])
    assert browser.texts("#motors b") == [NAME, with_model.serial, "pump"] and fits()

    browser.run("document.querySelector('#motors a').click()")
    until(lambda: browser.texts("h2.name") == [NAME])
    assert {"f − 2sf", "f + 2sf"} <= set(browser.texts("#lines .label.alarm"))
    assert "Current, A rms" in browser.texts("#trends figcaption")
    browser.run("document.querySelector('#capture').click()")
    until(lambda: "under way" in browser.texts("#capture-note")[0])
    watched.window(fan)
    until(lambda: "f + 2sf" in browser.texts("#spectra .label") and browser.texts("#download"))
    until(lambda: "for a capture" in browser.texts("#events")[0])
    assert fits() and browser.run("document.images.length") == 0

    fan.plugged = False
    until(lambda: browser.texts("#now .state") == ["stale"])
    assert not browser.texts("#lines svg")
    seen = [(each["method"], each["params"]) for each in browser.events]
    urls = {event["request"]["url"] for kind, event in seen if kind == "Network.requestWillBeSent"}
    assert urls and all(url.startswith((watched.monitor.url, "data:")) for url in urls)
    complaints = ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")
    assert [event for kind, event in seen if kind in complaints] == []

    watched.close()
    until(lambda: browser.texts("#motors .state") == ["stale"] * 3)
    assert "does not answer" in browser.texts("#trouble")[0]
