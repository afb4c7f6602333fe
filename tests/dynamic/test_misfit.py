"""Gradient and curvature of the simulation error, against differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import lmnet
from lmnet.dynamic.data.runs import Runs
from lmnet.dynamic.forms import Form
from lmnet.dynamic.objective.loop_fit import Setting
from lmnet.dynamic.starts import first_fits as starts
from lmnet.growth.loop import BestShare
from plants import noisy, steps, two_by_two

U = steps(700, width=2)
RECORD = Runs(U, noisy(two_by_two(U)), np.array([0, 100, 700]), ("a", "b"), ("p", "q"))
FORMS = {
    "narx": Form(0, ((1, 3), (2,)), ((0, 2), (1,)), (((1,), ()), ((1,), ()))),
    "state space": Form.state_space(3, [False, False], [0, 2]),
    "integrating": Form.state_space(2, [False, True], [0, 0]),
}


def chain_of(kind):
    rng = np.random.default_rng(0)
    setting = Setting(
        FORMS.get(kind, FORMS["narx"]),
        RECORD,
        RECORD.age >= 0,
        lambda: False,
        0.6 if kind == "poles" else None,
    )
    if kind == "regressor":
        return starts.from_regressor(setting, rng, lmnet.LolimotRegressor(3), refines=True)
    chain = starts.from_linear(setting, rng)
    for _ in range(0 if kind == "poles" else 2):
        chain.split(BestShare(chain, 0.4, 9, 1)())
    return chain


@pytest.mark.parametrize("kind", [*FORMS, "regressor", "poles"])
def test_derivatives(kind):
    chain = chain_of(kind)
    misfit, parameters = chain._misfit(), chain.parameters
    direction = np.random.default_rng(1).standard_normal(len(parameters))
    ends = parameters + 1e-7 * direction, parameters - 1e-7 * direction
    slope = (misfit(ends[0])[0] - misfit(ends[1])[0]) / 2e-7
    assert misfit(parameters)[1] @ direction == pytest.approx(slope, rel=1e-4)
    if kind == "poles":
        return
    above, below = (loop.outputs(trace) for loop, trace in map(misfit.simulate, ends))
    curvature = misfit.curvature(parameters)
    own, shared = np.split(direction, [curvature.blocks[:, 0].size])
    own = own.reshape(curvature.blocks.shape[:2])
    bend = shared @ curvature.shared @ shared + np.einsum("ra,rab,rb", own, curvature.blocks, own)
    bend += 2 * np.einsum("s,rsa,ra", shared, curvature.couplings, own)
    assert_allclose(bend, np.square(misfit.noise.whitened((above - below) / 2e-7)).sum(), rtol=1e-4)
