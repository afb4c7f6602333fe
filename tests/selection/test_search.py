from typing import NamedTuple

import numpy as np

from lmnet.selection.ensemble import ensemble
from lmnet.selection.search import Patience, Sizes, search

CURVES = {"early": [5, 3, 4, 4, 4, 0, 0, 0], "late": [6, 5, 4, 3, 2, 1, 1, 1]}


class Trial(NamedTuple):
    name: str
    n_models: int

    @property
    def score(self):
        return CURVES[self.name][self.n_models - 1]


def sizes_found(sizes, halted=bool, **options):
    def grow(candidates):
        return [Trial(c.last.name, c.last.n_models + 1) for c in candidates]

    firsts = [Trial(name, 1) for name in CURVES]
    found = search(firsts, grow, sizes, Patience(2, 0), halted, **options)
    return [(c.best.n_models, c.last.n_models) for c in found]


def test_each_candidate_grows_until_its_patience_runs_out():
    assert sizes_found(Sizes(None, 8)) == [(2, 4), (6, 8)]


def test_an_exact_size_is_reached_whatever_it_scores():
    assert sizes_found(Sizes(5, 8)) == [(5, 5), (5, 5)]


def test_only_survivors_grow():
    assert sizes_found(Sizes(None, 3), survivors=lambda alive: alive[-1:]) == [(1, 1), (3, 3)]


def test_a_halted_search_keeps_its_first_trials():
    assert sizes_found(Sizes(None, 8), lambda: True) == [(1, 1), (1, 1)]


def test_an_ensemble_leaves_out_only_failures():
    assert ensemble("abcd", np.log([1.0, 30.0, 1.5, 0.8])) == ["a", "c", "d"]
    assert ensemble("ab", np.log([30.0, 1.0])) == ["b"]
