import functools
import json
import math
import struct
import zlib
from dataclasses import fields, replace
from itertools import islice

import numpy as np
import pytest

import learned_bars
import long_run
from probe_analysis import Probe
from sideband import configure, write_recording
from sideband.analysis import LOAD_FLOATS, Reason, Setup, Status
from sideband.device import protocol
from sideband.device.baseline import read_baseline
from sideband.device.configure import describe_event
from sideband.device.learn import NotLearnedError, forget_baseline, learn
from sideband.device.protocol import BaselineState, Learning
from sideband.device.virtual_port import play
from sideband.diagnosis import Record, Rules, decode, learned, record_of
from sideband.diagnosis.baseline import compared
from sideband.diagnosis.survey import diagnose
from sideband.errors import DeviceError, InputError
from sideband.simulator import Sensor, random_scenario, run

MOTOR = random_scenario(1)
SETUP = Setup(Sensor().calibration, 3, MOTOR.nameplate)


@functools.cache
def counts(load, fault="healthy", severity="moderate", unbalance=None, seed=0):
    """One window. Fed in a loop, every window is exactly this one."""
    motor = MOTOR.again(seed, load).with_fault(fault, severity)
    if unbalance:
        motor = replace(motor, supply=replace(motor.supply, unbalance=unbalance))
    return Sensor().counts(run(motor, 4).samples, np.random.default_rng(seed))


def watch(board, virtual, feed, windows=1):
    play(board, virtual, feed)
    return list(islice(board.readings(), windows))[-1]


def codes(reading):
    return {name: found.code for name, found in decode(reading.outcome, "").findings.items()}


def log(board):
    return [describe_event(event) for event in board.events()]


@pytest.fixture
def commissioned(start):
    def boot(**options):
        board, virtual = start(**options)
        configure(board, nameplate=MOTOR.nameplate)
        return board, virtual

    return boot


@pytest.fixture
def taught(commissioned, tmp_path):
    """A board that has learned the motor at 90 % load. Its flash is in tmp_path."""
    board, virtual = commissioned(flash_file=tmp_path / "flash")
    play(board, virtual, counts(0.9))
    learn(board)
    return board, virtual


def test_a_load_keeps_every_field_that_a_comparison_reads():
    kept = learned.record_of_load(np.ones(LOAD_FLOATS))
    lost = {item.name for item in fields(Record)[:-1] if math.isnan(getattr(kept, item.name))}
    read = set()

    class Watched:
        def __getattr__(self, name):
            read.add(name)
            return getattr(then, name)

    then, *others = (
        record_of(Rules(4).reference(each, SETUP))
        for each in (counts(0.9), counts(0.5), counts(0.9, "bearing", 20))
    )
    for now in (*others, replace(others[0], slip_source=0)):
        compared(now, Watched())
    assert len(read) > 20
    assert not read & lost


def test_drift_shows_only_once_the_motor_is_learned_and_never_becomes_its_baseline(commissioned):
    board, virtual = commissioned()
    worn = counts(0.9, "misalignment", 14)
    assert codes(watch(board, virtual, worn))["mechanical"] == "no_baseline"

    lessons = [counts(0.9, seed=seed) for seed in range(3)]
    play(board, virtual, lessons)
    (load,) = learn(board).loads
    records = [record_of(Rules(4).reference(each, SETUP)) for each in lessons]
    assert load.current_amps == pytest.approx(MOTOR.again(0, 0.9).amps, rel=0.02)
    assert load.shaft_db == pytest.approx(np.mean([r.shaft_db for r in records]), abs=0.01)
    ceilings = np.max([record.race_ceilings_db for record in records], axis=0)
    assert load.race_ceilings_db == pytest.approx(ceilings, abs=0.1)
    assert log(board)[-3:] == ["learning began", "load 1 learned", "learning ended: done"]

    assert codes(watch(board, virtual, counts(0.9, seed=3)))["mechanical"] == "shaft_unchanged"
    reading = watch(board, virtual, worn, 5)
    assert (reading.state, codes(reading)["mechanical"]) == (Status.ALARM, "shaft_rose")
    assert read_baseline(board).loads[0].to_array().tobytes() == load.to_array().tobytes()


def test_another_load_is_unknown_until_it_is_added_but_hides_no_fault(taught):
    board, virtual = taught
    reading = watch(board, virtual, counts(0.5))
    assert (reading.state, reading.outcome.reason) == (Status.UNKNOWN, Reason.LOAD_NOT_LEARNED)
    assert watch(board, virtual, counts(0.5, "inter_turn_short")).outcome.status > Status.OK
    assert watch(board, virtual, counts(0.5, "broken_bars", 3)).outcome.status == Status.ALARM

    board.clear_alarm()
    play(board, virtual, counts(0.5))
    assert learn(board).learned == (1,)
    assert [watch(board, virtual, counts(load)).state for load in (0.5, 0.9)] == [Status.OK] * 2
    again = learn(board)
    assert (len(again.loads), again.learned) == (2, (0,))

    for load in (0.5, 0.7, 0.8, 1.2):
        host = record_of(Rules(4).reference(counts(load), SETUP))
        on_board = record_of(watch(board, virtual, counts(load)).outcome)
        expected = learned.compared_by_load(host, again.loads).to_array()
        assert on_board.to_array() == pytest.approx(expected, rel=1e-3, abs=0.1, nan_ok=True)


def test_a_flagged_motor_is_refused_unless_forced(commissioned):
    board, virtual = commissioned()
    play(board, virtual, counts(0.9, unbalance=0.012))
    with pytest.raises(NotLearnedError, match=r"stator is in watch.*--force"):
        learn(board)
    watch(board, virtual, counts(0.9, unbalance=0.012), 3)
    play(board, virtual, counts(0.9))
    with pytest.raises(NotLearnedError, match="the board is in watch"):
        learn(board)
    assert read_baseline(board).state == BaselineState.NONE
    assert log(board)[-1] == "learning ended: refused, since the motor is flagged"

    play(board, virtual, counts(0.9, unbalance=0.012))
    assert len(learn(board, force=True).loads) == 1
    assert "learning began, forced" in log(board)
    # The supply's unbalance is now known, even at a load that is not.
    assert (
        codes(watch(board, virtual, counts(0.5, unbalance=0.012)))["stator"] == "stator_unchanged"
    )


def test_a_load_that_keeps_changing_is_not_learned(commissioned):
    board, virtual = commissioned()
    play(board, virtual, np.concatenate([counts(0.9), counts(0.9), counts(0.5)]))
    with pytest.raises(NotLearnedError, match="not learned") as caught:
        learn(board, force=True)
    assert (caught.value.baseline.learning, caught.value.baseline.loads) == (
        Learning.NOT_STEADY,
        (),
    )


def test_a_long_press_learns_with_no_pc_and_the_led_shows_it(commissioned):
    board, virtual = commissioned()
    play(board, virtual, counts(0.9))
    virtual.press_button(2.8)
    assert read_baseline(board).learning == Learning.IDLE
    virtual.press_button(3.2)
    virtual.advance(3)
    times_s = [seconds for seconds, _ in virtual.pin_history("PA5")[-5:]]
    assert np.diff(times_s) == pytest.approx(0.5, abs=0.06)
    virtual.advance(8)
    assert len(read_baseline(board).loads) == 1


def test_the_hosts_samples_neither_teach_the_baseline_nor_meet_it(taught):
    board, virtual = taught
    play(board, virtual, None)
    board.ask(protocol.Learn(0, True), protocol.Done)
    operations = virtual.snapshot().flash_operations
    for _ in range(protocol.LEARN_WINDOWS):
        reading = board.replay(counts(0.5), board.settings().setup)
    assert codes(reading)["mechanical"] == "no_baseline"
    assert (read_baseline(board).gathered, virtual.snapshot().flash_operations) == (0, operations)


def test_a_new_calibration_makes_it_stale_until_it_is_learned_afresh(taught):
    board, virtual = taught
    assert configure(board, name="Pump 3").baseline.state == BaselineState.LEARNED
    assert configure(board, amps_per_count=0.0136).baseline.state == BaselineState.STALE
    assert log(board)[-2:] == ["settings changed", "baseline stale"]
    reading = watch(board, virtual, counts(0.9))
    assert (reading.state, reading.outcome.reason) == (Status.UNKNOWN, Reason.BASELINE_STALE)
    assert "stale" in diagnose(port=board, seconds=2).assumptions[-1]

    play(board, virtual, counts(0.5))
    assert [load.load for load in learn(board).loads] == pytest.approx([0.5], abs=0.1)
    assert forget_baseline(board).state == BaselineState.NONE
    assert log(board)[-1] == "baseline forgotten"
    assert codes(watch(board, virtual, counts(0.5)))["mechanical"] == "no_baseline"


def test_it_outlasts_an_image_with_a_model_which_refuses_to_touch_it(taught, start, tmp_path):
    taught[1].power_off()
    board, virtual = start(Probe(), flash_file=tmp_path / "flash")
    for action in (learn, forget_baseline):
        with pytest.raises(DeviceError, match=r"holds a trained model.*sideband flash"):
            action(board)
    virtual.press_button(3.2)
    assert log(board)[-1] == "learning ended: refused, since the image holds a model"
    virtual.power_off()

    board, virtual = start(flash_file=tmp_path / "flash")
    assert codes(watch(board, virtual, counts(0.9)))["mechanical"] == "shaft_unchanged"


def test_a_baseline_of_another_layout_is_never_read(taught, start, tmp_path):
    taught[1].power_off()
    flash = (tmp_path / "flash").read_bytes()
    at = flash.index(struct.pack("<3I", 1, learned.LAYOUT, 1))
    (size,) = struct.unpack_from("<H", flash, at - 4)
    for word in range(3):  # the format, the layout and the count
        other = bytearray(flash)
        other[at + 4 * word] ^= 2
        struct.pack_into("<I", other, at + size, zlib.crc32(other[at - 4 : at + size]))
        (tmp_path / f"{word}").write_bytes(other)
        board, virtual = start(flash_file=tmp_path / f"{word}")
        baseline = read_baseline(board)
        assert (baseline.state, baseline.loads) == (BaselineState.OTHER_VERSION, ())
        assert watch(board, virtual, counts(0.9)).outcome.reason == Reason.BASELINE_STALE
    assert len(learn(board).loads) == 1


def test_a_full_baseline_refuses_another_load_and_loses_no_sample_to_its_saves(start):
    board, virtual = start(Rules(0.5))
    turns = 50 * np.arange(5000)[:, None] / 10_000 - np.arange(3) / 3
    sizes = 1000 * 0.85 ** np.arange(protocol.MAX_LOADS + 1)
    feed = [(np.rint(1862 + size * np.sin(2 * np.pi * turns)).astype(int), 1.5) for size in sizes]
    play(board, virtual, feed)
    with pytest.raises(NotLearnedError, match=r"room for no more.*before that: 12") as caught:
        learn(board, minutes=1)
    amps = [load.current_amps for load in caught.value.baseline.loads]
    assert amps == pytest.approx(sizes[:-1] * 0.01343 / 2**0.5, rel=0.01)
    assert board.health().overruns == 0


@pytest.mark.parametrize("minutes", [0, -1, math.nan, 1e9])
def test_minutes_out_of_range_are_refused(minutes):
    with pytest.raises(InputError, match="--minutes"):
        learn("virtual", minutes=minutes)


def test_the_command_learns_and_diagnose_then_uses_the_boards_baseline(sideband, tmp_path):
    def on_board(*arguments):
        result = sideband(*arguments, "--port", "virtual", "--json")
        return result.exit_code, json.loads(result.stdout)

    write_recording(tmp_path / "short.npz", run(MOTOR.with_fault("inter_turn_short"), 4))
    code, refused = on_board("learn", "--feed", tmp_path / "short.npz")
    assert (code, refused["learning"], refused["loads"]) == (1, "flagged", [])
    assert (
        "just learned"
        in sideband("learn", "--port", "virtual", "--feed", "simulated:healthy:1").stdout
    )
    assert on_board("learn", "--status")[1]["baseline"] == "learned"
    _, found = on_board("diagnose", "--feed", "simulated:misalignment:1", "--seconds", 4)
    assert found["findings"]["mechanical"]["state"] == "watch"
    assert found["baselines"] == ["learned on the board"]
    assert on_board("learn", "--forget")[1]["baseline"] == "none"
    assert sideband("learn", "--forget", "--force").exit_code == 2


def test_a_shift_raises_nothing_and_a_growing_fault_is_flagged_in_time():
    result = long_run.run(16, seed=1, window_s=4, loads=(0.6, 0.9), growth_windows=6)
    assert (result.loads_learned, result.stops, result.load_changes) == (2, 1, 3)
    assert result.passed


def test_one_measured_broken_bar_raises_an_alarm_against_the_learned_motor(measured):
    result = learned_bars.run(measured, loads_nm=(4,), window_s=4, most_healthy=2)
    assert result.healthy == {4: {"ok": 2}}
    assert result.passed
