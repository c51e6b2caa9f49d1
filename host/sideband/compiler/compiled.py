"""compile_model: from a fitted classifier to source files for a microcontroller."""

import keyword
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sideband.compiler.accuracy import Plan, plan
from sideband.compiler.c.source import Layout
from sideband.compiler.graph import PRECISIONS, Graph
from sideband.compiler.layers import Trees
from sideband.compiler.layers.base import walk
from sideband.compiler.quantise import has_lossy_form, quantised
from sideband.errors import InputError

if TYPE_CHECKING:  # The writers are imported on use: a verdict needs none of them.
    from sideband.compiler.footprint import Footprint

# A compiler takes about a second for each thousand splits that are written as `if`.
_MOST_CODED_SPLITS = 2000
_UNPACKED_SPLIT_BYTES = 9  # at least
_SMALLEST = Layout("laid out for size", unrolled=False, packed=True)


@dataclass(frozen=True)
class Agreement:
    """How a lossy form compares with the exact one, on the calibration rows."""

    rows: int
    labels: float  # the share that are equal
    max_probability_error: float | None

    def __str__(self) -> str:
        text = (
            f"{round(self.labels * self.rows):,} of {self.rows:,} calibration rows keep their label"
        )
        if self.max_probability_error is None:
            return text
        return f"{text}, and probabilities differ by up to {self.max_probability_error:.2g}"


@dataclass(frozen=True, eq=False)
class Compiled:
    """A model ready to write. `graph` answers as the written code does, lossy or not."""

    name: str
    graph: Graph
    agreement: Agreement | None
    plan: Plan
    layout: Layout

    def __repr__(self) -> str:
        return f"<{self.name}: {self.graph.origin}, {self.form}>"

    @property
    def form(self) -> str:
        """Its arithmetic and layout, in words."""
        return f"{self._arithmetic}, {self.layout.description}"

    @property
    def _arithmetic(self) -> str:
        if self.graph.precision != "exact":
            return f"lossy {self.graph.precision}"
        wide = f"double precision ({self.plan.why_wide})"
        if self.plan.narrow:
            return f"exact in float32, but for the rows that need {wide}"
        return f"exact in {wide if self.plan.wide else 'float32'}"

    @cached_property
    def header(self) -> str:
        from sideband.compiler.c.header import header

        return header(self.plan, self.layout, self.name, self._about(self.form))

    @cached_property
    def micropython(self) -> str:
        from sideband.compiler.micropython import module

        return module(self.plan, self.name, self._about(self._arithmetic))

    @property
    def flash_bytes(self) -> int:
        """Measured by building the header for the Cortex-M4F, on first use."""
        return self._footprint.flash_bytes

    @property
    def ram_bytes(self) -> int:
        """The deepest stack of that build. The header has no static RAM."""
        return self._footprint.ram_bytes

    @property
    def _footprint(self) -> "Footprint":
        from sideband.compiler.footprint import measure

        return measure(self.header, self.name, self.graph.has_proba)

    def named(self, name: str) -> "Compiled":
        """The same code under another name."""
        return self if name == self.name else replace(self, name=_identifier(name))

    def layouts(self) -> list["Compiled"]:
        """Each layout, from the fastest to the smallest, which holds the model only once."""
        once = replace(self.plan, narrow=None)
        return [
            replace(
                self,
                plan=self.plan if layout.unrolled else once,
                layout=replace(layout, copy_bytes=self.layout.copy_bytes),
            )
            for layout in _layouts(self.graph)
        ]

    def write(self, folder: str | Path, target: str = "c") -> Path:
        """Write NAME.h, or NAME.py for the target "micropython", and return its path.

        A `folder` that ends in that suffix is taken for the file.
        """
        _check("target", target, ("c", "micropython"))
        text, suffix = (self.header, ".h") if target == "c" else (self.micropython, ".py")
        path = Path(folder)
        if path.suffix != suffix or path.is_dir():
            path /= self.name + suffix
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="ascii")
        except OSError as error:
            problem = f"{path} cannot be written ({error.strerror}): choose another folder"
            raise InputError(problem) from error
        return path

    def _about(self, form: str) -> str:
        origin = re.sub(r"[^\w >]", "_", self.graph.origin, flags=re.ASCII)
        agreement = f" {self.agreement}." if self.agreement else ""
        return (
            f"{origin}. Written by Sideband from graph {self.graph.digest().hex()[:16]}: "
            f"{form}.{agreement}"
        )


def compile_model(
    fitted_or_graph: Any,
    name: str = "model",
    optimize: str = "speed",
    flash_bytes: int | None = None,
    precision: str = "exact",
    calibration: Any = None,
    ram_bytes: int | None = None,
) -> Compiled:
    """Compile a fitted classifier, pipeline or search, or a Graph.

        compile_model(pipeline, name="pump").write("out/")    # out/pump.h

    With `flash_bytes` or `ram_bytes`, the result is the fastest layout that fits. The precisions
    "int16" and "int8" are lossy, and need `calibration`: rows like those that it will meet.
    """
    from sideband.compiler import lower

    _check("optimize", optimize, ("speed", "size"))
    _check("precision", precision, PRECISIONS)
    graph = fitted_or_graph if isinstance(fitted_or_graph, Graph) else lower(fitted_or_graph)
    rows = None if calibration is None else graph.rows(calibration)
    agreement = None
    if precision not in ("exact", graph.precision):
        rows = _usable(graph, rows, precision)
        exact, graph = graph, quantised(graph, precision, rows)
        agreement = _agreement(exact, graph, rows)
    # Two rows can be on the stack at once.
    room = _SMALLEST if ram_bytes is None else replace(_SMALLEST, copy_bytes=ram_bytes * 15 // 32)
    forms = Compiled(_identifier(name), graph, agreement, plan(graph, rows), room).layouts()
    if optimize == "size":
        # Packing has a fixed cost in code, which small trees do not repay.
        few = _splits(graph) < 500
        forms = [min(forms[-2:], key=lambda form: form.flash_bytes) if few else forms[-1]]
    if flash_bytes is not None and _splits(graph) * _UNPACKED_SPLIT_BYTES > flash_bytes:
        forms = forms[-1:]  # The others need not be built to know that they are too large.
    return _first_that_fits(forms, {"flash": flash_bytes, "RAM": ram_bytes})


def _first_that_fits(forms: list[Compiled], budgets: dict[str, int | None]) -> Compiled:
    graph = forms[0].graph
    for memory, size in (("flash", attrgetter("flash_bytes")), ("RAM", attrgetter("ram_bytes"))):
        if (budget := budgets[memory]) is None:
            continue
        first = next((at for at, form in enumerate(forms) if size(form) <= budget), None)
        if first is None:
            least = min(map(size, forms))
            lossy = memory == "flash" and graph.precision == "exact" and has_lossy_form(graph)
            raise InputError(
                f"{graph.origin} needs {least:,} bytes of {memory} in its smallest "
                f"{graph.precision} form, {least - budget:,} more than the {budget:,} allowed: "
                f"train a smaller model{', or export a lossy form' * lossy}"
            )
        forms = forms[first:]
    return forms[0]


def _check(option: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"there is no {option} {value!r}: use {' or '.join(choices)}")


def _identifier(name: str) -> str:
    """Any text as a name for C functions, a Python module and a file."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    words = "_".join(re.findall("[A-Za-z0-9]+", plain))
    if re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name):
        words = name
    usable = words[:1].isalpha() and not keyword.iskeyword(words)
    return words if usable else f"model_{words}".rstrip("_")


def _splits(graph: Graph) -> int:
    return sum(len(layer.columns) for layer in walk(graph.shared) if isinstance(layer, Trees))


def _layouts(graph: Graph) -> Iterator[Layout]:
    """From the fastest to the smallest."""
    members = sum(isinstance(layer, Trees) for layer in walk(graph.shared)) or 1
    coded = max(1, _MOST_CODED_SPLITS // members)
    yield Layout("laid out for speed", True, coded, assembled_trees=True)
    if splits := _splits(graph):
        yield Layout(
            "with its busiest splits as code", True, min(coded, splits // members // 4 + 1)
        )
        yield Layout("with its trees in a table", unrolled=False)
    yield _SMALLEST


def _usable(graph: Graph, rows: np.ndarray | None, precision: str) -> np.ndarray:
    if rows is not None:
        rows = rows[graph.can_judge(rows)]
    if rows is None or len(rows) < 2:
        raise InputError(
            f"{precision} is scaled to real data: give calibration rows, such as the training set"
        )
    return rows


def _agreement(exact: Graph, lossy: Graph, rows: np.ndarray) -> Agreement:
    error = None
    if exact.has_proba:
        error = float(np.abs(exact.predict_proba(rows) - lossy.predict_proba(rows)).max())
    return Agreement(len(rows), float(np.mean(exact.predict(rows) == lossy.predict(rows))), error)
