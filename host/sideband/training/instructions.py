"""What a classifier costs on the emulated chip."""

from typing import Any

import numpy as np

from sideband.compiler import Compiled
from sideband.errors import DeviceError

# A tree's path depends on the row, so this many are run, evenly spread over the data set.
_ROWS = 24


def count_instructions(compiled: Compiled, rows: np.ndarray) -> dict[str, Any]:
    """The mean `instructions` of the call that the firmware makes, or why they are `uncounted`."""
    from sideband.device.virtual import Bench, Rows

    graph = compiled.graph
    call = "predict_proba(x, p)" if graph.has_proba else "predict(x)"
    kept = "" if graph.has_proba else "p[0] = "
    entry = f"void entry(const float *x, float *p) {{ {kept}{compiled.name}_{call}; }}"
    rows = rows[np.linspace(0, len(rows) - 1, _ROWS).astype(int)].astype(np.float32)
    try:
        with Bench(["entry"], generated={"model.c": compiled.header + entry}) as bench:
            run = bench.map("entry", Rows(rows), np.zeros(len(graph.classes), np.float32))
    except DeviceError as error:
        return {"uncounted": str(error)}
    return {"instructions": round(run.instructions / _ROWS)}
