"""scikit-learn's ensembles of trees, with the same splits in less time."""

import copy
from typing import Any

import numpy as np
from sklearn import ensemble

_NO_LOSS = 1e-6


def _make_estimator(forest: Any, append: bool, random_state: np.random.RandomState) -> Any:
    """The original reads the tree's signature five times, which outlasts a fit on few rows."""
    tree = copy.copy(forest.estimator_)
    vars(tree).update({name: getattr(forest, name) for name in forest.estimator_params})
    tree.random_state = random_state.randint(np.iinfo(np.int32).max)
    forest.estimators_ += [tree] * append
    return tree


class ExtraTreesClassifier(ensemble.ExtraTreesClassifier):
    _make_estimator = _make_estimator


class RandomForestClassifier(ensemble.RandomForestClassifier):
    _make_estimator = _make_estimator


def _nothing_left(stage: int, model: Any, _: Any) -> bool:
    leaves = all(tree.tree_.node_count == 1 for tree in model.estimators_[stage])
    return leaves and model.train_score_[stage] < _NO_LOSS


class GradientBoostingClassifier(ensemble.GradientBoostingClassifier):
    """Stops once the rows are fitted so well that no tree finds a split."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        return super().fit(X, y, sample_weight, monitor=_nothing_left)
