"""`--port virtual`: what it is fed, and what it remembers."""

import json

import numpy as np
import pytest

from sideband import Nameplate, configure, connect


@pytest.fixture
def scope(tmp_path):
    """Three probes of 0.1 V/A on 2 A rms, beside a trigger."""
    turns = np.arange(2000)[:, None] / 40 - np.arange(3) / 3
    volts = np.column_stack([turns[:, 0] % 2, 0.2 * np.sqrt(2) * np.sin(2 * np.pi * turns)])
    header = "CH1 (V),CH2 (V),CH3 (V),CH4 (V)"
    np.savetxt(tmp_path / "scope.csv", volts, delimiter=",", header=header, comments="")
    return ["--feed", tmp_path / "scope.csv", "--rate", 2000, "--channels", "2,3,4"]


@pytest.mark.parametrize(
    "command", ["collect set --label ok", "doctor", "calibrate", "learn", "monitor", "diagnose"]
)
def test_volts_are_never_fed_as_amperes(sideband, scope, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = sideband(*command.split(), "--port", "virtual", *scope)
    assert result.exit_code == 2
    assert "scope.csv is in V" in result.stderr and "--scale" in result.stderr


def test_volts_are_fed_once_they_are_scaled(sideband, scope):
    options = "--port", "virtual", *scope, "--scale", 10, "--amps", 2, "--json"
    channels = json.loads(sideband("calibrate", *options).stdout)["channels"]
    assert [each["gain_error"] for each in channels] == pytest.approx([0] * 3, abs=0.005)


@pytest.mark.parametrize("command", ["collect set --label ok", "doctor", "calibrate", "monitor"])
def test_a_scale_with_no_file_is_not_passed_over(sideband, command):
    result = sideband(*command.split(), "--port", "virtual", "--scale", 10)
    assert result.exit_code == 2 and "--scale is for the file of --feed" in result.stderr


def test_what_is_saved_outlasts_a_command_beside_it_and_ctrl_c():
    counts = np.full((1, 3), 1862)
    with connect("virtual", feed=counts) as watched:
        assert watched.port == "virtual"
        with pytest.raises(KeyboardInterrupt), connect("virtual", feed=counts) as board:
            configure(board, name="pump", nameplate=Nameplate(poles=4))
            raise KeyboardInterrupt
    settings = configure("virtual").settings
    assert (settings.name, settings.nameplate) == ("pump", Nameplate(poles=4))
