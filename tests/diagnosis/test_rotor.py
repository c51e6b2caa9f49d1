from dataclasses import replace

import pytest

from sideband.diagnosis import diagnose
from sideband.nameplate import Nameplate

PLATE = Nameplate(poles=4, rated_rpm=1455, rated_amps=10, rated_hz=50)  # 3 % slip
SHAFT = (24.25, -50)
BAR = (3.0, -35)


def rotor(recording, plate=PLATE, **options):
    return diagnose(recording, plate, **options).findings["rotor"]


@pytest.mark.parametrize("channels", [1, 2, 3])
@pytest.mark.parametrize("drift_hz", [0, 0.03])
def test_a_line_at_twice_the_slip_frequency_is_a_broken_bar(currents, channels, drift_hz):
    found = diagnose(
        currents(pairs=[SHAFT], lower=[BAR], channels=channels, drift_hz=drift_hz), PLATE
    )
    assert found.findings["rotor"].flagged
    assert found.findings["rotor"].evidence["rotor_db"] == pytest.approx(-35, abs=0.5)
    assert found.slip == pytest.approx(0.03, abs=found.slip_uncertainty)
    assert found.slip_uncertainty < 0.0005
    assert found.slip_source == "shaft line"


def test_the_level_is_corrected_to_rated_load(currents):
    half_load = currents(amps=6.5, pairs=[(24.625, -50)], lower=[(1.5, -40)])
    # 6.5 / 10 of the current, at half of the slip: 1.3 times the level.
    assert rotor(half_load).evidence["rotor_db"] == pytest.approx(-40 + 2.28, abs=0.3)


def test_a_sound_rotor_is_ok(currents):
    assert rotor(currents(pairs=[SHAFT], lower=[(3.0, -55)])).state == "ok"


@pytest.mark.parametrize("poles", [2, 4, 6, 8])
@pytest.mark.parametrize(("level_db", "flagged"), [(-38, True), (-62, False)])
def test_it_works_at_a_slip_of_two_in_a_thousand(currents, poles, level_db, flagged):
    field_rpm = 6000 / poles
    plate = Nameplate(poles=poles, rated_rpm=0.996 * field_rpm, rated_amps=300, rated_hz=50)
    shaft = (0.998 * field_rpm / 60, -50)
    found = diagnose(currents(amps=170, pairs=[shaft], lower=[(0.2, level_db)]), plate)
    assert found.findings["rotor"].state in (("watch", "alarm") if flagged else ("ok",))
    assert found.slip == pytest.approx(0.002, rel=0.05)


def test_a_swinging_load_does_not_follow_slip(currents):
    found = rotor(currents(pairs=[SHAFT, (2.4, -30)]))
    assert found.state == "ok"
    assert found.evidence["swing_hz"] == pytest.approx(2.4, abs=0.01)


def test_a_swinging_load_hides_no_broken_bar(currents):
    assert rotor(currents(pairs=[SHAFT, (2.4, -25)], lower=[BAR])).flagged


def test_with_no_speed_a_swing_is_neither_a_fault_nor_ok(currents):
    for plate in (PLATE, Nameplate()):
        found = rotor(currents(pairs=[(3.0, -30)]), plate)
        assert (found.state, found.code) == ("unknown", "no_slip")
        assert "--rpm" in found.advice


def test_a_tachometer_settles_it(currents):
    swinging = currents(pairs=[(3.0, -30)])
    assert rotor(swinging, rpm=1455).flagged
    assert rotor(swinging, rpm=1463).state == "ok"


@pytest.mark.parametrize(
    ("decoy_hz", "true_line"), [(24.7, []), (24.0, []), (24.37, []), (24.37, [SHAFT])]
)
def test_a_decoy_shaft_line_does_not_clear_a_broken_rotor(currents, true_line, decoy_hz):
    found = rotor(currents(pairs=[(decoy_hz, -40), *true_line], lower=[BAR]))
    assert found.state == "unknown"
    assert "3.00%" in found.reason
    assert f"{1 - decoy_hz / 25:.2%}" in found.reason


def test_a_near_decoy_does_not_clear_a_line_that_the_nameplate_favours(currents):
    assert rotor(currents(pairs=[(24.15, -45), BAR])).code == "slips_disagree"


@pytest.mark.parametrize(
    ("plate", "amps", "line_hz"),
    [(PLATE, 17, 6.0), (PLATE, 15, 5.4), (Nameplate(), 10, 11.0)],
)
def test_a_line_beyond_the_usual_slip_is_not_overlooked(currents, plate, amps, line_hz):
    assert rotor(currents(amps=amps, pairs=[(line_hz, -36)]), plate).state == "unknown"


def test_a_line_at_the_lowest_likely_slip_is_not_taken_for_noise(currents):
    quiet = diagnose(currents(), PLATE).record
    assert rotor(currents(pairs=[(quiet.rotor_hz, -36)])).state == "unknown"


def test_the_nameplate_outvotes_a_decoy(currents):
    assert rotor(currents(pairs=[(24.7, -40), SHAFT], lower=[BAR])).flagged


def test_slot_harmonics_outvote_a_decoy(currents):
    slots = [(28 * 24.25, -55)]
    recording = currents(pairs=[(24.4, -40), *slots], lower=[BAR], rate_hz=5000)
    found = diagnose(recording, replace(PLATE, rotor_bars=28))
    assert found.slip_source == "slot harmonic"
    assert found.slip == pytest.approx(0.03, rel=0.01)
    assert found.findings["rotor"].flagged


@pytest.mark.parametrize("error_rpm", [-10, 10])
@pytest.mark.parametrize("shaft", [[], [(24.75, -50)]])
def test_a_nameplate_ten_rpm_off_neither_hides_a_fault_nor_makes_one(currents, error_rpm, shaft):
    plate = replace(PLATE, rated_rpm=1485 + error_rpm)
    assert rotor(currents(pairs=shaft, lower=[(1.0, -36)]), plate).state != "ok"
    assert not rotor(currents(pairs=shaft, lower=[(1.0, -48)]), plate).flagged


def test_poles_are_inferred_and_said_to_be(currents):
    found = diagnose(currents(pairs=[(50 * 0.97 / 3, -50)], lower=[BAR]))
    assert (found.poles, found.findings["rotor"].flagged) == (6, True)
    assert any("6 poles, inferred" in text for text in found.assumptions)


def test_a_record_too_short_for_its_slip_says_how_long_to_record(currents):
    plate = replace(PLATE, rated_rpm=1494)
    found = rotor(currents(seconds=5, pairs=[(24.9, -50)], lower=[(0.4, -35)]), plate)
    assert (found.state, found.code) == ("unknown", "too_short_for_slip")
    assert "12 s" in found.advice


def test_an_idling_rotor_gives_no_alarm_by_its_correction_alone(currents):
    assert rotor(currents(amps=4.5, pairs=[(24.925, -50)], lower=[(0.3, -45)])).state == "watch"


def test_an_idling_rotor_is_not_ok(currents):
    assert rotor(currents(amps=4.5, pairs=[(24.95, -50)])).code == "light_load"


def test_the_slip_of_a_noiseless_sine_is_not_made_up(currents):
    found = diagnose(currents(noise=0), Nameplate(poles=4, rotor_bars=28))
    assert found.slip is None


def test_a_swing_of_the_currents_size_beside_twice_the_slip_frequency_is_not_flagged(currents):
    light = {"amps": 5, "seconds": 12}
    shaft = (24.8, -50)  # twice the slip frequency is 0.8 Hz
    assert rotor(currents(pairs=[shaft, (0.86, -35)], **light)).state == "unknown"
    assert rotor(currents(pairs=[shaft], lower=[(0.86, -35)], **light)).flagged


def test_a_record_must_be_long_enough_for_a_nameplate_10_rpm_too_low(currents):
    broken = currents(seconds=10, lower=[(0.2, -38)])  # 1497 rpm
    assert rotor(broken, replace(PLATE, rated_rpm=1487)).code == "too_short_for_slip"
