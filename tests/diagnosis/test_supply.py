import json
from dataclasses import replace

import numpy as np
import pytest

from sideband.diagnosis import diagnose
from sideband.nameplate import Nameplate


@pytest.mark.parametrize("hz", [10, 13.7, 33.3, 49.93, 60.05, 87, 120])
@pytest.mark.parametrize("channels", [1, 3])
def test_any_supply_is_tracked_with_the_rotor_line_beside_it(currents, hz, channels):
    plate = Nameplate(poles=4, rated_rpm=1470, rated_hz=50)
    recording = currents(
        hz=hz, seconds=12, pairs=[((hz - 0.7) / 2, -50)], lower=[(1.4, -35)], channels=channels
    )
    found = diagnose(recording, plate)
    assert found.supply_hz == pytest.approx(hz, abs=0.001)
    assert found.slip == pytest.approx(0.7 / hz, rel=0.02)
    assert found.findings["rotor"].flagged


@pytest.mark.parametrize("rate_hz", [2000, 10_000, 12_800, 44_100, 250_000])
def test_power_quality_matches_its_formulas(currents, rate_hz):
    recording = currents(seconds=2, rate_hz=rate_hz, harmonics=[(5, 0.04), (7, 0.03)], noise=1e-4)
    quality = diagnose(recording).power_quality
    assert quality["rms_amps"] == pytest.approx([10 * np.hypot(1, 0.05)] * 3, rel=1e-3)
    assert quality["thd"] == pytest.approx(0.05, rel=0.01)
    assert quality["harmonics"]["5"] == pytest.approx(0.04, rel=0.01)
    assert quality["unbalance"] < 1e-3


@pytest.mark.parametrize("scale", [1e-4, 1e4])
def test_the_unit_and_an_offset_do_not_matter(currents, scale):
    plain = currents(pairs=[(24.25, -50)], lower=[(3, -35)], seconds=10)
    scaled = replace(plain, samples=(plain.samples + 40) * scale, unit="V")
    expected, found = diagnose(plain), diagnose(scaled)
    assert found.record.rotor_db == pytest.approx(expected.record.rotor_db, abs=0.01)
    assert found.power_quality["unit"] == "V"


def test_the_charts_mark_the_lines_where_they_stand(currents):
    found = diagnose(currents(pairs=[(24.25, -50)], lower=[(3, -35)]))
    levels = {
        mark.label: chart.level_db[abs(chart.hz - mark.hz) < 0.05].max()
        for chart in found.charts[:2]
        for mark in chart.marks
    }
    assert levels["f − 2sf"] == pytest.approx(-35, abs=1)
    assert levels["f + fr"] == pytest.approx(-50, abs=1)
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["slip"] == found.slip
