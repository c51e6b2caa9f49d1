"""Short cuts of the runs in tools/."""

import pytest

import bench_extraction
import bench_nested
import default_training
import paper_method
from sideband.recordings import append_recording, open_dataset


def test_the_papers_method_on_broken_bars(measured, tmp_path):
    model = paper_method.train(measured, tmp_path, seed=0, jobs=1)
    assert model.card["balanced_accuracy"] >= 0.90
    assert model.card["row_wise"]["accuracy"] >= 0.988
    assert list(model.card["contenders"]) == ["network", "SVM", "decision tree"]
    entries = open_dataset(measured / "broken-bars").entries[::7]
    assert not any(paper_method.judged_anyway(model, entries).values())


@pytest.mark.parametrize("name", default_training.MEASURED)
def test_default_training_on_measured_motors(measured, name):
    assert default_training.mean_score(measured / name, seeds=1, jobs=1) >= 0.90


def test_default_training_makes_half_the_errors_of_the_low_load_papers_forest(tmp_path):
    ours, forest = default_training.low_load_errors(tmp_path, motors=32, seed=0, jobs=1, trees=10)
    assert 2 * ours <= forest


def test_the_nested_search_scores_as_hyperopt_does(current, tmp_path):
    pytest.importorskip("hyperopt")
    for k in range(24):  # the worn motor's line lies beside the second harmonic
        label, marker_hz = [("healthy", 100), ("worn", 122)][k % 2]
        append_recording(tmp_path, current(k, marker_hz, amps=2 + k // 2 / 50), label, load=k // 2)
    dataset = open_dataset(tmp_path)
    recipe, corpus, origin = bench_nested.prepared(
        dataset, ["logistic", "catboost"], 4, 2, 2, jobs=1
    )
    ours = bench_nested.ours(recipe, corpus, origin, jobs=1).scores
    theirs = bench_nested.papers_way(recipe, corpus, jobs=1).scores
    assert ours == theirs == {"logistic": [1, 1], "catboost": [1, 1]}


def test_every_recording_of_the_extraction_benchmark_is_measured(tmp_path):
    dataset = bench_extraction.write(tmp_path, recordings=20, motors=10)
    assert bench_extraction.extract(dataset, "peaks", jobs=1)[0] == 20
