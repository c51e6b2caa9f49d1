"""Named arrays, as MATLAB and NumPy keep them, to a table."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from sideband.errors import InputError
from sideband.recordings.limits import check_columns, check_values
from sideband.recordings.names import names_a_current, names_a_voltage
from sideband.recordings.quantities import key, parse_unit, split_units, stated_rate_hz
from sideband.recordings.table import ArrayTable, Column

_SETTING_VALUES = 16  # an array this small, beside a longer one, is a setting
_TIMES = re.compile(r"t|tout|time(s|stamps?|vec(tor)?|axis)?|zeit")
_UNITS = re.compile(r"[xy]?units?")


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
    lengths = {name: max(v.shape) for name, v in numeric.items() if v.size > 1}
    longest = max(lengths.values(), default=0)
    lengths = {name: n for name, n in lengths.items() if n == longest or n > _SETTING_VALUES}
    times = [name for name in lengths if _TIMES.fullmatch(key(split_units([_leaf(name)])[0][0]))]
    chosen = _samples({name: numeric[name] for name in lengths if name not in times}, wanted)
    near = _near(chosen[0], numeric)
    chosen += [name for name in near if name in times and lengths[name] == lengths[chosen[0]]][:1]
    check_values(sum(numeric[name].size for name in chosen))
    leaves = list(map(_leaf, chosen))
    # In Ia.data beside Va.data, it is the structure that has the name.
    headings = [n if leaves.count(_leaf(n)) > 1 else _leaf(n) for n in chosen]
    columns: list[Column] = []
    arrays: list[np.ndarray] = []
    for name, whole in zip(
        chosen, named_columns(headings, [numeric[n] for n in chosen]), strict=True
    ):
        array = np.asarray(numeric[name]).squeeze()
        if array.ndim > 2:
            raise InputError(f"holds an array of shape {array.shape}: save one recording to a file")
        rows = np.atleast_2d(array if array.shape[0] < array.shape[-1] else array.T)
        check_columns(len(rows))
        unit = whole.unit or _stated_unit(name, variables, ("s",) if name in times else ("A", "V"))
        heading = whole.name if array.ndim == 1 or names_a_voltage(whole.name) else ""
        columns += [Column(len(arrays) + at + 1, heading, unit) for at in range(len(rows))]
        arrays += list(rows)
    settings = [
        (_leaf(n), str(np.asarray(numeric[n]).item())) for n in near if numeric[n].size == 1
    ]
    return ArrayTable(columns, arrays, stated_rate_hz(settings))


def _samples(arrays: Mapping[str, Any], wanted: str | None) -> list[str]:
    """The vectors of one table, or else one array."""

    def one_table(names: list[str]) -> bool:
        currents = [_leaf(name) for name in names if names_a_current(_leaf(name))]
        vectors = all(arrays[name].size == max(arrays[name].shape) for name in names)
        return bool(names) and vectors and len(set(currents)) == len(currents)

    inside = [name for name in arrays if wanted and key(name).startswith(key(wanted) + ".")]
    names = inside or list(arrays)
    if inside or not wanted:
        currents = [name for name in names if names_a_current(_leaf(name))]
        for chosen in (names, currents):
            if one_table(chosen) or len(chosen) == 1:
                return chosen
    return [pick(names, None if inside else wanted, "array of samples")]


def _leaf(name: str) -> str:
    return name.rpartition(".")[2]


def _near(name: str, others: Iterable[str]) -> list[str]:
    """Its attributes, then what is in its structure, then what is outside that."""
    near = [n for n in others if f"{name}.".startswith(n.removesuffix(_leaf(n)))]
    return sorted(near, key=lambda n: -n.count("."))


def _stated_unit(name: str, variables: Mapping[str, Any], bases: Sequence[str]) -> str:
    stating = [n for n, v in variables.items() if _UNITS.fullmatch(key(_leaf(n))) and v.size == 1]
    for other in _near(name, stating):
        unit = np.asarray(variables[other]).item()
        unit = unit.decode(errors="replace") if isinstance(unit, bytes) else str(unit)
        if (parse_unit(unit) or "-")[0] in bases:
            return unit
    return ""
