import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sideband.errors import InputError
from sideband.training.groups import Groups, choose_groups, folds, holdout, inner_folds

LABELS = np.array([0, 0, 1, 1])
RECORDINGS = {"recording": list("abcd")}


def chosen(group_by=None, **columns):
    columns = {name: list(values) for name, values in columns.items()}
    return choose_groups(columns | RECORDINGS, LABELS, ["good", "bad"], group_by).column


def test_motors_are_held_out_where_every_class_has_two():
    assert chosen(motor="abcd", load="1212") == "motor"


def test_with_too_few_motors_loads_runs_repetitions_or_recordings_are_held_out():
    assert chosen(motor="abcc", load="1212", run="1234") == "load"
    assert chosen(motor="aaaa", load="1122", run="1234") == "run"
    assert chosen(repetition="1212") == "repetition"
    assert chosen(motor="aabb") == "recording"


def test_a_column_that_leaves_a_class_one_group_is_refused_with_one_that_works():
    with pytest.raises(InputError, match=r"'bad' has only one motor.*--group-by load"):
        chosen("motor", motor="abcc", load="1212")


def test_a_class_of_one_recording_is_refused():
    with pytest.raises(InputError, match="'bad' has one recording"):
        choose_groups(RECORDINGS, np.array([0, 0, 0, 1]), ["good", "bad"], None)


def test_one_load_spelt_three_ways_is_one_group_and_loads_are_in_order():
    groups = Groups.from_values("load", ["10", "1", "1.0", "1,0", "2"])
    assert groups.of.tolist() == [2, 0, 0, 0, 1]


@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 7)), min_size=2, max_size=40),
    st.integers(2, 6),
    st.integers(0, 99),
)
def test_folds_part_no_group_and_always_leave_every_class_to_learn_from(pairs, count, seed):
    labels, groups = np.transpose(pairs)
    splits = folds(np.arange(len(pairs)), labels, groups, count, seed)
    for train, test in splits:
        assert not set(groups[train]) & set(groups[test])
        assert set(labels[train]) == set(labels)
    tested = sorted(at for _, test in splits for at in test)
    assert len(tested) == len(set(tested))
    if all(len(set(groups[labels == label])) > 1 for label in labels):
        assert tested == list(range(len(pairs)))


def test_folds_share_each_class_evenly():
    labels = np.repeat([0, 1], [40, 5])
    for _, test in folds(np.arange(45), labels, np.arange(45), 5, seed=3):
        assert np.bincount(labels[test]).tolist() == [8, 1]


def test_inner_folds_hold_out_recordings_when_one_group_is_left():
    splits = inner_folds(np.arange(4), LABELS, np.zeros(4, int), 2, seed=0)
    assert [sorted(LABELS[test]) for _, test in splits] == [[0, 1], [0, 1]]


@pytest.mark.parametrize("blank", [[], [""]])
@pytest.mark.parametrize("form", ["{}", "{}%", "{},0 Nm"])
def test_the_holdout_has_both_extremes_of_the_load(form, blank):
    loads = [*map(form.format, range(0, 101, 5)), *blank] * 2
    labels = np.repeat([0, 1], len(loads) // 2)
    _, aside = holdout(Groups.from_values("load", loads), labels, 0.3, seed=0)
    assert {loads[at] for at in aside} == set(map(form.format, range(0, 101, 20)))


def test_a_unit_may_stand_apart_but_names_that_end_in_other_letters_differ():
    groups = Groups.from_values("load", ["5%", "5 %", "5a", "5b"])
    assert groups.of.tolist() == [0, 0, 1, 2] and not groups.levels


def test_there_is_no_holdout_of_two_loads():
    assert holdout(Groups.from_values("load", list("1212")), LABELS, 0.3, seed=0) is None
