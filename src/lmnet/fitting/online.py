"""Recursive local least squares, on the moments that a network keeps."""

import numpy as np
from msgspec.structs import replace
from scipy.sparse import csc_array

from lmnet.fitting.calibration import leverages_of
from lmnet.fitting.cover import extended
from lmnet.fitting.data import Data, Problem, Rows
from lmnet.fitting.estimation import extremes, member_of
from lmnet.fitting.least_squares import LeastSquares, local_moments, with_borrowed
from lmnet.model.arrays import Floats, Ints, chunks
from lmnet.model.blending import entries
from lmnet.model.compiler import kernel, reads, writes
from lmnet.model.gates import GateTree
from lmnet.model.member import Member
from lmnet.model.network import BareNetwork, Network
from lmnet.model.tree import children

_CORRECTION_MODELS = 32
_ROWS_PER_PARAMETER = 20  # of a correction, so that the noise which it picks up stays small
_CORRECTION_ROWS = 4000
_RAMP_WIDTH = 1.0  # standard deviations of the rows that it divides
_FAINT = 1e-9  # a local model with less validity forgets nothing


def blank_correction(problem: Problem) -> Member:
    """A network of compact units that answers zero, and has seen the training rows do so.

    Jointly fitted local models overlap and cancel, so none of them can move alone without harm.
    These can. Their units halve the rows along the widest input, again and again.
    """
    sample = Problem(problem.rows.take(slice(_CORRECTION_ROWS)), problem.features, problem.outputs)
    data = sample.sample(_CORRECTION_ROWS)
    count = min(len(problem.rows.X) // (_ROWS_PER_PARAMETER * data.n_terms), _CORRECTION_MODELS)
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
    moments = member.moments * (problem.rows.weights.sum() / data.weights.sum())
    moments[:, data.n_terms :] = moments[:, :, data.n_terms :] = 0.0
    return replace(member, moments=moments)


def update(network: Network, rows: Rows, least_squares: LeastSquares, forgetting: float) -> Network:
    """The network after some more rows. Partition, scaling and noise levels stay as they are."""
    data = Data.of(rows, network.features, network.outputs)
    domain = extended(network.domain, network.features.standardise(rows.X))
    if network.correction:
        members = BareNetwork(network.features, network.outputs, network.members, None)
        for part in chunks(len(data), network.n_models):
            data.y[:, part] -= members.respond(data.z[:, part], data.terms[:, part])
        correction = _learn(network.correction, rows.X, data, least_squares, forgetting)
        return replace(network, correction=correction, domain=domain)
    member = _learn(network.members[0], rows.X, data, least_squares, forgetting)
    band = replace(network.band, leverages=leverages_of(member))
    return replace(network, members=(member,), domain=domain, band=band)


def _learn(
    member: Member, X: Floats, data: Data, least_squares: LeastSquares, forgetting: float
) -> Member:
    partition, own, centres = member.partition, member.moments.copy(), member.centres
    for rows in chunks(len(data), partition.n_active):
        validity, weights = partition.validity(data.z[:, rows]), data.weights[rows]
        columns = np.ascontiguousarray(data.columns[:, rows])
        arrived = (validity @ weights)[:, None]
        shift = validity @ (X[rows] * weights[:, None]) - arrived * centres
        centres = centres + shift / np.maximum(np.maximum(own[:, 0, :1], 0) + arrived, 1e-300)
        if forgetting == 1:
            own += local_moments(columns, validity, weights)
            continue
        total = with_borrowed(own, partition.tree, least_squares)
        models, at, values = entries(csc_array(validity))
        _forget_and_add(
            own,
            np.linalg.inv(least_squares.gram(total)),
            least_squares.solve(total).copy(),
            columns,
            models.astype(np.int64),
            at,
            values * weights[at],
            forgetting**data.n_terms,
        )
    limits = member.limits
    if limits is not None:
        seen = extremes(partition, data.z, data.y)
        limits = np.array([np.minimum(limits[0], seen[0]), np.maximum(limits[1], seen[1])])
    coefficients = least_squares.solve(with_borrowed(own, partition.tree, least_squares))
    return replace(member, coefficients=coefficients, centres=centres, moments=own, limits=limits)


@kernel(writes(3), writes(3), writes(3), reads(2), reads(1, "i8"), reads(1, "i8"), reads(1), "f8")
def _forget_and_add(
    moments: Floats,
    inverses: Floats,
    coefficients: Floats,
    columns: Floats,
    models: Ints,
    rows: Ints,
    weights: Floats,
    keep: float,
) -> None:
    """Kulhavý's directional forgetting. Before a local model takes a row in, it drops a share of
    what it knows about its output *at that row*, and of nothing else. So nothing winds up."""
    n_outputs, n_terms = coefficients.shape[1:]
    size = n_terms + n_outputs
    gain, believed = np.empty(n_terms), np.empty(size)
    for e in range(len(models)):
        i, q, measured = models[e], weights[e], columns[:, rows[e]]
        if q < _FAINT:
            continue
        spread = 0.0
        for a in range(n_terms):
            gain[a], believed[a] = 0.0, measured[a]
            for b in range(n_terms):
                gain[a] += inverses[i, a, b] * measured[b]
            spread += gain[a] * measured[a]
        kept = max(keep**q, 1e-6)
        dropped = (1 - kept) / spread
        divisor = kept + q * spread
        for o in range(n_outputs):
            believed[n_terms + o] = 0.0
            for a in range(n_terms):
                believed[n_terms + o] += coefficients[i, o, a] * measured[a]
            for a in range(n_terms):
                coefficients[i, o, a] += (
                    q * gain[a] * (measured[n_terms + o] - believed[n_terms + o]) / divisor
                )
        for a in range(size):
            for b in range(size):
                moments[i, a, b] += (
                    q * measured[a] * measured[b] - dropped * believed[a] * believed[b]
                )
                if a < n_terms and b < n_terms:
                    inverses[i, a, b] -= (q - dropped) * gain[a] * gain[b] / divisor
