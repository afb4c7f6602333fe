"""A whole network after further rows: its local models, its domain and its band."""

import dataclasses

import numpy as np
from msgspec.structs import replace

from lmnet.estimation.data import Data, Rows
from lmnet.estimation.linear.least_squares import LeastSquares
from lmnet.estimation.linear.local_models import extremes, widened
from lmnet.estimation.linear.online import learned
from lmnet.model.arrays import Floats, chunks
from lmnet.model.band import trend_terms
from lmnet.model.network import BareNetwork, Network
from lmnet.trust.band_calibration import leverages_of
from lmnet.trust.domain import extended

_FARTHEST = 3.0  # standard deviations of the target; a larger error counts as this large
_NOISE_ROWS = 200  # the rows that a local variance remembers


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
            network, correction=learned(network.correction, rows.X, left, least_squares, forgetting)
        )
    else:
        member = learned(network.members[0], rows.X, data, least_squares, forgetting)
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
