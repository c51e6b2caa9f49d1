"""Named arrays, as MATLAB and NumPy keep them, to a table."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sideband.errors import InputError
from sideband.recordings.limits import check_columns, check_values
from sideband.recordings.names import implied_unit, names_a_current, names_a_voltage
from sideband.recordings.quantities import key, parse_unit, split_units, stated_rate_hz
from sideband.recordings.table import ArrayTable, Column

_SETTING_VALUES = 16  # an array this small, beside a longer one, is a setting
_TIMES = re.compile(r"t|tout|time(s|stamps?|vec(tor)?|axis)?|zeit")
_UNITS = re.compile(r"[xy]?units?")
_NAMES = re.compile(r"(col(umn)?|ch(an(nel)?)?|signal|var(iable)?)?names|channels|columns|headers?")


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
    variables = {name.replace("_Header.", "_Data."): v for name, v in variables.items()}  # catman
    numeric = {name: v for name, v in variables.items() if v.dtype.kind in "iufcmM" and v.size}
    lengths = {name: max(v.shape) for name, v in numeric.items() if v.size > 1}
    longest = max(lengths.values(), default=0)
    lengths = {name: n for name, n in lengths.items() if n == longest or n > _SETTING_VALUES}
    titles = {name: _title(name, variables) for name in lengths}
    times = [name for name in lengths if _TIMES.fullmatch(key(split_units([titles[name]])[0][0]))]
    chosen = _samples({n: numeric[n] for n in lengths if n not in times}, titles, wanted)
    near = _near(chosen[0], numeric)
    chosen += [name for name in near if name in times and lengths[name] == lengths[chosen[0]]][:1]
    check_values(sum(numeric[name].size for name in chosen))
    own = [titles[name] for name in chosen]
    # In Ia.data beside Va.data, it is the structure that has the name.
    headings = [n if own.count(titles[n]) > 1 else titles[n] for n in chosen]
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
        whole.unit = whole.unit or _stated_unit(name, variables, "s" if name in times else "AV")
        for column in _columns_of(name, whole, len(rows), variables):
            columns.append(replace(column, number=len(columns) + 1))
        arrays += list(_scaled(name, rows, numeric))
    settings = [
        (_leaf(n), str(np.asarray(numeric[n]).item())) for n in near if numeric[n].size == 1
    ]
    return ArrayTable(columns, arrays, stated_rate_hz(settings))


def _columns_of(name: str, whole: Column, count: int, variables: Mapping[str, Any]) -> list[Column]:
    """A matrix may have a list of names and a list of units beside it."""
    if count == 1:
        return [whole]
    heading = whole.name if names_a_voltage(whole.name) else ""
    names = next(_stated(name, variables, _NAMES, count), [heading] * count)
    units = next(_stated(name, variables, _UNITS, count), [whole.unit] * count)
    return [
        Column(0, own, own_unit or unit, implied_unit="" if own else implied_unit(whole))
        for (own, own_unit), unit in zip(split_units(names), units, strict=True)
    ]


def _scaled(name: str, rows: np.ndarray, numeric: Mapping[str, Any]) -> np.ndarray:
    """Scopes store their converter's counts, with a step and an origin beside them."""
    near = reversed([n for n in _near(name, numeric) if numeric[n].size == 1])
    scaling = {key(_leaf(n)): np.asarray(numeric[n]).item() for n in near}
    if rows.dtype.kind in "iu" and scaling.get("yinc"):
        return rows * float(scaling["yinc"]) + scaling.get("yorg", 0)
    return rows


def _samples(arrays: Mapping[str, Any], titles: Mapping[str, str], wanted: str | None) -> list[str]:
    """The vectors of one table, or else one array."""

    def one_table(names: list[str]) -> bool:
        currents = [titles[name] for name in names if names_a_current(titles[name])]
        vectors = all(arrays[name].size == max(arrays[name].shape) for name in names)
        return bool(names) and vectors and len(set(currents)) == len(currents)

    inside = [name for name in arrays if wanted and key(name).startswith(key(wanted) + ".")]
    names = inside or list(arrays)
    if inside or not wanted:
        currents = [name for name in names if names_a_current(titles[name])]
        for chosen in (names, currents):
            if one_table(chosen) or len(chosen) == 1:
                return chosen
    return [pick(names, None if inside else wanted, "array of samples")]


def _leaf(name: str) -> str:
    return name.rpartition(".")[2]


def _title(name: str, variables: Mapping[str, Any]) -> str:
    """Simulink and catman name a signal in a field beside its samples."""
    field = name.removesuffix("values") + "label" if ".values" in name else f"{name}.SignalName"
    label = variables.get(field, np.empty(0))
    return (label.item() if label.size == 1 and label.dtype.kind == "U" else "") or _leaf(name)


def _near(name: str, others: Iterable[str]) -> list[str]:
    """Its attributes, then what is in its structure, then what is outside that."""
    near = [n for n in others if f"{name}.".startswith(n.removesuffix(_leaf(n)))]
    return sorted(near, key=lambda n: -n.count("."))


def _stated_unit(name: str, variables: Mapping[str, Any], bases: str) -> str:
    units = (unit for (unit,) in _stated(name, variables, _UNITS, 1))
    return next((unit for unit in units if (parse_unit(unit) or "-")[0] in bases), "")


def _stated(
    name: str, variables: Mapping[str, Any], what: re.Pattern[str], count: int
) -> Iterator[list[str]]:
    """The lists of this many texts that may describe an array, nearest first."""
    texts = [n for n, v in variables.items() if v.size == count and v.dtype.kind in "OSU"]
    for other in _near(name, [n for n in texts if what.fullmatch(key(_leaf(n)))]):
        items = np.ravel(variables[other])
        yield [
            (i.decode(errors="replace") if isinstance(i, bytes) else str(i)).strip() for i in items
        ]
