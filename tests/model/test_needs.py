from dataclasses import replace

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from sideband import Nameplate, load_model, predict
from sideband.analysis import Reason, Setup
from sideband.compiler import lower
from sideband.device.export import _rows
from sideband.device.virtual_port import virtual_port
from sideband.features.measures import Measures
from sideband.model import Envelope, Model, Needs
from sideband.recordings import append_recording
from sideband.simulator import random_scenario, record

FEATURES = Measures(window_s=4)
MOTOR = random_scenario(61, "broken_bars")
OTHER = replace(MOTOR.nameplate, rated_amps=9.0)


def rotor_model(nameplates, first_db=-55):
    """It reads the rotor's level alone."""
    rows = np.zeros((2, len(FEATURES.names)))
    rows[:, 0] = first_db, -35
    graph = lower(DecisionTreeClassifier().fit(rows, ["healthy", "broken"]))
    needs = Needs.learned_from(FEATURES, graph.used_features, rows, nameplates)
    return Model(FEATURES, graph, Envelope(), needs=needs)


@pytest.fixture(scope="module")
def broken():
    return record(MOTOR, 4)


def test_a_model_of_one_motor_remembers_its_nameplate(broken, tmp_path):
    rotor_model([MOTOR.nameplate] * 2).save(tmp_path)
    model = load_model(tmp_path)
    assert model.predict(broken).label == "broken"
    assert "--rated-rpm" in model.predict(broken, Nameplate(poles=2)).reason


def test_calibration_rows_are_measured_with_the_nameplate_that_a_verdict_takes(broken, tmp_path):
    model = rotor_model([MOTOR.nameplate] * 2)
    append_recording(tmp_path, broken, "any")
    (own,), (bare,) = (FEATURES.measure(broken, plate) for plate in (MOTOR.nameplate, Nameplate()))
    load = FEATURES.names.index("load")
    assert bare.rows[0, load] == 0 < own.rows[0, load]
    assert _rows(model, tmp_path, {})[0, load] == pytest.approx(own.rows[0, load], rel=1e-3)


def test_a_model_of_many_motors_takes_the_nameplate_from_a_manifest(broken, tmp_path):
    model = rotor_model([MOTOR.nameplate, OTHER])
    assert "--rated-rpm" in model.predict(broken).reason
    file = append_recording(tmp_path, broken, "any", **MOTOR.nameplate.given)
    assert predict(model, file)[0].label == "broken"


def test_a_measure_that_could_not_be_taken_does_not_pass_for_health():
    rows = np.full((1, len(FEATURES.names)), FEATURES.unmeasured[0])
    assert rotor_model([OTHER]).needs.lacks_measures(rows)
    assert not rotor_model([OTHER], first_db=rows[0, 0]).needs.lacks_measures(rows)


def test_the_board_has_the_same_needs(broken):
    model = rotor_model([MOTOR.nameplate] * 2)
    step = FEATURES.names.index("step")  # which one phase cannot show
    model = replace(model, needs=replace(model.needs, columns=((step, 0.0),)))
    calibration = MOTOR.sensor.calibration
    counts = calibration.to_counts(broken.samples)
    setups = [Setup(calibration, 3, Nameplate(poles=6)), Setup(calibration, 1)]
    with virtual_port(analysis=model, idle=True) as (board, _):
        reasons = [board.replay(counts, setup).outcome.reason for setup in setups]
    assert reasons == [Reason.NO_RATINGS, Reason.NOT_MEASURED]
    assert [model.reference(counts, setup).reason for setup in setups] == reasons


def test_a_probes_volts_are_not_judged_as_amperes(broken):
    model = replace(rotor_model([MOTOR.nameplate]), card={"unit": "A"})
    assert model.predict(broken).label == "broken"
    assert "--scale" in model.predict(replace(broken, unit="V")).reason


def test_a_trend_log_is_unknown(broken):
    assert rotor_model([MOTOR.nameplate]).predict(replace(broken, rate_hz=0.01)).label == "unknown"
