"""The first network of a chain: a linear model, or a regressor's one-step fit."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from lmnet.dynamic.forms import Form
from lmnet.dynamic.objective.families import Changes, Trees
from lmnet.dynamic.objective.loop_fit import Chain, Setting
from lmnet.dynamic.starts import linear
from lmnet.estimation.contrasts import Contrasts
from lmnet.estimation.prior import Prior
from lmnet.model.arrays import Floats
from lmnet.model.features.bases import Polynomial
from lmnet.model.features.features import Features, Signals
from lmnet.model.features.scaling import Scaling
from lmnet.model.network import BareNetwork
from lmnet.model.partitions.gates import GateTree
from lmnet.regressors.lmn import LMNRegressor

# Whitening stops at this variance. Past it, it would only magnify noise.
_THINNEST = 1e-4
_CONTRAST = 0.3  # the expected size of a contrast, as a share of an output's change in a step


def from_linear(setting: Setting, rng: np.random.Generator) -> Chain:
    """Where there are two linear models to start from, the one that refines better."""
    form, runs, trained = setting.form, setting.runs, setting.trained
    if form.integrated:
        return _integrating(setting, rng)
    if not form.n_states:
        return _chain(setting, linear.arx(form, runs, trained), rng)
    chains = [
        _chain(setting, linear.subspace(form, runs, trained, past), rng) for past in (True, False)
    ]
    for chain in chains:
        chain.refine(3)
    best = min(
        chains,
        key=lambda chain: np.log(
            np.square(chain.errors[chain.counted]).mean(axis=0) + 1e-300
        ).sum(),
    )
    return _chain(setting, _balanced(best), rng)


def from_one_step(setting: Setting, rng: np.random.Generator, n_models: int) -> Chain:
    """A small refined tree, whose gates then go on moving."""
    regressor = LMNRegressor(max_models=n_models, warp=False, random_state=int(rng.integers(2**31)))
    network = _one_step(setting, regressor)
    (member,), chain = (
        network.members,
        _chain(setting, linear.arx(setting.form, setting.runs, setting.trained), rng),
    )
    trees, partition = chain.family, member.partition
    assert isinstance(trees, Trees)
    assert isinstance(partition, GateTree)
    # Both networks are affine in the same inputs, so least squares translates between them exactly.
    inputs = setting.form.regressors(setting.runs)[:2000]
    data, (z, terms) = trees.whitened(inputs), network.features.evaluate(inputs)
    local = network.outputs.scaling.offset[:, None] + network.outputs.scaling.scale[:, None] * (
        member.coefficients @ terms
    )
    local = (local - trees.outputs.scaling.offset[:, None]) / trees.outputs.scaling.scale[:, None]
    n_splits = len(partition.gates)
    layout = trees.layout.split(
        partition.tree.splits,
        np.zeros((n_splits, data.n_terms)),
        np.zeros((n_splits, len(data.affine_z))),
    )
    models = np.linalg.solve(
        layout.lineage.T, (local @ np.linalg.pinv(data.terms, 1e-8)).transpose(1, 0, 2)
    )
    gates = (partition.gates[:, :1] + partition.gates[:, 1:] @ z) @ np.linalg.pinv(
        data.affine_z, 1e-8
    )
    family = replace(trees, layout=layout, prior=trees.prior.extended(n_splits))
    parameters = layout.pack(models, gates)
    for _ in range(3):  # let the prior catch up with these parameters
        family = family.updated(parameters, np.ones(len(parameters)))
    return Chain(setting, family, parameters, rng)


def from_regressor(
    setting: Setting, rng: np.random.Generator, regressor: Any, refines: bool
) -> Chain:
    """Its partition stays. Hard limits have no slope to refine along."""
    network, runs = _one_step(setting, regressor), setting.runs
    misses = (
        network.predict(setting.form.regressors(runs)) - runs.y
    ) / network.outputs.scaling.scale
    family = Changes(network, 1 / max(np.square(misses).mean(), 1e-12))
    refines = refines and network.members[0].limits is None
    return Chain(replace(setting, refines=refines), family, np.zeros(len(family.precision)), rng)


def _one_step(setting: Setting, regressor: Any) -> BareNetwork:
    form, runs = setting.form, setting.runs
    rows, (inputs, outputs) = (
        linear.usable(runs, setting.trained, form.longest_lag),
        form.names(runs),
    )
    X, Y = (
        pd.DataFrame(form.regressors(runs)[rows], columns=list(inputs)),
        pd.DataFrame(runs.y[rows], columns=list(outputs)),
    )
    model = clone(regressor)
    if form.premise_lags:
        model.set_params(premise=form.premise.tolist(), consequent=form.consequent.tolist())
    fitted = model.fit(X, Y).network_
    return BareNetwork(fitted.features, fitted.outputs, fitted.members, None)


def _chain(setting: Setting, start: linear.Start, rng: np.random.Generator) -> Chain:
    form, (matrix, inputs) = setting.form, start
    outputs = matrix[:, 0] + inputs @ matrix[:, 1:].T
    x_names, y_names = form.names(setting.runs)
    x = Signals(x_names, ("",) * len(x_names), Scaling.of(inputs, np.ones(len(inputs))))
    y_scale = np.append(np.ones(form.n_states), setting.runs.scale)
    y = Signals(y_names, ("",) * len(y_names), Scaling(outputs.mean(axis=0), y_scale))
    features = Features(x, form.premise, form.consequent, Polynomial(len(form.consequent), 1))
    z, terms = features.evaluate(inputs)
    term_whitener = _whitener(terms[1:])
    standard = np.column_stack(
        [
            matrix[:, 0] + matrix[:, 1:] @ x.scaling.offset - y.scaling.offset,
            (matrix[:, 1:] * x.scaling.scale)[:, form.consequent],
        ]
    )
    own = np.linalg.solve(term_whitener.T, (standard / y_scale[:, None]).T).T

    prior = Prior.initial(len(y), len(terms), len(z))
    steps = (
        np.diff(np.hstack([inputs[:, : form.n_states], outputs[:, form.n_states :]]), axis=0).std(
            axis=0
        )
        / y_scale
    )
    if form.n_states:
        steps[form.n_states :] = 1.0  # an output equation feeds nothing back
    columns = np.outer((_CONTRAST * np.clip(steps, 1e-3, 1)) ** -2, np.ones(len(terms)))
    prior = replace(prior, contrasts=replace(prior.contrasts, columns=columns))
    family = Trees(
        features,
        y,
        term_whitener,
        _whitener(z),
        Contrasts.root(len(y), len(terms), len(z)),
        prior,
        np.zeros((len(y), len(terms))),
    )
    return Chain(setting, family, own.ravel(), rng)


def _integrating(setting: Setting, rng: np.random.Generator) -> Chain:
    """A model of the outputs' changes, with each one's last value added."""
    form, runs, outputs = setting.form, setting.runs, setting.form.integrated
    plain = Form(form.n_states, ((),) * len(form.y_lags), form.u_lags)
    changes = from_linear(replace(setting, form=plain, runs=runs.differenced(outputs)), rng)
    changes.refine()
    trees, n = changes.family, form.n_states
    assert isinstance(trees, Trees)
    names, old, gaps = form.names(runs)[0], trees.features.inputs.scaling, [n] * len(outputs)
    scaling = Scaling(
        np.insert(old.offset, gaps, 0.0), np.insert(old.scale, gaps, runs.scale[outputs])
    )
    inputs = Signals(names, ("",) * len(names), scaling)
    features = Features(inputs, form.premise, form.consequent, Polynomial(len(names), 1))
    fixed, rows = np.zeros((len(trees.outputs), 1 + len(names))), n + np.array(outputs)
    fixed[rows, 1 + n + np.arange(len(outputs))] = (
        runs.scale[outputs] / trees.outputs.scaling.scale[rows]
    )
    whitener = np.insert(trees.term_whitener, np.add(gaps, 1), 0.0, axis=1)
    family = replace(trees, features=features, term_whitener=whitener, fixed=fixed)
    return Chain(replace(setting, radius=None), family, changes.own, rng)


def _whitener(values: Floats) -> Floats:
    """For `[1, values]`. It is symmetric, so that each whitened axis stays close to its own."""
    variances, directions = np.linalg.eigh(values @ values.T / values.shape[1])
    result = np.eye(1 + len(values))
    result[1:, 1:] = directions / np.sqrt(np.maximum(variances, _THINNEST)) @ directions.T
    return result


def _balanced(chain: Chain) -> linear.Start:
    """A linear state-space chain's model, in states that are white in its own simulation."""
    n_states, network = chain.setting.form.n_states, chain.loop.network
    inputs = chain.trace()[:, chain.loop.wiring.taps]
    centre = inputs.mean(axis=0)
    slopes, level = network.gradient(centre[None])[0], network.predict(centre[None])[0]
    variances, directions = np.linalg.eigh(
        np.atleast_2d(np.cov(inputs[:, :n_states], rowvar=False))
    )
    colouring = directions * np.sqrt(np.maximum(variances, 1e-8 * variances[-1]) + 1e-12)
    whitening = np.linalg.inv(colouring)
    inputs[:, :n_states] = (inputs[:, :n_states] - centre[:n_states]) @ whitening.T
    level[:n_states] = whitening @ (level[:n_states] - centre[:n_states])
    slopes[:, :n_states] = slopes[:, :n_states] @ colouring
    slopes[:n_states] = whitening @ slopes[:n_states]
    return linear.Start(
        np.column_stack([level - slopes[:, n_states:] @ centre[n_states:], slopes]), inputs
    )
