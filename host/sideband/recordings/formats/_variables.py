"""Named arrays, as MATLAB and NumPy keep them, to a table."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sideband.errors import InputError
from sideband.recordings.limits import check_columns, check_values
from sideband.recordings.quantities import key, split_units, stated_rate_hz
from sideband.recordings.table import ArrayTable, Column

_SETTING_VALUES = 16  # an array this small, beside a longer one, is a setting


def pick(names: Sequence[str], wanted: str | None, what: str) -> str:
    """The name that was asked for, or the only one."""
    found = [name for name in names if wanted is None or key(name) == key(wanted)]
    if wanted in names or len(found) == 1:
        return next((name for name in found if name == wanted), found[0])
    if not names:
        raise InputError(f"has no {what}")
    cause = f"no {what} {wanted!r}" if wanted else f"more than one {what}"
    raise InputError(f"has {cause}. Found: {', '.join(names[:40])}. Choose with --variable")


def named_columns(names: Sequence[str], arrays: Sequence[Any]) -> list[Column]:
    return [
        Column(at + 1, name, "s" if array.dtype.kind in "mM" else unit)
        for at, ((name, unit), array) in enumerate(
            zip(split_units(list(names)), arrays, strict=True)
        )
    ]


def table_of(variables: Mapping[str, Any], wanted: str | None) -> ArrayTable:
    """Vectors of one length are the columns of one table. A structure's fields have dots."""
    numeric = {name: v for name, v in variables.items() if v.dtype.kind in "iufcmM" and v.size}
    leaf = {name: name.rpartition(".")[2] for name in numeric}
    lengths = {name: max(v.shape) for name, v in numeric.items() if v.size > 1}
    longest = max(lengths.values(), default=0)
    lengths = {name: n for name, n in lengths.items() if n == longest or n > _SETTING_VALUES}
    times = [
        name for name in lengths if key(split_units([leaf[name]])[0][0]) in ("t", "time", "tout")
    ]
    names = [name for name in lengths if name not in times]
    inside = [name for name in names if wanted and key(name).startswith(key(wanted) + ".")]
    chosen = inside or names
    vectors = all(numeric[name].size == lengths[name] for name in chosen)
    if (wanted and not inside) or not vectors or not chosen:
        chosen = [pick(chosen, None if inside else wanted, "array of samples")]
    # The times and the rate in the same structure come before those outside it.
    owner = chosen[0].rpartition(".")[0]
    near = sorted(
        (n for n in numeric if owner.startswith(n.rpartition(".")[0])), key=lambda n: -n.count(".")
    )
    chosen += [name for name in near if name in times and lengths[name] == lengths[chosen[0]]][:1]
    check_values(sum(numeric[name].size for name in chosen))
    headings, arrays = [], []
    for name in chosen:
        array = np.asarray(numeric[name]).squeeze()
        if array.ndim > 2:
            raise InputError(f"holds an array of shape {array.shape}: save one recording to a file")
        rows = np.atleast_2d(array if array.shape[0] < array.shape[-1] else array.T)
        check_columns(len(rows))
        headings += [leaf[name] if array.ndim == 1 else ""] * len(rows)
        arrays += list(rows)
    settings = [(leaf[n], str(np.asarray(numeric[n]).item())) for n in near if numeric[n].size == 1]
    return ArrayTable(named_columns(headings, arrays), arrays, stated_rate_hz(settings))
