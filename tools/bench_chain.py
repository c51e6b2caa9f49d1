"""Count a three-phase verdict on 2 s: our chain against stock CMSIS-DSP f32 calls with emlearn.

Both are built with the firmware's flags and run on the emulated Cortex-M4F. The stock chain has
one arm_fir_decimate_f32 a phase with the fewest taps that meet our filter's specification, and
arm_rfft_fast_f32. CMSIS-DSP has no peak picking and no checks on a window, so it is lent ours.
"""

import argparse
import contextlib
import multiprocessing
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import count
from pathlib import Path

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from design_decimator import equiripple, meets_specification
from sideband import ctext, simulator
from sideband.analysis import CCode, Setup
from sideband.compiler import lower
from sideband.device.virtual import Rows
from sideband.features import Peaks
from sideband.features.host_build import chip_build, setup_words
from sideband.model import Envelope, Model
from sideband.sampling import BLOCK_FRAMES, CHANNELS, WORKSPACE_BYTES, Calibration

CLOCK_HZ = 96e6
SETUP = Setup(Calibration.preset())

_FINISH = """\
#include "analysis.h"

int finish(float *values) {
    analysis_result_t result;
    analysis_finish(&result);
    for (uint32_t i = 0; i < result.value_count; i++)
        values[i] = result.values[i];
    return (int)result.value_count;
}
"""
_LENT = '#define periodogram_add our_periodogram_add\n#include "periodogram.c"\n'
_SCALED_NET = """\
static inline void model_predict_proba(const float *x, float *p) {
    float scaled[FEATURES_COUNT];
    for (int i = 0; i < FEATURES_COUNT; i++)
        scaled[i] = (x[i] - scaler_means[i]) * scaler_gains[i];
    eml_net_predict_proba(&net, scaled, FEATURES_COUNT, p, 2);
}"""


@dataclass(frozen=True)
class Chain:
    instructions: int
    cycles: int
    latency_ms: float  # from the last sample to the verdict
    flash_bytes: int
    features: np.ndarray
    probabilities: np.ndarray
    profile: dict[str, int]  # instructions by function


def _counts(seed: int, label: str) -> np.ndarray:
    recording = simulator.run(simulator.random_scenario(seed, label), 2.0)
    samples = recording.samples * 5 / recording.samples.std()
    return simulator.Sensor().counts(samples, np.random.default_rng(seed))


def _trained(features: Peaks, motors: int) -> Pipeline:
    """The paper's network: 40 standardised inputs, 10 ReLU units, two classes."""
    labels = ["healthy", "broken_bars"] * (motors // 2)
    rows = [features.reference(_counts(*motor), SETUP).rows for motor in enumerate(labels)]
    pipeline = make_pipeline(StandardScaler(), MLPClassifier((10,), random_state=0))
    with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
        return pipeline.fit(np.concatenate(rows, dtype=float), np.repeat(labels, CHANNELS))


def _emlearn_source(network: MLPClassifier) -> str:
    import emlearn

    # It builds in ./tmp as it converts.
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        return emlearn.convert(network, method="loadable").save(name="net")


def stock_code(model: Model, pipeline: Pipeline) -> CCode:
    features = model.features
    assert isinstance(features, Peaks)
    factor = features.decimator.factor
    designs = (equiripple(length, factor) for length in count(10 * factor))
    taps = next(taps for taps in designs if meets_specification(taps, factor))
    tables = [
        ctext.defines({"STOCK_TAPS": len(taps)}),
        ctext.array("stock_taps", taps.astype(np.float32)),
        ctext.array("stock_long_window", features.fft.window),
        ctext.array("stock_short_window", features.welch.window),
    ]
    # Importing emlearn changes how NumPy treats floating-point errors.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        network = pool.submit(_emlearn_source, pipeline[-1]).result()
    classifier = [
        network,
        ctext.array("scaler_means", pipeline[0].mean_.astype(np.float32)),
        ctext.array("scaler_gains", (1 / pipeline[0].scale_).astype(np.float32)),
        _SCALED_NET,
    ]
    ours = model.c_code()
    kept = tuple(s for s in ours.sources if s not in ("dsp/decimator.c", "dsp/periodogram.c"))
    swapped = {
        "stock_tables.h": ctext.header("stock_tables.h", __name__, *tables),
        "model.h": ctext.header("model.h", __name__, *classifier),
        "stock_chain.c": Path(__file__).with_name("stock_chain.c").read_text("utf-8"),
        "lent.c": _LENT,
    }
    return CCode(kept, ours.generated | swapped)


def run_chain(code: CCode, counts: np.ndarray, *flags: str) -> Chain:
    code += CCode(generated={"finish.c": _FINISH})
    blocks = counts.reshape(-1, BLOCK_FRAMES * CHANNELS)
    values = np.zeros(256, np.float32)
    with chip_build(code, ["analysis_begin", "analysis_feed", "finish"], *flags) as bench:
        memory = bench.buffer(WORKSPACE_BYTES), bench.buffer(setup_words(SETUP))
        runs = [
            bench.call("analysis_begin", *memory),
            bench.map("analysis_feed", Rows(blocks[:-1])),
            bench.call("analysis_feed", blocks[-1]),
            bench.call("finish", values),
        ]
    profile: dict[str, int] = {}
    for run in runs:
        for name, cost in run.profile.items():
            profile[name] = profile.get(name, 0) + cost.instructions
    return Chain(
        sum(run.instructions for run in runs),
        sum(run.cycles for run in runs),
        sum(run.cycles for run in runs[-2:]) / CLOCK_HZ * 1e3,
        bench.flash_bytes,
        values[: CHANNELS * 40],
        values[: runs[-1].value][-2:],
        dict(sorted(profile.items(), key=lambda item: -item[1])),
    )


def compare(motors: int = 20) -> dict[str, Chain]:
    """Both chains on a simulated motor that the network has not seen."""
    features = Peaks()
    pipeline = _trained(features, motors)
    model = Model(features, lower(pipeline), Envelope())
    counts = _counts(1000, "broken_bars")
    emlearn = find_spec("emlearn")
    if emlearn is None or emlearn.origin is None:
        raise SystemExit("the stock chain needs emlearn: run make bench-setup")
    include = f"-I{Path(emlearn.origin).parent}"
    return {
        "sideband": run_chain(model.c_code(), counts),
        "stock": run_chain(stock_code(model, pipeline), counts, include),
    }


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    chains = compare()
    for name, chain in chains.items():
        print(
            f"{name}: {chain.instructions:,} instructions, {chain.cycles:,} cycles, "
            f"{chain.latency_ms:.1f} ms after the last sample, {chain.flash_bytes:,} B of flash, "
            f"probabilities {chain.probabilities}"
        )
        for function, instructions in list(chain.profile.items())[:9]:
            print(f"    {function:<32}{instructions:>12,}")
    ours, stock = chains.values()
    print(
        f"{stock.instructions / ours.instructions:.2f}x fewer instructions, "
        f"{stock.cycles / ours.cycles:.2f}x fewer cycles"
    )


if __name__ == "__main__":
    main()
