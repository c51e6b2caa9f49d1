"""What each feature set costs for 2 s of three phases at 10 kS/s: on the host and on the chip."""

import argparse
import time

import numpy as np

from sideband import simulator
from sideband.analysis import Setup, relative_error
from sideband.features import KINDS, from_settings
from sideband.features.host_build import DRIVER, chip_build, driver_result, setup_words
from sideband.sampling import CHANNELS, RATE_HZ, WORKSPACE_BYTES

_REPEATS = 30


def cost(kind: str) -> dict[str, float]:
    """Of all columns, on a simulated motor. `error` is the chip's against the reference."""
    features = from_settings({"kind": kind}).fitted_to(2.0, RATE_HZ, CHANNELS)
    scenario = simulator.random_scenario(0, "broken_bars")
    recording, sensor = simulator.run(scenario, features.window_s), scenario.sensor
    features.measure(recording, scenario.nameplate)
    start = time.process_time()
    for _ in range(_REPEATS):
        features.measure(recording, scenario.nameplate)
    host_ms = 1e3 * (time.process_time() - start) / _REPEATS

    counts = sensor.counts(recording.samples, np.random.default_rng(0))
    setup = Setup(sensor.calibration, nameplate=scenario.nameplate)
    out = np.zeros(WORKSPACE_BYTES // 4, np.float32)
    code = features.c_code(range(len(features.names))) + DRIVER
    with chip_build(code, ["run_features"]) as bench:
        workspace = bench.buffer(WORKSPACE_BYTES)
        run = bench.call("run_features", workspace, setup_words(setup), counts, out)
    found, expected = driver_result(out, run.value, setup), features.reference(counts, setup)
    return {
        "host_ms": host_ms,
        "million_instructions": run.instructions / 1e6,
        "million_cycles": run.cycles / 1e6,
        "flash_kb": bench.flash_bytes / 1e3,
        "error": relative_error(found.rows, expected.rows),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(KINDS))
    for kind in parser.parse_args().kinds:
        print(f"{kind}:", ", ".join(f"{name} {value:.3g}" for name, value in cost(kind).items()))


if __name__ == "__main__":
    main()
