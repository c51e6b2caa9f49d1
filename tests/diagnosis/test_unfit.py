import json
import string
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sideband.diagnosis import Record, diagnose
from sideband.diagnosis.findings import explain
from sideband.diagnosis.rules import RULES
from sideband.diagnosis.wording import WORDING
from sideband.errors import InputError
from sideband.nameplate import Nameplate

PLATE = Nameplate(poles=4, rated_rpm=1455, rated_amps=10, rated_hz=50)
RNG = np.random.default_rng


def stalled(x):
    x[:, 4003:4300] = x[:, 4002:4003]
    return x


def jittered(x):
    """A logger that is timed by software: its clock wanders."""
    at = np.arange(x.shape[1]) + np.cumsum(RNG(0).normal(0, 0.03, x.shape[1]))
    return np.array([np.interp(at, np.arange(x.shape[1]), row) for row in x])


TIME_S = np.arange(10_000) / 1000
SPOILED = {
    "stopped": lambda x: RNG(0).normal(0.3, 0.007, x.shape),
    "stopped, exactly": lambda x: 0 * x,
    "no_supply": lambda x: RNG(0).normal(0, 1, x.shape),
    "clipped": lambda x: x.clip(-11, 11),
    "unsteady, a start": lambda x: x * np.where(TIME_S < 0.6, 6, 1),
    "unsteady, a late start": lambda x: x * (TIME_S > 3),
    "unsteady, a stop": lambda x: x * (TIME_S < 8),
    "stalled": stalled,
    "jitter": jittered,
    "stalled, now and then": lambda x: np.delete(x, RNG(0).integers(0, 10_000, 20), axis=1),
    # Its second harmonic lies at twice the slip frequency.
    "stalled, between buffers": lambda x: np.delete(x, np.arange(300, 10_000, 667), axis=1),
    "noisy": lambda x: x + RNG(0).normal(0, 3, x.shape),
    "too_short": lambda x: x[:, :45],
    "too_short, one sample": lambda x: x[:, :1],
}


@pytest.mark.parametrize("name", SPOILED)
@pytest.mark.parametrize("channels", [1, 3])
def test_an_unfit_recording_is_unknown_and_says_why(currents, name, channels):
    sound = currents(seconds=10, pairs=[(24.25, -50)], channels=channels)
    found = diagnose(replace(sound, samples=SPOILED[name](sound.samples)), PLATE)
    assert not found.judged
    assert found.findings["rotor"].code == name.split(",")[0]
    json.dumps(found.to_dict(), allow_nan=False)


def test_clipping_hides_no_fault_that_shows_despite_it(currents):
    broken = currents(seconds=10, pairs=[(24.25, -45)], lower=[(3, -30)])
    assert (
        diagnose(replace(broken, samples=broken.samples.clip(-12, 12)), PLATE)
        .findings["rotor"]
        .flagged
    )


def test_a_drive_that_ramps_is_not_ok(currents):
    assert (
        diagnose(currents(drift_hz=1.0, pairs=[(24.25, -50)]), PLATE).findings["rotor"].state
        == "unknown"
    )


def test_what_cannot_be_a_motor_is_refused(currents):
    sound = currents(seconds=1)
    with pytest.raises(InputError, match="--channels"):
        diagnose(replace(sound, samples=np.tile(sound.samples, (2, 1))))
    with pytest.raises(InputError, match="100 samples a second"):
        diagnose(replace(sound, rate_hz=100))
    for gain in (1, 0, 23):  # the same phase twice, an idle probe, a voltage
        with pytest.raises(InputError, match="not like two phases"):
            diagnose(replace(sound, samples=sound.samples[0] * np.array([[1], [gain]])))
    with pytest.raises(InputError, match="rpm is nan"):
        diagnose(sound, rpm=np.nan)


@given(
    hz=st.floats(1, 200),
    seconds=st.floats(0.01, 4),
    rate_hz=st.sampled_from([250, 600, 1000, 3333.3, 20_000]),
    rpm=st.none() | st.floats(1, 7000),
    plate=st.builds(
        Nameplate,
        poles=st.none() | st.sampled_from([2, 4, 12, 120]),
        rated_rpm=st.none() | st.floats(10, 60_000),
        rated_amps=st.none() | st.floats(0.001, 100),
        rotor_bars=st.none() | st.integers(6, 1000),
        bearing_balls=st.none() | st.integers(3, 100),
    ),
)
def test_any_sine_and_nameplate_give_an_answer_and_no_fault(
    currents, hz, seconds, rate_hz, rpm, plate
):
    found = diagnose(currents(hz=hz, seconds=seconds, rate_hz=rate_hz), plate, rpm)
    assert not any(finding.flagged for finding in found.findings.values())
    assert "nan" not in json.dumps(found.to_dict(), allow_nan=False).split()


def test_every_rule_has_wording_that_its_record_fills():
    assert {rule.code for rule in RULES} == set(WORDING)
    record = Record.from_array(np.ones_like(Record().to_array()))
    for at, rule in enumerate(RULES):
        finding = explain(record, (at,) * 4, (1.0,), "file").findings[rule.findings[0]]
        assert not any(field for _, field, _, _ in string.Formatter().parse(finding.reason))
        assert finding.advice.endswith(".")
