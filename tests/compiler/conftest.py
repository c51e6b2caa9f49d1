import ctypes
import json
import subprocess
import sys
import tempfile
import warnings
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from sklearn import ensemble, linear_model, preprocessing, svm
from sklearn.calibration import CalibratedClassifierCV as Calibrated
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.feature_selection import RFE, SelectKBest, VarianceThreshold
from sklearn.gaussian_process import GaussianProcessClassifier, kernels
from sklearn.kernel_approximation import Nystroem
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from sideband import compile_model, toolchain
from sideband.device.virtual import Bench, Rows

STRICT = [*toolchain.WARNING_FLAGS, "-pedantic", "-Wshadow", "-Wconversion", "-Wdouble-promotion"]
Logistic = linear_model.LogisticRegression


def scaled(*steps):
    return make_pipeline(preprocessing.StandardScaler(), *steps)


def network(activation, *sizes):
    return MLPClassifier(sizes, activation, max_iter=40, learning_rate_init=0.02)


def catboost(**settings):
    kind = pytest.importorskip("catboost").CatBoostClassifier
    return scaled(
        kind(20, depth=4, verbose=0, allow_writing_files=False, thread_count=1, **settings)
    )


def resampled():
    pipeline = pytest.importorskip("imblearn.pipeline").make_pipeline
    sampler = pytest.importorskip("imblearn.over_sampling").SMOTE(random_state=0)
    return pipeline(preprocessing.StandardScaler(), sampler, Logistic())


def process(kernel):
    return scaled(GaussianProcessClassifier(kernel, optimizer=None))


FAMILIES = {
    "relu": lambda: scaled(network("relu", 21, 7)),
    "tanh": lambda: make_pipeline(preprocessing.MinMaxScaler(clip=True), network("tanh", 6)),
    "logistic_units": lambda: make_pipeline(preprocessing.RobustScaler(), network("logistic", 3)),
    "logistic": lambda: make_pipeline(preprocessing.MaxAbsScaler(), Logistic(C=100)),
    "lda": LinearDiscriminantAnalysis,
    "qda": lambda: scaled(QuadraticDiscriminantAnalysis(reg_param=0.01)),
    "bayes": lambda: GaussianNB(var_smoothing=1e-15),
    "linear_svm": lambda: scaled(svm.LinearSVC()),
    "sgd": lambda: scaled(linear_model.SGDClassifier("modified_huber", alpha=0.05)),
    "svc_linear": lambda: scaled(svm.SVC(kernel="linear", break_ties=True)),
    "svc_poly": lambda: scaled(svm.SVC(kernel="poly", coef0=1)),
    "svc_rbf": lambda: scaled(svm.SVC()),
    "svc_platt": lambda: scaled(svm.SVC(kernel="sigmoid", gamma=0.02, probability=True)),
    "neighbours": lambda: scaled(KNeighborsClassifier()),
    "weighted_neighbours": lambda: scaled(KNeighborsClassifier(4, weights="distance", p=1)),
    "process": lambda: process(9 * kernels.RBF(3.0)),
    "matern": lambda: process(50 * kernels.Matern(np.arange(3.0, 13)) + kernels.WhiteKernel() + 2),
    "tree": lambda: RFE(DecisionTreeClassifier(), step=2),
    "forest": lambda: scaled(ensemble.RandomForestClassifier(8, min_samples_leaf=2)),
    "extra_trees": lambda: scaled(SelectKBest(k=5), ensemble.ExtraTreesClassifier(4)),
    "pca_forest": lambda: scaled(PCA(4), ensemble.RandomForestClassifier(3, max_depth=4)),
    "adaboost": lambda: ensemble.AdaBoostClassifier(n_estimators=20),
    "boosting": lambda: scaled(ensemble.GradientBoostingClassifier(n_estimators=8)),
    "histogram_boosting": lambda: scaled(ensemble.HistGradientBoostingClassifier(max_iter=8)),
    "catboost": catboost,
    "polynomial": lambda: scaled(
        preprocessing.PolynomialFeatures(),
        VarianceThreshold(),
        RFE(Logistic(), step=20),
        Logistic(),
    ),
    "normalizer": lambda: make_pipeline(preprocessing.Normalizer(), scaled(Logistic())),
    "pca": lambda: scaled(PCA(6, whiten=True), Logistic()),
    "nystroem": lambda: scaled(Nystroem(n_components=30), Logistic()),
    "sigmoid_calibration": lambda: scaled(Calibrated(svm.SVC(), cv=2)),
    "isotonic_calibration": lambda: Calibrated(scaled(Logistic()), method="isotonic", cv=2),
    "temperature": lambda: Calibrated(scaled(network("relu", 5)), method="temperature", cv=2),
    "search": lambda: GridSearchCV(scaled(Logistic()), {"logisticregression__C": [0.1, 9]}, cv=2),
    "sampler": resampled,
}


def table(rows, features=10, classes=2, seed=0):
    """Float32 features over six decades, the first of them 60.00 ± 0.01; labels 3, 7, 11..."""
    x, y = make_classification(
        rows,
        features,
        n_informative=min(features, 7),
        n_redundant=0,
        n_classes=classes,
        n_clusters_per_class=1 + (features > 3),
        flip_y=0.03,
        random_state=seed,
    )
    x *= np.logspace(-3, 3, features)
    x[:, 0] = 60 + 5 * x[:, 0]
    return x.astype(np.float32).astype(float), 3 + 4 * y


def fit(estimator, x, y):
    np.random.seed(0)
    with warnings.catch_warnings(action="ignore"):
        return estimator.fit(x, y)


@cache
def fitted(family, classes):
    """The estimator, and 2,000 rows that start with those it learned from."""
    x, y = table(2000, classes=classes)
    count = 36 if family in ("process", "matern") else 160
    return fit(FAMILIES[family](), x[:count], y[:count]), x


def sources(models):
    """The headers, and a file with the function run<i>(x, p) for the i-th of them."""
    files, main = {}, ""
    for i, model in enumerate(models):
        files[f"{model.name}.h"] = model.header
        proba = f"{model.name}_predict_proba(x, p);" if model.graph.has_proba else "(void)p;"
        main += f'#include "{model.name}.h"\nint run{i}(const float *x, float *p)\n'
        main += f"{{ {proba} return {model.name}_predict(x); }}\n"
    return files | {"main.c": main}


def on_host(models, tables, flags=()):
    """Labels and probabilities from each model, on its table."""
    answers = []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for name, text in sources(models).items():
            Path(folder, name).write_text(text)
        options = [
            "-std=c99",
            "-O1",
            "-g0",
            "-ffp-contract=off",
            "-shared",
            "-fPIC",
            *STRICT,
            *flags,
        ]
        toolchain.zig_cc([*options, Path(folder, "main.c"), "-o", Path(folder, "models.so")])
        library = ctypes.CDLL(str(Path(folder, "models.so")))
    for i, (model, x) in enumerate(zip(models, tables, strict=True)):
        x, p = np.array(x, np.float32, order="C"), blank(model, x)
        run = library[f"run{i}"]
        run.argtypes = [ctypes.c_void_p] * 2
        pairs = zip(x, p, strict=True)
        answers.append((np.array([run(a.ctypes.data, b.ctypes.data) for a, b in pairs]), p))
    return answers


def on_chip(models, tables, compiler="zig", flags=()):
    answers, entries = [], [f"run{i}" for i in range(len(models))]
    options = ["-std=c99", *STRICT, *flags]
    with Bench(entries, generated=sources(models), compiler=compiler, flags=options) as bench:
        for entry, model, x in zip(entries, models, tables, strict=True):
            x, p = np.array(x, np.float32, order="C"), blank(model, x)
            bench.call(entry, x[0], p[0])  # Only a counted call checks alignment.
            answers.append((bench.map(entry, Rows(x), Rows(p), count=False).value, p))
    return answers


def blank(model, x):
    return np.full((len(x), len(model.graph.classes)), 7, np.float32)


def in_numpy(models, tables):
    return [
        (model.graph.predict(x), model.graph.predict_proba(x) if model.graph.has_proba else None)
        for model, x in zip(models, tables, strict=True)
    ]


def in_micropython(interpreter, model, x):
    script = (
        f"import json, {model.name} as model\nnan, inf = float('nan'), float('inf')\n"
        f"rows = {np.asarray(x).tolist()}\nproba = getattr(model, 'predict_proba', len)\n"
        "print(json.dumps([[model.predict(x) for x in rows], [proba(x) for x in rows]]))"
    )
    with tempfile.TemporaryDirectory() as folder:
        model.write(folder, target="micropython")
        Path(folder, "main.py").write_text(script)
        run = subprocess.run([interpreter, "main.py"], cwd=folder, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    return tuple(map(np.array, json.loads(run.stdout)))


def assert_agrees(answer, estimator, x):
    """The contract. A label may differ only where the estimator's own two best are tied."""
    labels, probabilities = answer
    assert labels.min() >= 0
    differ = estimator.classes_[labels] != np.ravel(estimator.predict(x))
    if hasattr(estimator, "predict_proba"):
        expected = estimator.predict_proba(x)
        np.testing.assert_allclose(probabilities, expected, rtol=0, atol=1e-4)
        best = np.sort(expected, axis=1)
        # Equal votes are equal in float32 too, so those ties must break the same way.
        whole = (expected * 120 % 1 == 0).all(axis=1)
        differ &= whole | (best[:, -1] - best[:, -2] > 1e-6)
    assert not differ.any(), np.flatnonzero(differ)


@pytest.fixture
def check(rig):
    """Hold every layout to the estimator, on these rows. Gives the labels."""

    def run(estimator, x):
        x = np.array(x, np.float32).astype(float)
        layouts = compile_model(estimator).layouts()
        models = [replace(model, name=f"m{i}") for i, model in enumerate(layouts)]
        answers = rig.in_numpy(models[:1], [x]) + rig.on_host(models, [x] * len(models))
        for answer in answers:
            rig.assert_agrees(answer, estimator, x)
        return estimator.classes_[answers[-1][0]].tolist()

    return run


@pytest.fixture(params=FAMILIES)
def family(request):
    return request.param


@pytest.fixture(scope="session")
def rig():
    """The functions of this file."""
    return sys.modules[__name__]
