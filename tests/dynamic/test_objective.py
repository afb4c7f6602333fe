"""Gradient and curvature of the simulation error, against differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import lmnet
from lmnet.dynamic.data.runs import Runs
from lmnet.dynamic.forms import Form
from lmnet.dynamic.identification.fitter import ROUND
from lmnet.dynamic.objective.task import Task
from lmnet.dynamic.starts import first_fits as starts
from lmnet.growth.refined.splits import split_leaves
from plants import noisy, steps, two_by_two

U = steps(700, width=2)
RUNS = Runs(U, noisy(two_by_two(U)), np.array([0, 100, 700]), ("a", "b"), ("p", "q"))
FORMS = {
    "narx": Form(0, ((1, 3), (2,)), ((0, 2), (1,)), (((1,), ()), ((1,), ()))),
    "state space": Form.state_space(3, [False, False], [0, 2]),
    "integrating": Form.state_space(2, [False, True], [0, 0]),
}


def estimate_of(kind):
    task = Task(
        FORMS.get(kind, FORMS["narx"]), RUNS, RUNS.age >= 0, 0.6 if kind == "poles" else None
    )
    if kind == "regressor":
        return starts.from_regressor(task, ROUND, lmnet.LolimotRegressor(3))
    estimate = starts.from_linear(task, ROUND)
    for _ in range(0 if kind == "poles" else 2):
        estimate = split_leaves(estimate, 9, 1, ROUND, np.random.default_rng(0))
    return estimate


@pytest.mark.parametrize("kind", [*FORMS, "regressor", "poles"])
def test_derivatives(kind):
    estimate = estimate_of(kind)
    objective, parameters = estimate.objective, estimate.parameters
    direction = np.random.default_rng(1).standard_normal(len(parameters))
    ends = parameters + 1e-7 * direction, parameters - 1e-7 * direction
    slope = (objective(ends[0])[0] - objective(ends[1])[0]) / 2e-7
    assert objective(parameters)[1] @ direction == pytest.approx(slope, rel=1e-4)
    if kind == "poles":
        return
    above, below = (loop.outputs(trace) for loop, trace in map(objective.simulate, ends))
    curvature = objective.curvature(parameters)
    initial, shared = np.split(direction, [curvature.blocks[:, 0].size])
    initial = initial.reshape(curvature.blocks.shape[:2])
    bend = shared @ curvature.shared @ shared + np.einsum(
        "ra,rab,rb", initial, curvature.blocks, initial
    )
    bend += 2 * np.einsum("s,rsa,ra", shared, curvature.couplings, initial)
    assert_allclose(
        bend, np.square(objective.noise.whitened((above - below) / 2e-7)).sum(), rtol=1e-4
    )
