import ctypes
import json
import re

import numpy as np
import pytest

from sideband import toolchain


@pytest.fixture
def export(network, sideband, tmp_path):
    network.save(tmp_path / "model")
    return lambda *options: sideband(
        "export", tmp_path / "model", "--out", tmp_path / "c", *options
    )


def test_the_header_stands_alone_and_its_costs_are_reported(export, network, motors, tmp_path):
    found = json.loads(export("--name", "pump", "--json").stdout)
    weights = 40 * 10 + 10
    assert 4 * weights < found["flash_bytes"] < found["image_flash_bytes"] < 448 * 1024
    assert weights < found["instructions"] < 10 * weights
    assert 1e6 < found["instructions_per_verdict"] < 3.5e6
    assert (tmp_path / "c" / "features_config.h").exists()

    source = tmp_path / "c" / "use.c"
    source.write_text('#include "pump.h"\nint use(const float *x) { return pump_predict(x); }\n')
    toolchain.zig_cc(["-shared", "-O2", source, "-o", tmp_path / "use.so"])
    use = ctypes.CDLL(str(tmp_path / "use.so")).use
    for entry in motors.entries:
        row = network.features.measure(entry.load(), entry.nameplate)[0].rows[0]
        assert network.classes[use(np.ascontiguousarray(row).ctypes)] == entry.label


def test_a_model_that_does_not_fit_fails_in_bytes(export, tmp_path):
    result = export("--flash-bytes", 500)
    assert result.exit_code == 2
    assert re.search(r"[\d,]+ more than the 500", result.stderr)
    assert not (tmp_path / "c").exists()


def test_a_lossy_form_needs_data_and_prints_its_agreement(export, motors):
    assert "--calibration DATASET" in export("--precision", "int8").stderr
    result = export("--precision", "int16", "--calibration", motors.folder)
    assert "24 of 24 calibration rows keep their label" in result.stdout
