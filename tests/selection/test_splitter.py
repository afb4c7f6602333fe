import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from lmnet.selection.splitter import N_FOLDS, by_distance, by_groups, by_time


def held(folds):
    return np.array([folds.held_out(fold) for fold in range(N_FOLDS)])


@given(st.lists(st.integers(-5, 30), min_size=1))
def test_each_group_is_held_out_whole_and_once(groups):
    flags = held(by_groups(np.array(groups)))
    assert_array_equal(flags.sum(axis=0), 1)
    fold = flags.argmax(axis=0)
    assert len(set(zip(groups, fold, strict=True))) == len(set(groups))
    assert len(set(fold)) == min(len(set(groups)), N_FOLDS)


def standardised(X, rng):
    order = rng.permutation(len(X))
    return ((X - X.mean(axis=0)) / X.std(axis=0))[order], order


@pytest.mark.parametrize("kind", ["repeats", "sweeps"])
def test_the_rows_of_a_set_point_stay_together(kind):
    rng, point = np.random.default_rng(0), np.repeat(np.arange(60), 6)
    X = rng.random((60, 7))[point] + rng.normal(0, 2e-4, (360, 7))
    if kind == "sweeps":
        X[:, 0] = np.tile(np.linspace(0, 1, 6), 60)
    u, order = standardised(X, rng)
    folds = by_distance(u)
    assert folds.n_groups >= 20
    assert len(set(zip(point[order], folds.fold, strict=True))) <= (
        60 if kind == "repeats" else 130
    )


@pytest.mark.parametrize("n_inputs", [1, 3, 12])
def test_independent_rows_are_held_out_one_by_one(n_inputs):
    rng = np.random.default_rng(0)
    correlated = rng.normal(size=(800, n_inputs)) + 3 * rng.normal(size=(800, 1))
    grid = np.reshape(np.meshgrid(*[np.arange(6.0)] * 3), (3, -1)).T
    for X in (rng.random((800, n_inputs)), correlated, grid):
        assert by_distance(standardised(X, rng)[0]).are_single


def test_time_is_held_out_in_blocks_but_never_the_start_of_a_run():
    age = np.append(np.arange(130), np.arange(70))
    flags = held(by_time(age, 4))
    assert_array_equal(flags.sum(axis=0), age >= 4)
    assert_array_equal(np.flatnonzero(flags[0]), np.arange(160, 200))
    assert_array_equal(np.flatnonzero(flags[1]), np.arange(80, 120))
