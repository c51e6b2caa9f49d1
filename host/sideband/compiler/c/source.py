"""A header in the making: its tables and functions, each defined once and before its first use."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from sideband import ctext
from sideband.compiler.c import helpers


@dataclass(frozen=True)
class Layout:
    """How time is traded for flash."""

    description: str
    unrolled: bool  # blocks of weights, and Cortex-M4F assembly beside the C
    coded_splits: int = 0  # this many of the trees' most visited splits become branches
    assembled_trees: bool = False  # on the Cortex-M4F, all of them do
    packed: bool = False  # trees as bit fields
    copy_bytes: int = 4096  # a longer row is not copied to the stack, but read where it lies


@dataclass(frozen=True)
class Input:
    """A row, as an expression in the array x and a column's number."""

    count: int
    kind: str = "REAL"
    pattern: str = "x[{}]"

    @property
    def plain(self) -> bool:
        return self.pattern == "x[{}]"

    @property
    def parameter(self) -> str:
        return f"const {self.kind} *x"

    def at(self, column: str) -> str:
        return self.pattern.replace("{}", column)


@dataclass(frozen=True)
class Step:
    """A statement with {x} for its input and {y} for its output."""

    call: str
    room: int = 0  # how many values it writes to {y}; 0 if it works in place, on {x}


@dataclass
class Source:
    """Text added here says $ for the model's name, @ for it in capitals, and REAL for the type."""

    layout: Layout
    wide: bool
    blocks: list[str] = field(default_factory=list)
    _names: dict[object, str] = field(default_factory=dict)
    _counts: Counter[str] = field(default_factory=Counter)

    @property
    def real(self) -> str:
        return "double" if self.wide else "float"

    def copies(self, x: Input) -> bool:
        """Whether a row is short enough to keep on the stack."""
        return x.count * (8 if self.wide else 4) <= self.layout.copy_bytes

    def number(self, value: float) -> str:
        return repr(float(value)) if self.wide else ctext.number(float(value))

    def name(self, hint: str) -> str:
        self._counts[hint] += 1
        return f"$_{hint}{self._counts[hint]}"

    def add(self, text: str) -> None:
        self.use(text)
        self.blocks.append(text)

    def add_once(self, text: str) -> None:
        if text not in self.blocks:
            self.add(text)

    @contextmanager
    def otherwise(self) -> Iterator[None]:
        """The #else of an open #if. What is defined inside is unknown after it."""
        known = dict(self._names)
        self.blocks.append("#else")
        yield
        self.blocks.append("#endif")
        self._names = known

    def use(self, text: str) -> None:
        """Define the helpers that this text calls."""
        for name in re.findall(r"\$_([a-z_0-9]+)\(", text):
            if name not in self._names and (helper := helpers.text(name, self.wide)):
                self._names[name] = name
                self.add(helper)

    def function(self, hint: str, comment: str, definition: str) -> str:
        """Add a function, whose definition says NAME for its name."""
        if definition not in self._names:
            self._names[definition] = name = self.name(hint)
            self.add(f"{comment_block(comment)}\n{definition.replace('NAME', name, 1)}")
        return self._names[definition]

    def step(self, hint: str, comment: str, body: str, room: int, x: Input | None = None) -> Step:
        """Add a function from x to y."""
        definition = function(f"static void NAME({(x or Input(0)).parameter}, REAL *y)", body)
        return Step(self.function(hint, comment, definition) + "({x}, {y});", room)

    def reals(self, hint: str, values: np.ndarray) -> str:
        return self.table(hint, values.astype(np.float64 if self.wide else np.float32))

    def integers(self, hint: str, values: np.ndarray) -> str:
        """A table of the narrowest type that holds the values."""
        low, high = int(values.min()), int(values.max())
        kind = np.min_scalar_type(min(low, -high - 1) if low < 0 else high)
        return self.table(hint, values.astype(kind))

    def table(self, hint: str, values: np.ndarray) -> str:
        key = values.dtype.str, values.tobytes()
        if key not in self._names:
            self._names[key] = name = self.name(hint)
            start = "static const" + " @_ALIGNED" * (self.layout.unrolled and values.nbytes >= 64)
            if values.dtype == np.float64:
                numbers = listed(list(map(repr, values.ravel().tolist())))
                self.blocks.append(f"{start} double {name}[{values.size}] = {{\n{numbers}\n}};")
            else:
                self.blocks.append(ctext.array(name, values, start))
        return self._names[key]


def unless(condition: str, room: int = 0) -> Step:
    """Refuses the row unless the condition holds."""
    return Step(f"if (!{condition}) {{{{\n    {{refuse}}\n}}}}", room)


def indented(text: str, levels: int = 1) -> str:
    """Indent all but preprocessor lines."""
    return textwrap.indent(text, "    " * levels, lambda line: line[0] not in "#\n")


def lines(*parts: str | bool) -> str:
    """Join the parts that are there, so that a line can be `condition and "text"`."""
    return "\n".join(part for part in parts if isinstance(part, str) and part)


def block(head: str, *body: str | bool) -> str:
    return f"{head} {{\n{indented(lines(*body))}\n}}"


def function(head: str, *body: str | bool) -> str:
    return f"{head}\n{{\n{indented(lines(*body))}\n}}"


def loop(index: str, count: int | str, *body: str | bool) -> str:
    return block(f"for (int {index} = 0; {index} < {count}; {index}++)", *body)


def listed(items: list[str]) -> str:
    """The body of an initialiser."""
    across = max(1, 96 // (max(map(len, items)) + 2))
    rows = (", ".join(items[at : at + across]) for at in range(0, len(items), across))
    return ",\n".join("    " + row for row in rows)


def comment_block(text: str) -> str:
    return "/* " + "\n * ".join(textwrap.wrap(text, 94)) + " */"
