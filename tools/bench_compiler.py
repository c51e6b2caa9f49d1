"""Sideband's C against other exporters', on the emulated Cortex-M4F.

    python tools/bench_compiler.py [ROW...]

Every form is built by the same `arm-none-eabi-gcc -O2` and asked for a label. The data are
synthetic: features that span six decades, each with an offset. Needs the `bench` extra.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from typing import Any

import numpy as np
from sklearn.datasets import make_classification
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from compiler_peers import Form, forms
from sideband import compile_model
from sideband.device.virtual import Bench, Rows

OPTIONS: dict[str, dict[str, Any]] = {
    "default": {},
    "size": {"optimize": "size"},
    "int16": {"precision": "int16"},
    "int8": {"precision": "int8"},
}


@dataclass(frozen=True)
class Case:
    title: str
    classifier: Callable[[], Any]
    peers: tuple[str, ...]
    ours: tuple[str, ...] = ("default", "size")
    scaled: bool = True
    features: int = 40
    classes: int = 2
    training_rows: int = 2000


CASES = {
    "mlp": Case("MLP 40-10-2", lambda: MLPClassifier((10,), random_state=0), ("emlearn",)),
    "deep": Case(
        "MLP 180-64-32-4",
        lambda: MLPClassifier((64, 32), max_iter=60, random_state=0),
        ("emlearn",),
        tuple(OPTIONS),
        features=180,
        classes=4,
    ),
    "logistic": Case("Logistic regression", LogisticRegression, ("m2cgen",)),
    "svc": Case("RBF SVC, 683 vectors", SVC, ("CMSIS-DSP",), tuple(OPTIONS), training_rows=893),
    "forest": Case(
        "Forest, 120 trees",
        lambda: RandomForestClassifier(120, random_state=0),
        ("emlearn",),
        scaled=False,
        training_rows=1150,
    ),
    "boosting": Case(
        "Boosting, 1,000 stages",
        lambda: GradientBoostingClassifier(n_estimators=1000, max_features="sqrt", random_state=0),
        ("tl2cgen",),
        scaled=False,
    ),
    "bayes": Case("Naive Bayes", GaussianNB, ("emlearn",)),
    "neighbours": Case("5 neighbours", KNeighborsClassifier, ("emlearn",), training_rows=1500),
}


@dataclass(frozen=True)
class Cost:
    """Of one label, as a mean over the rows. RAM is static data and stack."""

    name: str
    agreement: float
    instructions: float
    cycles: float
    flash_bytes: int
    ram_bytes: int
    build_s: float


def fitted(case: Case, test_rows: int) -> tuple[Any, np.ndarray, np.ndarray]:
    """The pipeline, the rows that it learned from, and rows that it never saw."""
    count, rng = case.training_rows, np.random.default_rng(0)
    x, y = make_classification(
        count + 5000, case.features, n_informative=12, n_classes=case.classes, random_state=0
    )
    x = (x + rng.uniform(-10, 10, case.features)) * np.logspace(-3, 3, case.features)
    x = x.astype(np.float32).astype(float)
    pipeline = make_pipeline(*[StandardScaler()] * case.scaled, case.classifier())
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return pipeline.fit(x[:count], y[:count]), x[:count], x[count : count + test_rows]


def ours(pipeline: Any, option: str, calibration: np.ndarray) -> Form:
    lossy = {"calibration": calibration} if "precision" in OPTIONS[option] else {}
    header = compile_model(pipeline, name="ours", **OPTIONS[option], **lossy).header
    entry = '#include "ours.h"\nint label(const float *x) { return ours_predict(x); }\n'
    return Form(f"Sideband {option}", {"ours.h": header, "main.c": entry})


def measure(form: Form, rows: np.ndarray, expected: np.ndarray, since: float) -> Cost:
    with Bench(["label"], form.sources, form.files, "gcc", form.flags) as bench:
        build_s = time.perf_counter() - since
        run = bench.map("label", Rows(rows.astype(np.float32)))
        return Cost(
            form.name,
            float(np.mean(run.value == expected)),
            run.instructions / len(rows),
            run.cycles / len(rows),
            bench.flash_bytes,
            bench.ram_bytes + run.stack_bytes,
            build_s,
        )


def compare(case: Case, test_rows: int = 500) -> tuple[list[Cost], list[Cost]]:
    """The costs of the peers' forms, and of ours. Our build time includes the export."""
    pipeline, training, rows = fitted(case, test_rows)
    expected = pipeline.predict(rows)
    theirs = []
    if case.peers:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            for form in pool.submit(forms, pipeline, case.peers).result():
                theirs.append(measure(form, rows, expected, time.perf_counter()))
    own = []
    for option in case.ours:
        start = time.perf_counter()
        own.append(measure(ours(pipeline, option, training), rows, expected, start))
    return theirs, own


def report(case: Case, theirs: list[Cost], own: list[Cost]) -> str:
    """Each ratio is against the best figure of any peer's form that agrees as well as any does."""
    best = [cost for cost in theirs if cost.agreement == max(c.agreement for c in theirs)]
    text = [
        f"{case.title:<24}{'agree':>8}{'instructions':>20}{'cycles':>20}{'flash':>18}{'RAM':>8}{'build':>8}"
    ]
    for cost in theirs + own:
        line = f"  {cost.name:<22}{cost.agreement:8.1%}"
        for figure, room in (("instructions", 13), ("cycles", 13), ("flash_bytes", 11)):
            value = getattr(cost, figure)
            line += f"{value:{room},.0f}"
            least = min((getattr(peer, figure) for peer in best), default=np.nan)
            line += f"{least / value:6.2f}x" if cost in own else " " * 7
        text.append(f"{line}{cost.ram_bytes:8,}{cost.build_s:7.1f}s")
    return "\n".join(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(CASES)}")
    for name in parser.parse_args().rows or CASES:
        print(report(CASES[name], *compare(CASES[name])), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
