"""Recursive local least squares, on the moments that a network keeps."""

import dataclasses

import numpy as np
from msgspec.structs import replace
from scipy.sparse import csr_array

from lmnet.estimation.data import Data, Problem, Rows
from lmnet.estimation.linear.least_squares import LeastSquares, local_moments, with_borrowed
from lmnet.estimation.linear.local_models import extremes, member_of, widened
from lmnet.model.arrays import Floats, chunks
from lmnet.model.band import trend_terms
from lmnet.model.blending import Validity
from lmnet.model.member import Member
from lmnet.model.network import BareNetwork, Network
from lmnet.model.partitions.gates import GateTree
from lmnet.model.partitions.tree import children
from lmnet.trust.band import leverages_of
from lmnet.trust.domain import extended

_CORRECTION_MODELS = 12, 32  # fewer would not keep an update local
_ROWS_PER_PARAMETER = 20  # of a correction, so that the noise which it picks up stays small
_CORRECTION_ROWS = 4000
_RAMP_WIDTH = 1.0  # standard deviations of the rows that it divides
_FARTHEST = 3.0  # standard deviations of the target; a larger error counts as this large
_NOISE_ROWS = 200  # the rows that a local variance remembers
_FLOOR = 0.2  # the rows' worth of knowledge about its slopes that a local model never forgets


def blank_correction(problem: Problem) -> Member:
    """A network of compact units that answers zero, and has seen the training rows do so.

    Jointly fitted local models overlap and cancel, so none of them can move alone without harm.
    These can. Their units halve the rows along the widest input, again and again.
    """
    sample = Problem(problem.rows.take(slice(_CORRECTION_ROWS)), problem.features, problem.outputs)
    data = sample.sample(_CORRECTION_ROWS)
    count = np.clip(
        len(problem.rows.X) // (_ROWS_PER_PARAMETER * data.n_terms), *_CORRECTION_MODELS
    )
    partition, waiting = GateTree.root(len(data.z), "ramp"), [(0, data.z)]
    while waiting and partition.n_models < count:
        node, z = waiting.pop(0)
        spread = z.std(axis=1)
        axis = int(spread.round(9).argmax())
        if spread[axis] > 1e-9:
            gate = np.zeros(1 + len(z))
            gate[[0, 1 + axis]] = np.array([-z[axis].mean(), 1.0]) / (_RAMP_WIDTH * spread[axis])
            left, right = children(len(partition.gates))
            is_right = gate[0] + gate[1:] @ z > 0
            partition = partition.split([node], [gate])
            waiting += [(left, z[:, ~is_right]), (right, z[:, is_right])]
    member = member_of(
        partition, np.zeros((partition.n_models, data.n_outputs, data.n_terms)), sample
    )
    moments = member.moments * (problem.weight / data.weights.sum())
    moments[:, data.n_terms :] = moments[:, :, data.n_terms :] = 0.0
    return replace(member, moments=moments)


def update(
    network: Network, rows: Rows, least_squares: LeastSquares, forgetting: float, robust: bool
) -> Network:
    """The network after some more rows. Partition and scaling stay as they are."""
    data, u = Data.of(rows, network.features, network.outputs), network.features.standardise(rows.X)
    if robust:  # one row cannot be told from a real shift, so its pull is only bounded
        sizes = np.abs(_residual(network, data)).max(axis=0)
        data = dataclasses.replace(
            data, weights=data.weights * _FARTHEST / np.maximum(sizes, _FARTHEST)
        )
    if network.correction:
        left = data.take(np.arange(len(data)))
        left.y[:] = _residual(
            BareNetwork(network.features, network.outputs, network.members, None), data
        )
        network = replace(
            network, correction=_learn(network.correction, rows.X, left, least_squares, forgetting)
        )
    else:
        member = _learn(network.members[0], rows.X, data, least_squares, forgetting)
        network = replace(
            network, members=(member,), band=replace(network.band, leverages=leverages_of(member))
        )
    network = replace(network, domain=extended(network.domain, u))
    return _with_errors(network, data, u, _residual(network, data))


def _residual(network: BareNetwork, data: Data) -> Floats:
    parts = chunks(len(data), network.members[0].partition.n_active)
    return data.y - np.hstack(
        [network.respond(data.z[:, rows], data.terms[:, rows]) for rows in parts]
    )


def _with_errors(network: Network, data: Data, u: Floats, residual: Floats) -> Network:
    """Let the local variances, and a fractal net's worst errors, follow the new residuals."""
    band, (first, *others) = network.band, network.members
    squares = np.minimum(residual**2, _FARTHEST**2) / np.exp(
        band.trend @ trend_terms(u, network.domain)
    )
    counted = (np.vstack([data.terms[0], squares]) * data.weights).T
    sums = np.asarray(
        sum(
            network.shares(data.z[:, rows]) @ counted[rows]
            for rows in chunks(len(data), network.n_models)
        )
    )
    memory = np.concatenate([m.weight * np.clip(m.mass, 1, _NOISE_ROWS) for m in network.members])[
        :, None
    ]
    band = replace(band, variances=(memory * band.variances + sums[:, 1:]) / (memory + sums[:, :1]))
    if first.worst is not None:
        first = replace(
            first, worst=widened(first.worst, extremes(first.partition, data.z, residual))
        )
    return replace(network, members=(first, *others), band=band)


def _learn(
    member: Member, X: Floats, data: Data, least_squares: LeastSquares, forgetting: float
) -> Member:
    partition, own, centres = member.partition, member.moments.copy(), member.centres
    for rows in chunks(len(data), partition.n_active):
        validity, weights = partition.validity(data.z[:, rows]), data.weights[rows]
        if forgetting < 1:
            coefficients = least_squares.solve(with_borrowed(own, partition.tree, least_squares))
            validity = _forget(own, coefficients, validity, weights, forgetting)
        own += local_moments(data.columns[:, rows], validity, weights)
        shift = validity @ (X[rows] * weights[:, None]) - (validity @ weights)[:, None] * centres
        centres = centres + shift / np.maximum(own[:, 0, :1], 1e-300)
    limits = member.limits
    if limits is not None:
        limits = widened(limits, extremes(partition, data.z, data.y))
    coefficients = least_squares.solve(with_borrowed(own, partition.tree, least_squares))
    return replace(member, coefficients=coefficients, centres=centres, moments=own, limits=limits)


def _forget(
    own: Floats, coefficients: Floats, validity: Validity, weights: Floats, forgetting: float
) -> Validity:
    """Age the moments in place, and give the validities aged by the rows that follow each.

    A local model's clock runs only as it gets rows. Its moments decay towards a floor, not
    towards zero, and in such a way that its coefficients stay put. So nothing winds up.
    """
    aged = csr_array(validity)
    clock = np.append(0.0, np.cumsum(aged.data * weights[aged.indices]))
    starts, ends = clock[aged.indptr[:-1]], clock[aged.indptr[1:]]
    aged.data = aged.data * forgetting ** (np.repeat(ends, np.diff(aged.indptr)) - clock[1:])
    active = np.flatnonzero(ends > starts)
    n_terms = coefficients.shape[2]
    floor = np.diag(_FLOOR * (np.arange(n_terms) > 0))
    change = (1 - forgetting ** (ends - starts)[active, None, None]) * (
        floor - own[active, :n_terms, :n_terms]
    )
    onto_columns = np.hstack([np.tile(np.eye(n_terms), (len(active), 1, 1)), coefficients[active]])
    own[active] += onto_columns @ change @ onto_columns.mT
    return aged
