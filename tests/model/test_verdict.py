from dataclasses import replace

import numpy as np
import pytest

from sideband import Recording, predict
from sideband.analysis import Reason, Status, relative_error
from sideband.errors import InputError
from sideband.features import Measurement
from sideband.model import Envelope
from sideband.model.verdict import judge

CLASSES = ["a", "b", "c"]


def window(rows, reason=Reason.NONE, supply_hz=60.0, amps=2.0):
    return Measurement(np.array(rows, np.float32), reason, supply_hz, (amps,) * 3)


def judged(windows, has_proba=True):
    envelope = Envelope.learned_from([window([[0]])])
    return judge(windows, envelope, lambda rows: rows, CLASSES, has_proba)


def test_the_phases_probabilities_are_averaged_and_not_voted_on():
    verdict = judged([window([[0.6, 0.4, 0], [0.6, 0.4, 0], [0, 1, 0]])])
    assert (verdict.label, verdict.confidence) == ("b", pytest.approx(0.6))


def test_votes_give_no_confidence_and_a_tie_gives_no_label():
    majority = judged([window([[0, 0, 1], [1, 0, 0], [0, 0, 1]])], has_proba=False)
    assert (majority.label, majority.confidence) == ("c", None)
    assert judged([window(np.eye(3))], has_proba=False).label == "unknown"


def test_a_verdict_needs_more_than_half_of_the_windows():
    fit, clipped = window([[0, 1, 0]]), window([[1, 0, 0]], Reason.CLIPPED)
    assert judged([clipped, fit]).label == "unknown"
    verdict = judged([clipped, fit, fit])
    assert (verdict.label, verdict.confidence) == ("b", 1)
    assert verdict.reason.startswith("1 of 3 windows left out: the current clips")


@pytest.mark.parametrize(
    ("changed", "words"),
    [
        ({"supply_hz": 50.0}, "the supply is 50.0 Hz, outside the 57.1 to 63 Hz"),
        ({"amps": 6.0}, "the current is 6 A, outside the 1.33 to 3 A"),
        ({"amps": 0.667}, "the current is 0.667 A"),
    ],
)
def test_conditions_that_were_never_learned_are_named(changed, words):
    verdict = judged([window([[1, 0, 0]], **changed)])
    assert verdict.label == "unknown"
    assert words in verdict.reason


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda amps: amps * 0, "stopped"),
        (lambda amps: amps * [[1], [0], [1]], "a channel shows no current"),
        (lambda amps: amps.clip(-amps.std(), amps.std()), "clips"),
        (lambda amps: np.random.default_rng(0).normal(0, 2, amps.shape), "no supply line"),
        (lambda amps: amps[:, :5000], "lasts 0.5 s, and the model needs 2 s"),
        (lambda amps: amps[:2], "2 channels"),
    ],
)
def test_a_recording_that_is_unfit_is_unknown_with_the_reason(network, motors, spoil, words):
    recording = motors.entries[0].load()
    (verdict,) = predict(network, Recording(spoil(recording.samples), recording.rate_hz))
    assert (verdict.label, verdict.confidence) == ("unknown", None)
    assert words in verdict.reason


def test_a_recording_without_the_models_band_is_unknown(network, motors):
    (verdict,) = predict(network, Recording(motors.entries[0].load().samples[:, ::10], 1000))
    assert verdict.label == "unknown"
    assert "1000 samples a second" in verdict.reason


def test_only_the_healthy_class_shows_as_ok(network):
    assert network.classes == ["broken_bars", "healthy"]
    assert [network.status(0), network.status(1)] == [Status.ALARM, Status.OK]
    with pytest.raises(InputError, match="not one of the classes"):
        replace(network, healthy="fine")


def test_nan_agrees_with_nan_alone():
    assert relative_error([np.nan, 202, 0.5], [np.nan, 200, 0.5]) == pytest.approx(0.01)
    assert relative_error([np.nan], [1]) == relative_error([1], [np.nan]) == np.inf
