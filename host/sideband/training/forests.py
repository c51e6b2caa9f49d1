"""scikit-learn's forests, tree for tree, with less time spent on setting each tree up."""

import copy
from typing import Any

import numpy as np
from sklearn import ensemble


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
