"""What a search may choose from, and the candidates that it draws.

A pipeline is a row of slots: the features, any steps, the classifier. Each slot has options, and an
option's settings are fixed values, choices or ranges.
"""

import itertools
import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

FEATURES = "features"
CLASSIFIERS = "classifiers"


@dataclass(frozen=True)
class Choice:
    values: Sequence[Any]

    @property
    def start(self) -> Any:
        return self.values[0]

    def random(self, rng: np.random.Generator) -> Any:
        return self.values[int(rng.integers(len(self.values)))]


@dataclass(frozen=True)
class Range:
    """From `low` to `high`, both included. `start` is what a search tries first.

    With `lengths`, the setting is a list of such values, such as the widths of layers.
    """

    low: float
    high: float
    log: bool
    whole: bool
    start: float
    lengths: Sequence[int] = ()

    def random(self, rng: np.random.Generator) -> float:
        low, high = self.low, self.high + self.whole
        value = low * (high / low) ** rng.random() if self.log else rng.uniform(low, high)
        return math.floor(value) if self.whole else float(value)


Dimension = Choice | Range
# Takes a name that is the same in every trial, and gives a value of that dimension.
Chooser = Callable[[str, Dimension], Any]


def _draw(choose: Chooser, name: str, dimension: Dimension) -> Any:
    if isinstance(dimension, Choice) or not dimension.lengths:
        return choose(name, dimension)
    length = choose(f"{name}.length", Choice(dimension.lengths))
    return [choose(f"{name}.{at}", dimension) for at in range(length)]


@dataclass(frozen=True)
class Part:
    """One slot of a candidate, with nothing left to choose."""

    kind: str
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return json.dumps([self.kind, self.settings], sort_keys=True)

    def __str__(self) -> str:
        settings = (f"{name} {_text(value)}" for name, value in self.settings.items())
        return f"{self.kind} ({', '.join(settings)})" if self.settings else self.kind


def _text(value: Any) -> str:
    if isinstance(value, list):
        return " + ".join(map(_text, value))
    return f"{value:.4g}" if isinstance(value, float) else str(value)


# Slot -> part, in the pipeline's order.
Candidate = dict[str, Part]


@dataclass(frozen=True)
class Option:
    """A `rival` is scored, but never becomes the model. It may go `without` some steps.

    Options that differ only in their sensor have one name for `any_sensor`.
    """

    kind: str
    name: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    rival: bool = False
    without: Sequence[str] = ()
    any_sensor: str = ""

    @property
    def dimensions(self) -> dict[str, Dimension]:
        return {key: value for key, value in self.settings.items() if isinstance(value, Dimension)}

    def grid(self) -> Iterator[Part]:
        """Every combination of its choices. A range stays at its start."""
        dimensions = self.dimensions
        axes = [d.values if isinstance(d, Choice) else [d.start] for d in dimensions.values()]
        for values in itertools.product(*axes):
            yield Part(self.kind, {**self.settings, **dict(zip(dimensions, values, strict=True))})


@dataclass(frozen=True)
class Space:
    slots: Mapping[str, Sequence[Option]]

    @property
    def rival(self) -> bool:
        return any(option.rival for options in self.slots.values() for option in options)

    @property
    def fixed(self) -> bool:
        """Whether it holds one candidate only."""
        return all(len(each) == 1 and not each[0].dimensions for each in self.slots.values())

    def grid(self) -> Iterator[Candidate]:
        """In the recipe's order, the classifier changing fastest."""
        seen = set()
        axes = ([(o, part) for o in each for part in o.grid()] for each in self.slots.values())
        for pairs in itertools.product(*axes):
            left_out = {slot for option, _ in pairs for slot in option.without}
            slots = zip(self.slots, pairs, strict=True)
            candidate = {slot: part for slot, (_, part) in slots if slot not in left_out}
            if repr(candidate) not in seen:
                seen.add(repr(candidate))
                yield candidate

    def draw(self, choose: Chooser) -> Candidate:
        candidate: Candidate = {}
        left_out: list[str] = []
        for slot, options in self.slots.items():
            if slot not in left_out:
                at = choose(slot, Choice(range(len(options)))) if len(options) > 1 else 0
                option = options[at]
                dimensions = option.dimensions.items()
                drawn = {key: _draw(choose, f"{slot}.{at}.{key}", d) for key, d in dimensions}
                candidate[slot] = Part(option.kind, {**option.settings, **drawn})
                left_out += option.without
        return {slot: part for slot, part in candidate.items() if slot not in left_out}

    def split(self, slots: Sequence[str]) -> dict[str, "Space"]:
        """A named space for each combination of the options of these slots."""
        spaces = {}
        for options in itertools.product(*(self.slots[slot] for slot in slots)):
            narrowed = {slot: [option] for slot, option in zip(slots, options, strict=True)}
            name = ", ".join(option.name for option in options) or "all candidates"
            spaces[name] = Space({**self.slots, **narrowed})
        return spaces
