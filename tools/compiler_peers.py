"""Other exporters' C for a fitted pipeline, each with a scaler written for it and one entry point.

Call `forms` in a process of its own: importing emlearn makes NumPy raise on floating-point errors.
"""

import contextlib
import copy
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sideband import ctext, toolchain


@dataclass(frozen=True)
class Form:
    """Files that define `int label(const float *x)`."""

    name: str
    files: dict[str, str]
    flags: tuple[str, ...] = ()
    sources: tuple[Path, ...] = ()


def forms(pipeline: Any, peers: tuple[str, ...]) -> list[Form]:
    writers = {"emlearn": _emlearn, "m2cgen": _m2cgen, "CMSIS-DSP": _cmsis, "tl2cgen": _tl2cgen}
    # emlearn builds in the working folder.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        return [form for peer in peers for form in writers[peer](pipeline)]


def _floats(name: str, values: np.ndarray) -> str:
    return ctext.array(name, values.astype(np.float32))


def _entry(pipeline: Any, code: str, ending: str, kind: str = "float", gain: float = 1) -> str:
    """The peer's code; then `label`, which scales x into z[] and goes on with `ending`."""
    count, tables, value = pipeline.n_features_in_, "", "x[i]"
    if len(pipeline) == 1 and kind == "float":
        return f"{code}\nint label(const float *z) {{ {ending} }}\n"
    if len(pipeline) > 1:
        means, gains = pipeline[0].mean_, gain / pipeline[0].scale_
        tables = _floats("means", means) + _floats("gains", gains)
        value = "(x[i] - means[i]) * gains[i]"
    item = {"union Entry": "z[i].fvalue"}.get(kind, "z[i]")
    return (
        f"#include <stdint.h>\n{code}\n{tables}\nint label(const float *x) {{ {kind} z[{count}];\n"
        f"for (int i = 0; i < {count}; i++) {item} = {value};\n{ending} }}\n"
    )


def _emlearn(pipeline: Any) -> Iterator[Form]:
    import emlearn

    model, count = pipeline[-1], pipeline.n_features_in_
    call = f"return peer_predict(z, {count});"

    def form(
        name: str, code: str, ending: str = call, kind: str = "float", gain: float = 1
    ) -> Form:
        files = {"main.c": _entry(pipeline, code, ending, kind, gain)}
        return Form(f"emlearn {name}", files, (f"-I{emlearn.includedir}",))

    match type(model).__name__:
        case "MLPClassifier":
            # Its other method, "inline", raises ValueError in 0.23.2.
            yield form("float", emlearn.convert(model).save(name="peer"))
        case "GaussianNB":
            yield form("fixed point", emlearn.convert(model).save(name="peer"))
        case "KNeighborsClassifier":
            # It takes whole numbers only: this is the finest step whose sums cannot overflow.
            gain, scaled = 1024, copy.deepcopy(model)
            scaled._fit_X = model._fit_X * gain
            rows = len(scaled._fit_X)
            ending = (
                f"static EmlNeighborsDistanceItem found[{rows}]; int16_t best = -1;"
                f"eml_neighbors_predict(&peer, z, {count}, found, {rows}, &best); return best;"
            )
            yield form("int16", emlearn.convert(scaled).save(name="peer"), ending, "int16_t", gain)
        case _:
            converted = emlearn.convert(model, method="inline", dtype="float")
            yield form("float", converted.save(name="peer"))


def _m2cgen(pipeline: Any) -> Iterator[Form]:
    import m2cgen

    sys.setrecursionlimit(100_000)
    code = m2cgen.export_to_c(pipeline[-1])
    yield Form("m2cgen", {"main.c": _entry(pipeline, code, "return score(z) > 0;", "double")})


def _cmsis(pipeline: Any) -> Iterator[Form]:
    model = pipeline[-1]
    settings = (
        *(*model.support_vectors_.shape, ctext.number(model.intercept_[0])),
        *("duals", "vectors", "classes", ctext.number(model._gamma)),
    )
    code = "\n".join(
        [
            '#include "dsp/svm_functions.h"',
            _floats("duals", model.dual_coef_),
            _floats("vectors", model.support_vectors_),
            ctext.array("classes", np.arange(2, dtype=np.int32)),
            f"static const arm_svm_rbf_instance_f32 svm = {{{', '.join(map(str, settings))}}};",
        ]
    )
    ending = "int32_t best; arm_svm_rbf_predict_f32(&svm, z, &best); return best;"
    source = toolchain.CMSIS / "Source" / "SVMFunctions" / "arm_svm_rbf_predict_f32.c"
    files = {"main.c": _entry(pipeline, code, ending)}
    yield Form("CMSIS-DSP", files, tuple(toolchain.CMSIS_FLAGS), (source,))


def _tl2cgen(pipeline: Any) -> Iterator[Form]:
    import tl2cgen
    import treelite

    model = treelite.sklearn.import_model(pipeline[-1])
    # The margin is enough for a label, and spares it an exponential.
    ending = "double margin = 0; predict(z, 1, &margin); return margin > 0;"
    for name, quantize in (("tl2cgen", 0), ("tl2cgen ranks", 1)):
        with tempfile.TemporaryDirectory() as folder:
            tl2cgen.generate_c_code(model, folder, params={"quantize": quantize})
            files = {path.name: path.read_text() for path in Path(folder).glob("*.[ch]")}
        files["entry.c"] = _entry(pipeline, '#include "header.h"', ending, "union Entry")
        yield Form(name, files)
