"""CatBoost, kept quick on the few rows and many columns that motor data has."""

import math
from typing import Any

from catboost import CatBoostClassifier

MAX_FEATURES_A_SPLIT = 32


class _Bounded(CatBoostClassifier):
    """Grows no more leaves than rows, and tries a random few of many features at each split."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        rows, columns = X.shape
        depth = min(self.get_param("depth"), math.ceil(math.log2(rows)))
        self.set_params(depth=depth, rsm=min(1, MAX_FEATURES_A_SPLIT / columns))
        return super().fit(X, y, sample_weight=sample_weight)


def catboost(
    iterations: int = 50,
    depth: int = 6,
    border_count: int = 254,
    learning_rate: float = 0.3,
    l2_leaf_reg: float = 3.0,
    random_state: int = 0,
) -> CatBoostClassifier:
    """On one core, and leaving no files behind."""
    return _Bounded(
        iterations=iterations,
        depth=depth,
        border_count=border_count,
        learning_rate=learning_rate,
        l2_leaf_reg=l2_leaf_reg,
        random_state=random_state,
        thread_count=1,
        allow_writing_files=False,
        logging_level="Silent",
    )
