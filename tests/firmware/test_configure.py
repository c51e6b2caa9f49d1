import json

import pytest

from probe_analysis import Probe
from sideband.device.build import build_image
from sideband.device.virtual import VirtualBoard


@pytest.fixture
def configure(sideband):
    with VirtualBoard(build_image("disco_f411ve", Probe()).elf, "disco_f411ve") as virtual:

        def run(*options):
            return sideband("configure", "--port", virtual.url, *options)

        run.json = lambda *options: json.loads(run(*options, "--json").stdout)
        run.virtual = virtual
        yield run


def given(result):
    return {name: value for name, value in result["nameplate"].items() if value is not None}


def test_what_is_not_given_stays_and_all_outlasts_a_power_cut(configure):
    configure("--name", "Pumpe Süd [3] 泵", "--poles", 4, "--rated-amps", 3.02)
    assert "Saved" in configure("--rated-rpm", 1715.3, "--amps-per-count", 0.125).stdout
    configure.virtual.power_on()
    result = configure.json()
    assert (result["name"], result["changed"]) == ("Pumpe Süd [3] 泵", False)
    assert given(result) == {"poles": 4, "rated_rpm": 1715.3, "rated_amps": 3.02}
    assert result["amps_per_count"] == [0.125] * 3
    assert result["zero_counts"] == [2048] * 3  # 1.5 V on this board's 3 V rail
    assert [event["text"] for event in result["events"]] == [
        "restart: power came on",
        "settings changed",
        "settings changed",
        "restart: power came on",
    ]
    assert given(configure.json("--clear-nameplate", "--poles", 2)) == {"poles": 2}


def test_a_preset_is_written_once(configure):
    result = configure.json("--sensor", "mcr1101-20-3", "--channels", 1)
    assert result["amps_per_count"] == pytest.approx([3.3 / 4096 / 0.066] * 3)
    assert result["channels"] == 1
    operations = configure.virtual.snapshot().flash_operations
    assert not configure.json("--sensor", "mcr1101-20-3")["changed"]
    assert configure.virtual.snapshot().flash_operations == operations


def test_bad_values_are_explained_and_change_nothing(configure):
    configure("--poles", 4, "--rated-hz", 50)
    operations = configure.virtual.snapshot().flash_operations
    for options, words in [
        (("--name", "泵" * 22), "66 bytes"),
        (("--name", "a\x1b[2J"), "control characters"),
        (("--amps-per-count", 0), "amperes per count is 0"),
        (("--amps-per-count", "nan"), "amperes per count is nan"),
        (("--amps-per-count", 1e300), "amperes per count is 1e+300"),
        (("--sensor", "acs712"), "choose from mcr1101-20-5"),
        (("--rated-rpm", 1750), "turns below 1500"),
        (("--rated-rpm", 1499.99999), "turns below 1500"),
    ]:
        result = configure("--name", "changed", *options)
        assert (result.exit_code, words in result.stderr) == (2, True), result.stderr
    assert configure.virtual.snapshot().flash_operations == operations
