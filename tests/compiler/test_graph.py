"""What is refused, and graphs on disk."""

import json
import subprocess
import sys

import numpy as np
import pytest
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, RandomForestRegressor
from sklearn.gaussian_process import GaussianProcessClassifier, kernels
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer, StandardScaler
from sklearn.svm import SVC

from sideband import compile_model
from sideband.compiler import Graph, lower
from sideband.errors import InputError


class Contrary(LogisticRegression):
    def predict(self, X):
        return super().predict(-X)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (BaggingClassifier(), "BaggingClassifier cannot be .*MLPClassifier.*CatBoost.*Nystroem"),
        (RandomForestRegressor(2), "RandomForestRegressor cannot be"),
        (make_pipeline(Binarizer(), GaussianNB()), "Binarizer cannot be"),
        (make_pipeline(StandardScaler()), "StandardScaler cannot be"),
        (Contrary(), "Contrary cannot be"),
        (SVC(kernel=lambda a, b: a @ b.T, max_iter=9), "SVC with kernel=.* 'rbf'"),
        (KNeighborsClassifier(metric="cosine"), "metric='cosine'"),
        (AdaBoostClassifier(GaussianNB(), n_estimators=2), "estimator='GaussianNB'"),
        (GaussianProcessClassifier(kernels.RationalQuadratic(), optimizer=None), "RationalQuad"),
        (GridSearchCV(SVC(), {"C": [1]}, refit=False, cv=2), "refit=True"),
    ],
)
def test_what_cannot_be_compiled_is_refused_by_name(rig, estimator, message):
    with pytest.raises(InputError, match=message):
        compile_model(rig.fit(estimator, *rig.table(40)))


def test_mistakes_in_the_call_are_named(rig, tmp_path):
    model, x = rig.fitted("lda", 2)
    (tmp_path / "file").touch()
    for call, message in (
        (lambda: compile_model(SVC()), "SVC is not fitted"),
        (lambda: compile_model("model.pkl"), "str cannot be .* give a fitted"),
        (lambda: compile_model(GaussianNB().fit(x, [1] * len(x))), "one class"),
        (lambda: compile_model(KNeighborsClassifier().fit(x, x[:, :2] > 0)), "several targets"),
        (lambda: compile_model(model, optimize="fast"), "use speed or size"),
        (lambda: compile_model(model, calibration=x[:, :3]), "give rows of 10"),
        (lambda: compile_model(model).write(tmp_path, "rust"), "use c or micropython"),
        (lambda: compile_model(model).write(tmp_path / "file"), "cannot be written"),
    ):
        with pytest.raises(InputError, match=message):
            call()


def test_a_header_may_be_given_its_whole_path(rig, tmp_path):
    model = compile_model(rig.fitted("lda", 2)[0], "pump")
    assert model.write(tmp_path / "src" / "own.h").read_text() == model.header
    assert (tmp_path / "src" / "own.h").is_file()


def test_a_saved_graph_is_used_without_scikit_learn(rig, tmp_path):
    estimator, x = rig.fitted("svc_rbf", 2)
    graph = lower(estimator)
    graph.save(tmp_path)
    script = (
        "import sys; from sideband.compiler import Graph, compile_model\n"
        f"graph = Graph.load(sys.argv[1]); compile_model(graph).header\n"
        f"print(graph.digest().hex(), graph.classes[graph.predict({x[:1].tolist()})[0]],"
        "'sklearn' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True)
    assert printed.split() == [graph.digest().hex(), str(estimator.predict(x[:1])[0]), "False"]


def test_one_changed_weight_changes_the_digest(rig):
    graph = lower(rig.fitted("relu", 2)[0])
    before = graph.digest()
    graph.shared[-1].weights[0, 0] += 1e-9
    assert graph.digest() != before


def _edit(field, change):
    def edit(parts, arrays):
        name = parts["shared"][-1][field]["array"]
        arrays[name] = change(arrays[name])

    return edit


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda parts, arrays: parts.update(version=2), "format is 2"),
        (lambda parts, arrays: parts.update(classes=[1, 2, 3]), "do not fit the classes"),
        (lambda parts, arrays: parts.update(n_features=2), "out of range"),
        (lambda parts, arrays: parts["proba"][0].update(layer="Exec"), "Exec"),
        (lambda parts, arrays: arrays.clear(), "a0"),
        (_edit("children", lambda a: np.where(a > 0, 0, a)), "do not form trees"),
        (_edit("values", lambda a: a * np.nan), "NaN"),
        (_edit("values", lambda a: a.astype(object)), "allow_pickle"),
    ],
)
def test_a_damaged_graph_is_refused(rig, tmp_path, damage, message):
    lower(rig.fitted("forest", 4)[0]).save(tmp_path)
    parts = json.loads((tmp_path / "graph.json").read_text())
    arrays = dict(np.load(tmp_path / "graph.npz"))
    damage(parts, arrays)
    (tmp_path / "graph.json").write_text(json.dumps(parts))
    np.savez(tmp_path / "graph.npz", **arrays)
    with pytest.raises(InputError, match=f"graph.json.*{message}"):
        Graph.load(tmp_path)


@pytest.mark.parametrize("name", ["graph.json", "graph.npz"])
def test_a_file_cut_short_is_refused(rig, tmp_path, name):
    lower(rig.fitted("lda", 2)[0]).save(tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:200])
    with pytest.raises(InputError, match="restore both files"):
        Graph.load(tmp_path)
