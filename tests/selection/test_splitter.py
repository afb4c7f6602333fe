import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from lmnet.selection.splitter import N_FOLDS, by_groups, by_repeats, by_time


def held(folds):
    return np.array([folds.held_out(fold) for fold in range(N_FOLDS)])


@given(st.lists(st.integers(-5, 30), min_size=1))
def test_each_group_is_held_out_whole_and_once(groups):
    flags = held(by_groups(np.array(groups)))
    assert_array_equal(flags.sum(axis=0), 1)
    fold = flags.argmax(axis=0)
    assert len(set(zip(groups, fold, strict=True))) == len(set(groups))
    assert len(set(fold)) == min(len(set(groups)), N_FOLDS)


def test_repeats_stay_together_in_spite_of_jitter():
    rng = np.random.default_rng(0)
    point = rng.permutation(np.repeat(np.arange(40), 3))
    folds = by_repeats(rng.random((40, 3))[point] + rng.normal(0, 2e-4, (120, 3)))
    assert folds.n_groups == 40
    assert len(set(zip(point, folds.of_row, strict=True))) == 40


def test_no_fold_gets_only_the_small_groups():
    rng = np.random.default_rng(0)
    point = rng.permutation(np.repeat(np.arange(200), np.tile([1, 5], 100)))
    sizes = held(by_repeats(rng.random((200, 3))[point] + rng.normal(0, 2e-4, (600, 3)))).sum(
        axis=1
    )
    assert sizes.min() > 80


def test_dense_rows_are_not_taken_for_repeats():
    assert by_repeats(np.random.default_rng(0).random((1000, 1))).n_groups > 700


def test_time_is_held_out_in_blocks_but_never_the_start_of_a_run():
    age = np.append(np.arange(130), np.arange(70))
    flags = held(by_time(age, 4))
    assert_array_equal(flags.sum(axis=0), age >= 4)
    assert_array_equal(np.flatnonzero(flags[0]), np.arange(160, 200))
    assert_array_equal(np.flatnonzero(flags[1]), np.arange(80, 120))
