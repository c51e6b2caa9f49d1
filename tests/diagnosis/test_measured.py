from dataclasses import replace

import pytest

import diagnose_measured as runs
from bench_diagnosis import score, sideband
from sideband.diagnosis import diagnose
from sideband.recordings import open_dataset


def test_every_broken_rotor_is_flagged_and_no_sound_one(measured):
    assert runs.broken_bars(measured) == {
        "faulty flagged for rotor": (12, 12),
        "healthy flagged": (0, 59),
        "unknown, but for the rotor at 0.5 Nm": (0, 71),
        "loads at which severity rises with the bars": (3, 3),
    }


def test_another_load_is_seldom_a_finding(measured):
    flagged, pairs = runs.other_loads(measured)["healthy pairs flagged"]
    assert flagged < 0.002 * pairs


def test_stator_shorts_are_flagged(measured):
    counts = runs.stator_shorts(measured)
    assert (counts["faulty flagged"], counts["healthy flagged"]) == ((46, 48), (0, 4))


def test_switched_shorts_are_timed(measured):
    assert runs.switched_shorts(measured) == {
        "faulty flagged": (12, 12),
        "timed within 0.25 s": (12, 12),
        "healthy flagged": (0, 1),
    }


def test_misalignment_is_mechanical_against_either_baseline(measured):
    assert runs.misalignment(measured) == {
        "misaligned flagged mechanical": (24, 24),
        "misaligned flagged rotor": (0, 24),
        "aligned flagged": (0, 12),
    }


def test_the_benchmark_counts_what_a_tool_said(measured):
    entries = open_dataset(measured / "broken-bars").entries[::10]  # 2 faulty, 6 healthy
    ours, alarmist = score([sideband, lambda *_: (True, True, True)], entries)
    assert (ours.faults_found, ours.healthy_rotor_flagged) == (2, 0)
    assert (alarmist.faults_found, alarmist.healthy_rotor_flagged) == (2, 6)


@pytest.mark.parametrize("rated_rpm", [1750, 1765])
def test_a_wrong_rated_speed_clears_no_broken_rotor(measured, rated_rpm):
    for entry in open_dataset(measured / "broken-bars").entries:
        if entry.label != "healthy":
            found = diagnose(entry.load(), replace(entry.nameplate, rated_rpm=rated_rpm))
            assert found.findings["rotor"].state != "ok", entry.path.name
