import json

import pytest

from sideband.errors import InputError
from sideband.training.proposals import proposals
from sideband.training.recipe import FOLDER, load_recipe, shipped

BASE = 'features = "peaks"\nclassifiers = "lda"\n'
RANDOM = 'features = "peaks"\nsearch.method = "random"\nclassifiers.kind = "svm"\n'


@pytest.mark.parametrize("name", shipped())
def test_every_shipped_recipe_loads_and_says_what_it_is(name):
    assert load_recipe(name).description


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BASE + "[serach]", "did you mean 'search'"),
        (BASE + "[search]\ntrails = 3", "did you mean 'trials'"),
        (BASE + "[search]\nmethod = 'Random'", "did you mean 'random'"),
        (BASE + "[search]\ntrials = '3'", "trials in .search. must be a whole number"),
        (BASE + "[validation]\nouter_folds = 1", "from 2 to"),
        (BASE + "[steps]\nscaler = 'standart'", "did you mean 'standard'"),
        (BASE + "compare = ['classifier']", "did you mean 'classifiers'"),
        (BASE + "sections = ['time']", "did you mean 'times'"),
        (BASE + "[search]\ncompare = 'classifiers'", "move it above"),
        (BASE + "[steps]\ncompare = 'classifiers'", "move it above"),
        (BASE + "[steps.one]\nkind = 'pca'\nsections = 'times'", "move it above"),
        (BASE + "steps.one = { kind = 'rfe', keep = 'half' }", "keep of rfe must be a number"),
        (BASE + "steps.one = { kind = 'relieff', n_neighbors.uniform = [1, 9] }", "a whole number"),
        (BASE + "steps.one = { kind = 'pca', without = 'two' }", "'two' is not one of the .steps"),
        (BASE + "version = 2", "version 1"),
        (BASE + "[search", "not valid TOML.*line 3|end of document"),
        (BASE + "x = " + "[" * 5000, "not valid TOML"),
        ("```toml\n" + BASE + "```", "line 1.* in '```toml'"),
        (BASE + "description = \u201cmine\u201d", "line 3.*straight quotes"),
        (BASE + "search.margin = 0,5", "in 'search.margin = 0,5'.*numbers as 0.5"),
        ("features = '\uff50\uff45\uff41\uff4b\uff53'", "did you mean 'peaks'"),
        ("features = 'peaks'", "classifiers names nothing"),
        ("features = 'peeks'", "did you mean 'peaks'"),
        ("features = { knid = 'peaks' }", "needs the key 'kind', not 'knid'"),
        ("features = { kind = 'peaks', windows_s = 1 }", "did you mean 'window_s'"),
        ("features = { kind = 'rocket', sensor = 'evry' }", "did you mean 'every'"),
        ("features = { kind = 'rocket', signal = 'Auto' }", "did you mean 'auto'"),
        ("features = { kind = 'peaks', window_s = { log = [1, 2] } }", "only a choice"),
        (RANDOM + "classifiers.kernal = 'rbf'", "did you mean 'kernel'"),
        (RANDOM + "classifiers.C = { lgo = [1, 2] }", "did you mean 'log'"),
        (RANDOM + "classifiers.C = { log = [0, 2] }", "above zero"),
        (RANDOM + "classifiers.C = { log = [1, 2], start = 3 }", "must lie in"),
        (RANDOM + "classifiers.c = 1", "did you mean 'C'"),
        (RANDOM + "classifiers.C = { choice = ['0,5'] }", "C of svm is the text '0,5'"),
        (BASE + "compare = 'classifier'", "did you mean 'classifiers'"),
        (RANDOM + "classifiers.C = 2020-01-01", "must be a number"),
        (RANDOM + "classifiers.rival = true", "add 'classifiers' to `compare`"),
        (RANDOM.replace("random", "grid") + "classifiers.C = { log = [1, 2] }", "is a range"),
        ("compare = ['classifiers']\nfeatures = 'peaks'\nclassifiers = ['lda', 'lda']", "`name`"),
    ],
)
def test_a_mistake_is_named_with_the_way_out(recipe, text, message):
    with pytest.raises(InputError, match=r"mine\.toml") as refusal:
        load_recipe(recipe(text))
    refusal.match(message)


def test_a_misspelt_recipe_name_suggests_the_right_one():
    with pytest.raises(InputError, match="did you mean 'peaks'"):
        load_recipe("peak")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_recipe_pasted_and_saved_on_windows_is_the_same_recipe(tmp_path, encoding):
    text = (FOLDER / "peaks.toml").read_text("utf-8").replace(" = ", " =\N{NO-BREAK SPACE}")
    (tmp_path / "peaks.toml").write_text(text, encoding=encoding, newline="\r\n")
    assert load_recipe(tmp_path / "peaks.toml") == load_recipe("peaks")


def test_a_description_keeps_its_symbols(recipe):
    text = "№ 5, at 3 m/s²"
    assert load_recipe(recipe(f"{BASE}description = '{text}'")).description == text


@pytest.mark.parametrize("method", ["random", "tpe"])
def test_trials_cover_their_range_and_stay_in_it(recipe, method):
    text = RANDOM.replace("random", method) + "classifiers.degree = { log_int = [1, 3] }"
    loaded = load_recipe(recipe(text))
    source = proposals(loaded.space, loaded.search, seed=0)
    drawn = [next(source), *(source.send(0.5) for _ in range(19))]
    assert {candidate["classifiers"].settings["degree"] for candidate in drawn} == {1, 2, 3}
    with pytest.raises(StopIteration):
        source.send(0.5)


def test_a_recipe_is_listed_and_copied_but_never_over_a_file(sideband, tmp_path):
    assert "edge-device" in sideband("recipe").stdout
    assert "edge-device" in json.loads(sideband("recipe", "--json").stdout)["recipes"]["peaks"]
    copy = tmp_path / "mine.toml"
    for slip in (["paeks"], []):
        assert sideband("recipe", *slip, "--out", copy).exit_code == 2 and not copy.exists()
    assert sideband("recipe", "peaks", "--out", copy).exit_code == 0
    assert sideband("recipe", "default", "--out", copy).exit_code == 2
    assert load_recipe(copy).text == load_recipe("peaks").text
