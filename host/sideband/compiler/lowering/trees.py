"""Decision trees, forests and boosting. Scalers before them end up inside their thresholds."""

import json
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from sideband.compiler.layers import (
    Activation,
    Chain,
    Clip,
    Dense,
    Normalise,
    Oblivious,
    Recode,
    Scale,
    Select,
    Softmax,
    Splits,
    Trees,
)
from sideband.compiler.layers.base import run
from sideband.compiler.lowering.columns import is_verbatim, selected_first
from sideband.compiler.lowering.parts import Parts, choice, link, times
from sideband.errors import InputError

_LARGEST = np.finfo(np.float32).max


@dataclass(frozen=True)
class _Tree:
    """Nodes with parents before children. A leaf has a negative left child."""

    left: np.ndarray
    right: np.ndarray
    columns: np.ndarray
    thresholds: np.ndarray
    missing_right: np.ndarray
    rows: np.ndarray
    values: np.ndarray


def _tree(model: Any, values: np.ndarray) -> _Tree:
    tree = model.tree_
    return _Tree(
        *(tree.children_left, tree.children_right, tree.feature, tree.threshold),
        *(tree.missing_go_to_left == 0, tree.n_node_samples, values),
    )


def _joined(trees: Iterable[_Tree], bias: np.ndarray) -> Trees:
    """The thresholds stay float64 until `with_thresholds_folded`."""
    pieces, roots, splits, leaves = [], [], 0, 0
    for tree in trees:
        inner = tree.left >= 0
        number = np.where(inner, splits + inner.cumsum() - 1, ~(leaves + (~inner).cumsum() - 1))
        ways = np.stack([tree.left[inner], tree.right[inner]], axis=1)
        kept = tree.columns[inner], tree.thresholds[inner], tree.missing_right[inner]
        pieces.append((*kept, number[ways], tree.rows[ways] / tree.rows[0], tree.values[~inner]))
        roots.append(number[0])
        splits, leaves = splits + inner.sum(), leaves + (~inner).sum()
    columns, thresholds, missing, children, visits, values = map(
        np.concatenate, zip(*pieces, strict=True)
    )
    values, row = np.unique(values.astype(float), axis=0, return_inverse=True)

    def merged(at: np.ndarray) -> np.ndarray:
        return np.where(at < 0, ~row[np.maximum(~at, 0)], at).astype(np.int32)

    return Trees(
        *(columns.astype(np.int32), thresholds, missing.astype(np.int8), values),
        *(
            np.array(bias, float),
            merged(np.array(roots)),
            merged(children),
            visits.astype(np.float32),
        ),
    )


def _forest(model: Any) -> Parts:
    members, count = getattr(model, "estimators_", [model]), len(model.classes_)
    # Between two classes, one sum is enough: the second's lead.
    kept = np.array([[-1], [1]]) if count == 2 else np.eye(count)
    trees = (_tree(tree, tree.tree_.value[:, 0] @ kept) for tree in members)
    shares = (Dense.of(kept.T, len(members)),) if count == 2 else ()
    sums = _joined(trees, np.zeros(kept.shape[1]))
    return Parts((sums,), proba=(*shares, Normalise()), decision=None)


def _adaboost(model: Any) -> Parts:
    count, trees = len(model.classes_), []
    weights = model.estimator_weights_ / model.estimator_weights_.sum()
    for member, weight in zip(model.estimators_, weights, strict=False):
        kinds = ("DecisionTreeClassifier", "ExtraTreeClassifier")
        choice(model, "estimator", type(member).__name__, kinds)
        won = member.classes_[member.tree_.value[:, 0].argmax(axis=1), None] == model.classes_
        votes = won[:, 1:] * 4 - 2 if count == 2 else won * count / (count - 1)
        trees.append(_tree(member, weight * votes))
    if count == 2:
        return Parts((_joined(trees, np.zeros(1)),), proba=link(1))
    scores = _joined(trees, np.full(count, -1 / (count - 1)))
    return Parts((scores,), proba=(times(1 / (count - 1), count), Softmax()))


def _gradient_boosting(model: Any) -> Parts:
    choice(model, "init", model.init, (None, "zero"))
    count = model.estimators_.shape[1]
    trees = (
        _tree(member, model.learning_rate * member.tree_.value[:, 0] * np.eye(count)[column])
        for (_, column), member in np.ndenumerate(model.estimators_)
    )
    start = model._raw_predict_init(np.zeros((1, model.n_features_in_), np.float32))[0]
    doubled = (times(2, 1),) if model.loss == "exponential" else ()
    return Parts((_joined(trees, start),), proba=doubled + link(count))


def _histogram_boosting(model: Any) -> Parts:
    if model.is_categorical_ is not None:
        raise InputError(
            "HistGradientBoostingClassifier with categorical features cannot be compiled: "
            "encode them as numbers"
        )
    count, trees = model.n_trees_per_iteration_, []
    for stage in model._predictors:
        for output, member in zip(np.eye(count), stage, strict=True):
            nodes = member.nodes
            left = np.where(nodes["is_leaf"], -1, nodes["left"].astype(int))
            split = nodes["feature_idx"], nodes["num_threshold"], nodes["missing_go_to_left"] == 0
            values = nodes["value"][:, None] * output
            trees.append(_Tree(left, nodes["right"].astype(int), *split, nodes["count"], values))
    return Parts((_joined(trees, model._baseline_prediction.ravel()),), proba=link(count))


def _catboost(model: Any) -> Parts:
    loss = model.get_all_params()["loss_function"]
    choice(
        model,
        "loss_function",
        loss,
        ("Logloss", "CrossEntropy", "MultiClass", "MultiClassOneVsAll"),
    )
    if model.get_cat_feature_indices() or model.get_text_feature_indices():
        raise InputError(
            "CatBoostClassifier with categorical or text features cannot be compiled: "
            "encode them as numbers"
        )
    with tempfile.TemporaryDirectory() as folder:
        model.save_model(str(path := Path(folder, "model.json")), format="json")
        dump = json.loads(path.read_bytes())
    features = dump["features_info"]["float_features"]
    missing = np.array([item["nan_value_treatment"] == "AsTrue" for item in features], np.int8)
    count = len(model.classes_) if loss.startswith("MultiClass") else 1
    scale, bias = model.get_scale_and_bias()
    bias = np.full(count, bias, float)

    def questions(splits: list[dict[str, Any]]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        columns = np.array([split.get("float_feature_index", 0) for split in splits], np.int32)
        borders = np.array([split.get("border", 0) for split in splits], np.float32)
        return columns, borders.astype(float), missing[columns]

    def lopsided(root: dict[str, Any]) -> _Tree:
        nodes, left = [root], []
        for node in nodes:
            left.append(len(nodes) if "split" in node else -1)
            nodes += [node[way] for way in ("left", "right") if way in node]
        rows = np.array([node.get("weight", 0) + 1e-9 for node in nodes])
        for at in np.flatnonzero(np.array(left) > 0)[::-1]:
            rows[at] = rows[left[at]] + rows[left[at] + 1]
        values = scale * np.array([np.full(count, node.get("value", 0), float) for node in nodes])
        asked = questions([node.get("split", {}) for node in nodes])
        return _Tree(np.array(left), np.array(left) + 1, *asked, rows, values)

    scores: Splits
    if "oblivious_trees" in dump:
        levels = [tree["splits"] or [] for tree in dump["oblivious_trees"]]
        scores = Oblivious(
            *questions([split for tree in levels for split in tree]),
            scale * np.reshape(model.get_leaf_values(), (-1, count)),
            bias,
            np.array([len(tree) for tree in levels], np.int32),
        )
    else:
        scores = _joined(map(lopsided, dump["trees"]), bias)
    label: Chain = ()
    if count == 1 and (level := model.get_probability_threshold()) != 0.5:
        label = (Scale.of(1, centre=np.log([level / (1 - level)])),)
    proba = (Activation("logistic"),) if loss == "MultiClassOneVsAll" else link(count)
    # It has no decision_function, so a calibrator sees its probabilities.
    return Parts((scores,), label, proba, decision=None)


def with_thresholds_folded(before: Chain, trees: Splits, rounds_inputs: bool) -> Chain:
    """`before`, then trees with float32 thresholds that send every float32 the way the estimator
    does. Bisection over the floats finds them, through the scalers' own arithmetic."""
    kept = len(before)
    while kept and isinstance(before[kept - 1], Select | Scale | Clip):
        kept -= 1
    if not is_verbatim(before[:kept]):  # The trees' inputs are computed, so rounding must stay put.
        if not rounds_inputs:  # Ours does, and a value that lies on a threshold must stay on it.
            trees = replace(trees, thresholds=trees.thresholds.astype(np.float32))
        kept, rounds_inputs = len(before), True
    columns, scalers = selected_first(before[kept:], trees.columns)

    def goes_left(values: np.ndarray) -> np.ndarray:
        scaled = run(scalers, values.astype(float))
        return (scaled.astype(np.float32) if rounds_inputs else scaled) <= trees.thresholds

    def from_rank(rank: np.ndarray) -> np.ndarray:
        return np.copysign(np.abs(rank).astype(np.int32).view(np.float32), rank, dtype=np.float32)

    high = np.full(len(columns), int(_LARGEST.view(np.int32)))
    low = -high
    for _ in range(32):
        middle = (low + high + 1) // 2
        left = goes_left(from_rank(middle))
        low, high = np.where(left, middle, low), np.where(left, high, np.maximum(middle - 1, low))
    folded = replace(trees, columns=columns, thresholds=from_rank(low))
    if not (kept and isinstance(last := before[kept - 1], Recode)):
        return (*before[:kept], folded)
    # A threshold can lie on a fill, which must then be rounded to its own side.
    fills, left = last.fills.astype(np.float32), goes_left(last.fills[columns])
    astray = left != (fills[columns] <= folded.thresholds)
    fills[columns[astray]] = from_rank(low + ~left)[astray]
    return (*before[: kept - 1], replace(last, fills=fills.astype(float)), folded)


TREES: dict[str, Callable[[Any], Parts]] = {
    "DecisionTreeClassifier": _forest,
    "ExtraTreeClassifier": _forest,
    "RandomForestClassifier": _forest,
    "ExtraTreesClassifier": _forest,
    "AdaBoostClassifier": _adaboost,
    "GradientBoostingClassifier": _gradient_boosting,
    "HistGradientBoostingClassifier": _histogram_boosting,
    "CatBoostClassifier": _catboost,
}
