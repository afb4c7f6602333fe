"""The guards of the search, on loops whose faults are known."""

import numpy as np
import pytest

import lmnet
from lmnet.dynamic.data.runs import Runs
from lmnet.dynamic.forms import Form
from lmnet.dynamic.identification.candidates import CandidateForm
from lmnet.dynamic.identification.fitter import ROUND, FoldFit
from lmnet.dynamic.identification.simulator import simulator_of
from lmnet.dynamic.identification.trial import FormTrial
from lmnet.dynamic.identification.validation import diverges, drift
from lmnet.dynamic.objective.simulation_error import SimulationError
from lmnet.dynamic.objective.task import Task
from lmnet.dynamic.starts.first_fits import from_linear
from plants import linear, noisy, steps

U = steps(300)[:, None]
RUNS = Runs(U, noisy(linear(U[:, 0]))[:, None], np.array([0, 300]), ("u",), ("y",))
FORM = Form.narx(2, 1, [0])


@pytest.fixture(scope="module")
def stable_and_not():
    stable = from_linear(Task(FORM, RUNS, RUNS.age >= 0), ROUND)
    structure, task = stable.objective.structure, stable.objective.task
    return stable, SimulationError.estimate(structure, task, 1.3 * stable.network_parameters)


def test_divergence_is_noticed(stable_and_not):
    assert [diverges(simulator_of(each), RUNS) for each in stable_and_not] == [False, True]


def test_drift_counts_against_equal_held_out_errors(stable_and_not):
    errors = np.random.default_rng(0).normal(0, 0.05, (60, 1))
    fits = (FoldFit(each, 1, errors, drift(each)) for each in stable_and_not)
    steady, drifting = (FormTrial(CandidateForm(FORM), [fit]).score for fit in fits)
    assert drifting > steady + 0.5


def test_the_final_model_has_seen_the_held_out_rows():
    """The largest inputs come in the last fifth, which the first fold holds out."""
    u = steps(300) * np.where(np.arange(300) < 250, 0.2, 1.0)
    model = lmnet.NARXModel(2, 2, n_models=1).fit(u, noisy(linear(u)))
    (member,) = model.system_.members
    np.testing.assert_allclose(member.mean[-1], u[2:].mean())
