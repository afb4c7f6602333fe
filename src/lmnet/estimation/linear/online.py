"""Recursive local least squares, on the moments that a network keeps."""

import numpy as np
from msgspec.structs import replace
from scipy.sparse import csr_array

from lmnet.estimation.data import Data, Problem
from lmnet.estimation.linear.least_squares import LeastSquares, local_moments, with_borrowed
from lmnet.estimation.linear.local_models import extremes, member_of, widened
from lmnet.model.arrays import Floats, chunks
from lmnet.model.blending import Validity
from lmnet.model.member import Member
from lmnet.model.partitions.gates import GateTree
from lmnet.model.partitions.tree import children

_CORRECTION_MODELS = 12, 32  # fewer would not keep an update local
_ROWS_PER_PARAMETER = 20  # of a correction, so that the noise which it picks up stays small
_CORRECTION_ROWS = 4000
_RAMP_WIDTH = 1.0  # standard deviations of the rows that it divides
_FLOOR = 0.2  # the rows' worth of knowledge about its slopes that a local model never forgets


def blank_correction(problem: Problem) -> Member:
    """A network of compact units that answers zero, and has seen the training rows do so.

    Jointly fitted local models overlap and cancel, so none of them can move alone without harm.
    These can. Their units halve the rows along the widest input, again and again.
    """
    sample = Problem(problem.rows.take(slice(_CORRECTION_ROWS)), problem.features, problem.outputs)
    data = sample.sample(_CORRECTION_ROWS)
    affordable = len(problem.rows.X) // (_ROWS_PER_PARAMETER * data.n_terms)
    count = np.clip(affordable, *_CORRECTION_MODELS)
    partition, waiting = GateTree.root(len(data.z), "ramp"), [(0, data.z)]
    while waiting and partition.n_models < count:
        node, z = waiting.pop(0)
        deviations = z.std(axis=1)
        axis = int(deviations.round(9).argmax())
        if deviations[axis] > 1e-9:
            gate = np.zeros(1 + len(z))
            gate[[0, 1 + axis]] = -z[axis].mean(), 1.0
            gate /= _RAMP_WIDTH * deviations[axis]
            left, right = children(len(partition.gates))
            is_right = gate[0] + gate[1:] @ z > 0
            partition = partition.split([node], [gate])
            waiting += [(left, z[:, ~is_right]), (right, z[:, is_right])]
    zeros = np.zeros((partition.n_models, data.n_outputs, data.n_terms))
    member = member_of(partition, zeros, sample)
    moments = member.moments * (problem.weight / data.weights.sum())
    moments[:, data.n_terms :] = moments[:, :, data.n_terms :] = 0.0
    return replace(member, moments=moments)


def learned(
    member: Member, X: Floats, data: Data, least_squares: LeastSquares, forgetting: float
) -> Member:
    """A member after some more rows: X (rows, inputs) as given, and `data` standardised."""
    partition, moments, centres = member.partition, member.moments.copy(), member.centres
    for rows in chunks(len(data), partition.n_active):
        validity, weights = partition.validity(data.z[:, rows]), data.weights[rows]
        if forgetting < 1:
            solved = least_squares.solve(with_borrowed(moments, partition.tree, least_squares))
            validity = _forget(moments, solved, validity, weights, forgetting)
        moments += local_moments(data.columns[:, rows], validity, weights)
        shift = validity @ (X[rows] * weights[:, None]) - (validity @ weights)[:, None] * centres
        centres = centres + shift / np.maximum(moments[:, 0, :1], 1e-300)
    limits = member.limits
    if limits is not None:
        limits = widened(limits, extremes(partition, data.z, data.y))
    solved = least_squares.solve(with_borrowed(moments, partition.tree, least_squares))
    return replace(member, coefficients=solved, centres=centres, moments=moments, limits=limits)


def _forget(
    moments: Floats, coefficients: Floats, validity: Validity, weights: Floats, forgetting: float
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
    forgotten = 1 - forgetting ** (ends - starts)[active, None, None]
    change = forgotten * (floor - moments[active, :n_terms, :n_terms])
    onto_columns = np.hstack([np.tile(np.eye(n_terms), (len(active), 1, 1)), coefficients[active]])
    moments[active] += onto_columns @ change @ onto_columns.mT
    return aged
