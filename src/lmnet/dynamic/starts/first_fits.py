"""The estimates that fits start from: a linear model, or a network fitted to one-step errors."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from lmnet.dynamic.forms import Form
from lmnet.dynamic.objective.simulation_error import LoopEstimate, SimulationError
from lmnet.dynamic.objective.task import Task
from lmnet.dynamic.starts import linear
from lmnet.dynamic.starts.linear import LinearModel
from lmnet.estimation.data import Rows
from lmnet.estimation.estimate import Effort, Estimate
from lmnet.estimation.objective.static import Sample, StaticObjective
from lmnet.estimation.structure.devices import HOST
from lmnet.estimation.structure.fixed_partition import FixedPartition
from lmnet.estimation.structure.tree import TreeStructure
from lmnet.estimation.structure.whitening import Whitening
from lmnet.growth.refined.splits import split_leaves
from lmnet.growth.refined.tree import ROUND
from lmnet.model.features.bases import Polynomial
from lmnet.model.features.features import Features, Signals
from lmnet.model.features.scaling import Scaling
from lmnet.model.network import BareNetwork

_CONTRAST = 0.3  # the expected size of a contrast, as a share of an output's change in a step


def from_linear(task: Task, effort: Effort) -> LoopEstimate:
    """An ARX model, or the better of two subspace models after a little refinement."""
    form, runs = task.form, task.runs
    if form.integrated:
        return _estimate(replace(task, radius=None), _integrating(task, effort))
    if not form.n_states:
        return _estimate(task, linear.arx(task))
    models = (linear.subspace(task, with_past_outputs) for with_past_outputs in (True, False))
    estimates = [_estimate(task, model).refined(effort._replace(cycles=3)) for model in models]
    squares = [np.square(e.objective.errors[task.counted] / runs.scale) for e in estimates]
    losses = [np.log(of_one.mean(axis=0) + 1e-300).sum() for of_one in squares]
    return _estimate(task, _with_white_states(estimates[np.argmin(losses)]))


def from_one_step(task: Task, effort: Effort, n_models: int) -> LoopEstimate:
    """A small tree, grown as a static model of the one-step errors."""
    rng, start = np.random.default_rng(0), _estimate(task, linear.arx(task))
    structure: Any = start.objective.structure
    rows = rng.permutation(linear.usable(task, task.form.longest_lag))
    X, Y = task.form.regressors(task.runs)[rows], task.runs.y[rows]
    data = structure.data(Rows(X, Y, np.ones(len(rows))))
    effort = ROUND._replace(halted=effort.halted)
    objective = StaticObjective.of(structure, Sample(data, 0.0, True, HOST, 0))
    estimate = Estimate.at(objective, start.network_parameters)
    while split := split_leaves(estimate, n_models, 1.0, effort, rng):
        estimate = split.refined(effort)
    return SimulationError.estimate(estimate.objective.structure, task, estimate.parameters)


def from_regressor(task: Task, effort: Effort, regressor: Any) -> LoopEstimate:
    """A regressor's fit to the one-step errors. Its partition stays from then on."""
    form, runs, model = task.form, task.runs, clone(regressor)
    rows, (inputs, outputs) = linear.usable(task, form.longest_lag), form.names(runs)
    X, Y = form.regressors(runs), runs.y
    if form.premise_lags:
        model.set_params(premise=form.premise.tolist(), consequent=form.consequent.tolist())
    frames = pd.DataFrame(X[rows], columns=[*inputs]), pd.DataFrame(Y[rows], columns=[*outputs])
    fitted = model.fit(*frames).network_
    network = BareNetwork(fitted.features, fitted.outputs, fitted.members, None)
    mse = np.square((network.predict(X) - Y) / network.outputs.scaling.scale).mean()
    structure = FixedPartition(network, 1 / max(mse, 1e-12))
    return SimulationError.estimate(structure, task, structure.prior.mean)


def _estimate(task: Task, model: LinearModel) -> LoopEstimate:
    """A linear model as the root of a tree."""
    form, (matrix, X), n_states = task.form, model, task.form.n_states
    Y, (input_names, output_names) = matrix[:, 0] + X @ matrix[:, 1:].T, form.names(task.runs)
    scale = np.append(np.ones(n_states), task.runs.differenced(form.integrated).scale)
    inputs = Signals(input_names, ("",) * len(input_names), Scaling.of(X, np.ones(len(X))))
    outputs = Signals(output_names, ("",) * len(output_names), Scaling(Y.mean(axis=0), scale))
    features = Features(inputs, form.premise, form.consequent, Polynomial(len(form.consequent), 1))
    z, terms = features.evaluate(X)
    # The last value of an output that is integrated has a known coefficient, and is not whitened.
    is_free = ~np.isin(np.arange(len(terms)), 1 + n_states + np.arange(len(form.integrated)))
    whitening, whitener = Whitening.full(terms[is_free], z), np.eye(len(terms))
    whitener[np.ix_(is_free, is_free)] = whitening.terms
    changes = np.diff(np.hstack([X[:, :n_states], Y[:, n_states:]]), axis=0).std(axis=0) / scale
    if n_states:
        changes[n_states:] = 1.0  # an output equation feeds nothing back
    contrasts = _CONTRAST * np.clip(changes, 1e-3, 1)
    structure = TreeStructure.root(features, outputs, replace(whitening, terms=whitener), contrasts)
    slopes = (matrix[:, 1:] * inputs.scaling.scale / scale[:, None])[:, form.consequent]
    root = np.linalg.solve(whitener, np.pad(slopes, [(0, 0), (1, 0)]).T).T  # the means are zero
    structure = replace(structure, known=np.where(is_free, np.nan, root))
    return SimulationError.estimate(structure, task, root.ravel())


def _integrating(task: Task, effort: Effort) -> LinearModel:
    """A model of the outputs' changes, with each one's last value added."""
    form, runs, outputs, n_states = task.form, task.runs, task.form.integrated, task.form.n_states
    plain = Form(n_states, ((),) * len(form.y_lags), form.u_lags)
    changes = from_linear(replace(task, form=plain, runs=runs.differenced(outputs)), effort)
    matrix, X = _with_white_states(changes.refined(effort))
    places, adds = [n_states] * len(outputs), np.eye(len(matrix))[:, np.add(n_states, outputs)]
    X = np.insert(X, places, runs.lagged(runs.y[:, outputs], 1), axis=1)
    return LinearModel(np.insert(matrix, np.add(places, 1), adds, axis=1), X)


def _with_white_states(estimate: LoopEstimate) -> LinearModel:
    """A linear state-space model, in states that are white in its own simulation."""
    loop, trace = estimate.objective.simulate(estimate.parameters)
    n = estimate.objective.task.form.n_states
    X = trace[:, loop.wiring.taps]
    centre = X.mean(axis=0)
    slopes, level = loop.network.gradient(centre[None])[0], loop.network.predict(centre[None])[0]
    variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(X[:, :n], rowvar=False)))
    colouring = directions * np.sqrt(np.maximum(variances, 1e-8 * variances[-1]) + 1e-12)
    whitening = np.linalg.inv(colouring)
    X[:, :n] = (X[:, :n] - centre[:n]) @ whitening.T
    level[:n] = whitening @ (level[:n] - centre[:n])
    slopes[:, :n] = slopes[:, :n] @ colouring
    slopes[:n] = whitening @ slopes[:n]
    return LinearModel(np.column_stack([level - slopes[:, n:] @ centre[n:], slopes]), X)
