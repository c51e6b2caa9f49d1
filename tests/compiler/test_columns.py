"""Tables as people have them: named columns, missing values and categories."""

import subprocess

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    OneHotEncoder,
    RobustScaler,
    StandardScaler,
)

from sideband import compile_model
from sideband.compiler import Graph, lower
from sideband.errors import InputError


@pytest.fixture
def table(rig):
    """Columns 6 and 7 are categories; 0, 1, 3, 6 and 7 have gaps."""
    x, y = rig.table(700, features=6, classes=3)
    rng = np.random.default_rng(0)
    x = np.c_[x, rng.integers(1, 4, 700) + (y == 3), rng.choice([0.5, 2, 7], 700)]
    x[rng.random(x.shape) < [0.3, 0.3, 0, 0.3, 0, 0, 0.1, 0.1]] = np.nan
    return x, y


def by_column():
    modes = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder())
    return make_column_transformer(
        (make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), [0, 1, 3]),
        (modes, [6]),
        (OneHotEncoder(drop="first"), [7]),
        (RobustScaler(), [4]),
        (MinMaxScaler(), []),
        ("drop", [5]),
        remainder="passthrough",
    )


def mixing():
    return make_column_transformer(
        (make_pipeline(StandardScaler(), SimpleImputer(), PCA(2)), [0, 1, 3]),
        (OneHotEncoder(), [6, 7]),
        (MinMaxScaler(clip=True), slice(4, 5)),
        remainder="drop",
    )


def test_imputed_and_encoded_columns_agree_on_every_target(rig, table, program, tmp_path):
    x, y = table
    boosting = GradientBoostingClassifier(n_estimators=3)
    pipelines = [
        make_pipeline(by_column(), LogisticRegression(C=100)),
        make_pipeline(by_column(), KNeighborsClassifier()),
        # With few bins, thresholds lie on the very values that fill the gaps.
        make_pipeline(by_column(), HistGradientBoostingClassifier(max_iter=4, max_bins=8)),
        make_pipeline(by_column(), CalibratedClassifierCV(boosting, cv=2)),
        make_pipeline(mixing(), LogisticRegression()),
    ]
    models = []
    for i, pipeline in enumerate(pipelines):
        lower(rig.fit(pipeline, x[:300], y[:300])).save(tmp_path)
        models.append(compile_model(Graph.load(tmp_path), f"m{i}"))
        assert "in float32" in models[-1].form
        assert models[-1].graph.optional_features == (0, 1, 3, 6, 7) or i == 2
    bad = np.tile(x[0], (4, 1))
    bad[0, 0], bad[1, 6], bad[2, 7], bad[3, 4] = np.inf, -np.inf, 3, np.nan
    rows = np.vstack([bad, x])

    def in_micropython(models, tables):
        return [rig.in_micropython(program("micropython"), m, rows[:30]) for m in models]

    for target in (rig.in_numpy, rig.on_chip, in_micropython):
        for i, (labels, p) in enumerate(target(models, [rows] * len(models))):
            assert (labels[:4] == -1).tolist() == [True] * 3 + [i != 2]  # its trees take NaN
            rig.assert_agrees((labels[4:], p[4:]), pipelines[i], rows[4 : len(labels)])


def test_an_imputer_fitted_on_float32_fills_in_float32(rig, table):
    x, y = table
    pipeline = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression())
    expected = rig.fit(pipeline, np.float32(x), y).predict_proba(x)
    np.testing.assert_allclose(lower(pipeline).predict_proba(x), expected, rtol=0, atol=1e-9)


def test_a_data_frame_names_its_columns_in_the_header_and_is_read_by_name(table, program, tmp_path):
    pandas = pytest.importorskip("pandas")
    x, y = table
    names = ["serial", "Temp. (°C)", 'a "b" */ ??/ $1 @ REAL']
    frame = pandas.DataFrame(dict(zip(names, ["A7", x[:, 1], x[:, 2]], strict=True)))
    columns = make_column_transformer((SimpleImputer(), names[1:2]), ("passthrough", names[2:]))
    pipeline = make_pipeline(columns, StandardScaler(), LogisticRegression()).fit(frame, y)
    model = compile_model(pipeline, calibration=frame)
    reordered = model.graph.predict_proba(frame[names[::-1]])
    np.testing.assert_allclose(reordered, pipeline.predict_proba(frame), atol=1e-9)
    with pytest.raises(InputError, match="no column 'Temp"):
        model.graph.predict(frame[names[::2]])
    assert "x[0], never read" in model.header and "x[1], may be NaN" in model.header
    main = "int main(void) { for (int i = 0; i < 3; i++) puts(model_feature_names[i]); }"
    (tmp_path / "a.c").write_text(f"#include <stdio.h>\n{model.header}{main}")
    subprocess.run(
        [program("gcc"), "-std=c99", "-Wall", "-Werror", "a.c"], cwd=tmp_path, check=True
    )
    assert subprocess.check_output(tmp_path / "a.out").decode().splitlines() == names


def test_a_new_category_is_ignored_only_where_the_encoder_says_so(rig):
    x, y = np.array([[0.0], [1], [2], [2]]), [0, 0, 1, 1]
    strict, lax = (
        make_pipeline(OneHotEncoder(handle_unknown=way), LogisticRegression()).fit(x, y)
        for way in ("error", "ignore")
    )
    rows = np.array([[2], [9], [np.nan]])
    models = [compile_model(strict, "strict"), compile_model(lax, "lax")]
    for target in (rig.in_numpy, rig.on_host):
        (labels, _), answer = target(models, [rows] * 2)
        assert labels.tolist() == [1, -1, -1]
        rig.assert_agrees(answer, lax, rows)


@pytest.mark.parametrize(
    ("steps", "kind", "message"),
    [
        ([OneHotEncoder()], str, "value '0', and C takes numbers only"),
        ([OneHotEncoder(max_categories=2)], int, "max_categories=2"),
        ([StandardScaler(), OneHotEncoder()], int, "after a step that computes"),
        ([SimpleImputer(missing_values=-1)], int, "missing_values=-1"),
        ([make_column_transformer((FunctionTransformer(np.log1p), [0]))], int, "FunctionTrans"),
    ],
)
def test_what_has_no_exact_form_is_refused(steps, kind, message):
    x = np.array([[0], [1], [2], [2]]).astype(kind)
    with pytest.raises(InputError, match=message):
        compile_model(make_pipeline(*steps, LogisticRegression()).fit(x, [0, 0, 1, 1]))
