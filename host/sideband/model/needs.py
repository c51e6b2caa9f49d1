"""What a model's features had in training, and must have again to mean the same."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sideband.features import FeatureSet
from sideband.nameplate import Nameplate


def _rated(nameplate: Nameplate) -> bool:
    return bool(nameplate.rated_rpm and nameplate.rated_amps)


@dataclass(frozen=True)
class Needs:
    rated: bool = False  # the rated speed and current
    nameplate: Nameplate = field(default_factory=Nameplate)  # of its one motor, if it had but one
    # Columns that it reads and never saw unmeasured, each with the value that stands for that.
    columns: tuple[tuple[int, float], ...] = ()

    @classmethod
    def learned_from(
        cls,
        features: FeatureSet,
        used: Sequence[int],
        rows: np.ndarray,
        nameplates: Sequence[Nameplate],
    ) -> "Needs":
        stand_ins = features.unmeasured.items()
        columns = tuple((c, x) for c, x in stand_ins if c in used and not (rows[:, c] == x).any())
        rated = features.reads_ratings(used) and all(map(_rated, nameplates))
        return cls(rated, nameplates[0] if len(set(nameplates)) == 1 else Nameplate(), columns)

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Needs":
        columns = tuple((int(column), float(value)) for column, value in content["columns"])
        return cls(bool(content["rated"]), Nameplate(**content["nameplate"]), columns)

    def to_json(self) -> dict[str, Any]:
        return {"rated": self.rated, "nameplate": self.nameplate.given, "columns": self.columns}

    def completed(self, nameplate: Nameplate) -> Nameplate:
        """The one that is given, or with none the model's own."""
        return nameplate if nameplate.given else self.nameplate

    def lacks_ratings(self, nameplate: Nameplate) -> bool:
        return self.rated and not _rated(nameplate)

    def lacks_measures(self, rows: np.ndarray) -> bool:
        return any((rows[:, column] == value).any() for column, value in self.columns)
