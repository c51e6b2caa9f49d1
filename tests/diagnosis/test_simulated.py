from dataclasses import replace

import pytest

from diagnose_simulated import trial
from sideband.diagnosis import diagnose
from sideband.simulator import plant_scenario, record


def test_moderate_faults_are_found_on_simulated_motors():
    counts = trial(range(8))
    assert counts["faults found"] == (8, 8)
    assert counts["false alarms"] == counts["false alarms, with no baseline"] == (0, 8)
    assert counts["with a decoy shaft line: broken rotors called ok"] == (0, 2)
    assert counts["with a nameplate 10 rpm off: broken rotors called ok"] == (0, 2)


@pytest.mark.parametrize(
    ("seed", "label", "error_rpm", "wrong"),
    [(100188, "broken_bars", 10, {"ok"}), (100028, "healthy", -10, {"watch", "alarm"})],
)
def test_the_current_corrects_the_load_of_a_large_motor_whose_nameplate_is_off(
    seed, label, error_rpm, wrong
):
    motor = plant_scenario(seed, label)
    plate = replace(motor.nameplate, rated_rpm=motor.nameplate.rated_rpm + error_rpm)
    assert diagnose(record(motor, 30), plate).findings["rotor"].state not in wrong
