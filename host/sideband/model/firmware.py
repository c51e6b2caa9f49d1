"""A model as the C that goes into a firmware image."""

import math
from dataclasses import astuple
from typing import TYPE_CHECKING

import numpy as np

from sideband import ctext
from sideband.analysis import CCode
from sideband.compiler import Compiled, compile_model
from sideband.errors import InputError

if TYPE_CHECKING:
    from sideband.model.model import Model

# Of the 448 KiB for code, the rest is kept for the firmware and its FFT tables.
MAX_MODEL_FLASH_BYTES = 300 * 1024
MAX_MODEL_RAM_BYTES = 3 * 1024
# Three rows of scores and their mean must fit in FEATURES_SPARE_FLOATS.
MAX_CLASSES = 128


def classifier(model: "Model") -> Compiled:
    """The fastest exact form that fits the chip."""
    if len(model.classes) > MAX_CLASSES:
        raise InputError(f"the board takes {MAX_CLASSES} classes, not {len(model.classes)}")
    return compile_model(
        model.graph, flash_bytes=MAX_MODEL_FLASH_BYTES, ram_bytes=MAX_MODEL_RAM_BYTES
    )


def count_instructions(compiled: Compiled, rows: np.ndarray) -> int:
    """For the call that the firmware makes: the mean over these rows, on the emulator."""
    from sideband.device.virtual import Bench, Rows

    name, graph = compiled.name, compiled.graph
    call = f"{name}_predict_proba(x, p);" if graph.has_proba else f"*p = {name}_predict(x);"
    source = f"{compiled.header}\nvoid run(const float *x, float *p) {{ {call} }}\n"
    with Bench(["run"], generated={"run.c": source}) as bench:
        out = np.zeros(len(graph.classes), np.float32)
        return round(bench.map("run", Rows(rows.astype(np.float32)), out).instructions / len(rows))


def _config(model: "Model") -> str:
    anything = (-math.inf, math.inf)
    supply, current = model.envelope.supply_hz or anything, model.envelope.current_amps or anything
    constants = {
        "VERDICT_CLASSES": len(model.classes),
        "VERDICT_HAS_PROBA": int(model.graph.has_proba),
        "VERDICT_SUPPLY_MIN_HZ": supply[0],
        "VERDICT_SUPPLY_MAX_HZ": supply[1],
        "VERDICT_CURRENT_MIN_AMPS": current[0],
        "VERDICT_CURRENT_MAX_AMPS": current[1],
        "VERDICT_NEEDS_RATINGS": int(model.needs.rated),
    }
    plate = np.array([value or 0 for value in astuple(model.needs.nameplate)], np.float32)
    tests = [f"(row)[{column}] == {ctext.number(value)}" for column, value in model.needs.columns]
    statuses = np.array([model.status(label) for label in range(len(model.classes))], np.uint8)
    parts = ctext.defines(constants), ctext.array("verdict_status_of_class", statuses)
    lacks = f"#define VERDICT_LACKS_MEASURE(row) ({' || '.join(tests) or 0})"
    return ctext.header(
        "verdict_config.h", __name__, *parts, ctext.array("verdict_nameplate", plate), lacks
    )


def c_code(model: "Model") -> CCode:
    generated = {"model.h": model.classifier.header, "verdict_config.h": _config(model)}
    features = model.features.c_code(model.graph.used_features)
    return features + CCode(("dsp/analysis_model.c",), generated)
