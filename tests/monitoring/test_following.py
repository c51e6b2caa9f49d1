import json
from dataclasses import replace

import numpy as np
import pytest

from local_broker import until
from replayed_boards import ReplayedBoard
from sideband import SidebandError, monitor
from sideband.analysis import Status
from sideband.device.ports import FoundBoard
from sideband.device.protocol import EventKind, Restart
from sideband.diagnosis import record_of
from sideband.diagnosis.rules import decide, overall
from sideband.monitoring import fleet, motor


def events(watched):
    return [each["event"] for each in watched.of("event")]


@pytest.fixture
def attached(monkeypatch):
    """What USB lists."""
    found = []
    monkeypatch.setattr("sideband.device.ports.find_boards", lambda: list(found))
    return found


def test_the_virtual_board_gives_its_models_verdict(sideband, network, motors, tmp_path):
    network.save(tmp_path / "model")
    entry = next(each for each in motors.entries if each.label == "broken_bars")
    options = "--model", tmp_path / "model", "--feed", entry.path, "--count", 2, "--json"
    done = sideband("monitor", "--port", "virtual", *options)
    expected = network.predict(entry.load())
    found = [(r["label"], r["source"]) for r in json.loads(done.stdout)["readings"]]
    assert found == [(expected.label, "virtual")] * 2


def test_json_is_one_object_with_the_keys_of_diagnose(sideband, rack, running, board, broken):
    other = ReplayedBoard(2, broken, "fan", window_s=60)
    ports = [f"--port={url}" for url in rack(board, other).urls]
    running(board, other)
    done = sideband("monitor", *ports, "--count", 3, "--json")
    readings = json.loads(done.stdout)["readings"]
    assert done.exit_code == 0
    for name, rotor in (("pump", "ok"), ("fan", "alarm")):
        own = [each for each in readings if each["name"] == name]
        assert [(r["window"], r["findings"]["rotor"]["state"]) for r in own] == [
            (window, rotor) for window in (1, 2, 3)
        ]
        assert own[0]["supply_hz"] == pytest.approx(50, abs=0.5)
        assert 0 < own[0]["slip"] < 0.05
    assert board.modes == []


def test_a_line_for_each_reading_and_no_control_character(sideband, rack, running, with_model):
    running(with_model)
    lines = sideband("monitor", "--port", *rack(with_model).urls, "--count", 2).stdout.splitlines()
    assert len(lines) == 2
    assert "<b>good</b>\N{REPLACEMENT CHARACTER}[2J (88%)  [virtual]  [model of sim" in lines[0]


def test_the_state_is_the_boards_and_not_one_windows(rack, watch, board, broken, healthy):
    watched = watch(rack(board).urls)
    board.playing, board.state = broken, Status.UNKNOWN
    first = watched.window(board)
    board.playing, board.state = healthy, Status.ALARM
    second = watched.window(board)
    assert (first["state"], first["window_state"]) == ("unknown", "alarm")
    assert (second["state"], second["window_state"]) == ("alarm", "ok")
    assert "Not yet confirmed" in first["summary"] and "has not cleared" in second["summary"]


def test_a_load_that_was_never_learned_is_named_and_not_passed(rack, watch, board, healthy):
    record = replace(record_of(healthy.outcome), baseline=-1)
    decided = decide(record)
    status, reason = overall(decided)
    values = np.r_[record.to_array(), decided]
    outcome = replace(healthy.outcome, status=status, reason=reason, values=values)
    board.playing = replace(healthy, outcome=outcome)
    reading = watch(rack(board).urls).window(board)
    assert (reading["state"], reading["findings"]["rotor"]["state"]) == ("unknown", "ok")
    assert "load" in reading["reason"] and reading["summary"].startswith("Cannot tell")


def test_an_unplugged_board_is_stale_until_its_next_reading(rack, watch, board):
    watched = watch(rack(board).urls)
    assert watched.states() == {"pump": "unknown"}
    watched.window(board)
    assert watched.states() == {"pump": "ok"}
    board.plugged = False
    until(lambda: events(watched) == ["stale"])
    (now,) = watched.monitor.motors()
    assert {each["state"] for each in now["findings"].values()} == {"unknown"}
    assert (now["state"], now["last_state"], now["supply_hz"]) == ("stale", "ok", None)
    board.plugged = True
    until(lambda: board.asked_after == 1)
    assert watched.states() == {"pump": "stale"}
    assert watched.window(board, skip=4)["window"] == 6
    assert events(watched) == ["stale", "missed", "back"]
    assert watched.of("event")[1]["text"].startswith("4 ")
    assert watched.states() == {"pump": "ok"}


def test_a_board_that_answers_but_measures_nothing_is_stale(rack, watch, board, monkeypatch):
    watched = watch(rack(board).urls)
    watched.window(board)
    monkeypatch.setattr(motor, "_GRACE_S", -2 * board.window_s)
    assert watched.states() == {"pump": "stale"}
    assert "no reading" in until(lambda: watched.of("event"))[0]["text"]


def test_a_restart_is_reported_with_its_cause_and_loses_no_window(rack, watch, board):
    watched = watch(rack(board).urls)
    watched.window(board, skip=2)
    board.boot = 2
    board.log(EventKind.RESTART, code=Restart.WATCHDOG)
    board.windows = 1
    until(lambda: len(watched.of("reading")) == 2)
    assert [(r["boot"], r["window"]) for r in watched.of("reading")] == [(1, 3), (2, 1)]
    assert "watchdog" in watched.of("event")[-1]["text"]


def test_samples_lost_between_verdicts_are_told_once_for_each_spell(rack, watch, board):
    board.overruns = 5  # before the monitor's time
    watched, told = watch(rack(board).urls), []
    for board.overruns in (5, 6, 7, 7, 8):
        watched.window(board)
        told.append(sum(each["event"] == "overrun" for each in watched.of("event")))
    assert told == [0, 1, 1, 1, 2]


def test_a_board_is_found_again_on_another_port(rack, watch, board, broken, attached):
    neighbour = ReplayedBoard(2, broken, "not ours", window_s=60)
    sockets = rack(board, neighbour)
    first, second = sockets.urls
    attached[:] = FoundBoard(first, "A"), FoundBoard(second, "B")
    watched = watch(first)
    watched.window(board)
    attached[:] = FoundBoard(second, "A"), FoundBoard(first, "B")
    sockets.boards.reverse()
    until(lambda: "stale" in events(watched))
    assert watched.window(board)["serial"] == board.serial
    assert watched.states() == {"pump": "ok"}


def test_boards_that_change_places_keep_their_own_readings(rack, watch, board, broken):
    fan = ReplayedBoard(2, broken, "fan", window_s=60)
    sockets = rack(board, fan)
    watched = watch(sockets.urls)
    sockets.boards.reverse()
    until(lambda: events(watched) == ["stale", "stale"])
    assert [watched.window(each)["name"] for each in (board, fan)] == ["pump", "fan"]
    assert watched.states() == {"pump": "ok", "fan": "alarm"}


def test_all_takes_in_a_new_board_and_misses_an_old_one(rack, watch, board, healthy, attached):
    fan = ReplayedBoard(2, healthy, "fan", window_s=60, virtual=False)
    first, second = rack(board, fan).urls
    attached.append(FoundBoard(first, "A"))
    watched = watch(everything=True)
    attached.append(FoundBoard(second, "B"))
    assert watched.window(fan)["source"] == "adc"
    watched.close()
    attached.pop()
    assert watch(everything=True).states() == {"pump": "unknown", "fan": "stale"}


def test_a_port_that_is_dead_at_the_start_does_not_stop_the_rest(rack, watch, board, healthy):
    late = ReplayedBoard(2, healthy, "late", window_s=60, plugged=False)
    urls = rack(board, late).urls
    watched = watch(urls)
    assert watched.states() == {"pump": "unknown", urls[1]: "stale"}
    late.plugged = True
    watched.window(late)
    assert watched.states() == {"pump": "unknown", "late": "ok"}


def test_a_counted_run_ends_when_its_board_goes(rack, board, monkeypatch):
    monkeypatch.setattr(fleet, "GIVE_UP_S", -board.window_s)
    readings = monitor(rack(board).urls, count=5)
    board.plugged = False
    with pytest.raises(SidebandError, match="pump went silent"):
        list(readings)


def test_other_rules_are_never_read_as_ours(rack, watch, running, board):
    board.about = {"kind": "rules", "layout": "another"}
    running(board)
    watched = watch(rack(board).urls)
    assert "sideband flash" in until(lambda: watched.of("event"))[0]["text"]
    assert watched.states() == {"pump": "stale"}


def test_a_board_that_cannot_be_understood_does_not_end_the_others(rack, watch, board, with_model):
    with_model.about["classes"].pop()
    watched = watch(rack(board, with_model).urls)
    with_model.windows += 1
    assert "cannot read" in until(lambda: watched.of("event"))[0]["text"]
    watched.window(board)
    assert watched.states() == {"pump": "ok", with_model.serial: "stale"}


def test_one_board_on_two_ports_is_refused(rack, board):
    with pytest.raises(SidebandError, match="reach the same board"):
        monitor(rack(board, replace(board)).urls, count=1)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "no board is attached"),
        (["--all"], "no board is attached"),
        (["--port", "no-such-port"], "does not exist"),
        (["--port", "virtual", "--port", "VIRTUAL"], "once"),
        (["--port", "COM3", "--model", "m"], "--port virtual"),
        (["--port", "virtual", "--count", "0"], "1 or more"),
        (["--port", "virtual", "--max-mb", "nan"], "--max-mb"),
        (["--port", "virtual", "--web-port", "70000"], "--web-port"),
        ([f"--port=no-such-port-{n}" for n in range(151)], "too many"),
    ],
)
def test_bad_usage_is_explained(sideband, arguments, words):
    done = sideband("monitor", *arguments)
    assert (done.exit_code, done.stdout) == (2, "")
    assert words in done.stderr
