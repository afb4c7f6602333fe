"""A whole network after further rows: its local models, its domain and its band."""

import dataclasses

import numpy as np
from msgspec.structs import replace

from lmnet.estimation.data import Data, Rows
from lmnet.estimation.linear.least_squares import LeastSquares
from lmnet.estimation.linear.local_models import extremes, widened
from lmnet.estimation.linear.online import learned
from lmnet.estimation.robust import NO_CREDENCE, OutlierScreen, gross_limits
from lmnet.model.arrays import Floats, chunks
from lmnet.model.band import trend_terms
from lmnet.model.network import BareNetwork, Network
from lmnet.trust.band_calibration import leverages_of
from lmnet.trust.domain import extended

_NOISE_ROWS = 200  # the rows that a local variance remembers


def update(
    network: Network, rows: Rows, least_squares: LeastSquares, forgetting: float, robust: bool
) -> Network:
    """The network after some more rows. Partition and scaling stay as they are."""
    data = Data.of(rows, network.features, network.outputs)
    u = network.features.standardise(rows.X)
    credence: Floats = np.ones(len(data))
    limits: Floats = np.zeros(data.y.shape)
    if robust:
        deviations = (network.std(rows.X) / network.outputs.scaling.scale).T
        credence = _credence(network, data, u, deviations)
        limits = gross_limits(deviations.clip(max=1))
    if len(kept := np.flatnonzero(credence > NO_CREDENCE)):
        believed = dataclasses.replace(data, weights=data.weights * credence).take(kept)
        network = _learned(network, rows.X[kept], believed, least_squares, forgetting)
        network = replace(network, domain=extended(network.domain, u[:, kept]))
    # Doubted rows widen the band a little, so a real shift is believed once enough have shown it.
    residual = _residual(network, data)
    limits = np.maximum(limits, np.sqrt(credence) * np.abs(residual))
    return _with_errors(network, data, u, np.clip(residual, -limits, limits))


def _credence(network: Network, data: Data, u: Floats, deviations: Floats) -> Floats:
    """How far each row is believed, (rows,). A target is measured against the band, and an input
    against its range in training."""
    low, high = network.domain.low[:, None], network.domain.high[:, None]
    beyond = (np.abs(u - np.clip(u, low, high)) / (high - low)).max(axis=0)
    scales = np.vstack([deviations, np.ones(len(data))])
    errors = np.vstack([_residual(network, data), beyond])
    return OutlierScreen(data).credence(errors, scales).min(axis=0)


def _learned(
    network: Network, X: Floats, data: Data, least_squares: LeastSquares, forgetting: float
) -> Network:
    if network.correction:
        left = data.take(np.arange(len(data)))
        left.y[:] = _residual(replace(network, correction=None), data)
        correction = learned(network.correction, X, left, least_squares, forgetting)
        return replace(network, correction=correction)
    member = learned(network.members[0], X, data, least_squares, forgetting)
    band = replace(network.band, leverages=leverages_of(member))
    return replace(network, members=(member,), band=band)


def _residual(network: BareNetwork, data: Data) -> Floats:
    parts = chunks(len(data), network.members[0].partition.n_active)
    fitted = [network.respond(data.z[:, rows], data.terms[:, rows]) for rows in parts]
    return data.y - np.hstack(fitted)


def _with_errors(network: Network, data: Data, u: Floats, residual: Floats) -> Network:
    """Let the local variances, and a fractal net's worst errors, follow the new residuals."""
    band, (first, *others) = network.band, network.members
    squares = residual**2 / np.exp(band.trend @ trend_terms(u, network.domain))
    counted = (np.vstack([data.terms[0], squares]) * data.weights).T
    parts = chunks(len(data), network.n_models)
    sums = np.asarray(sum(network.shares(data.z[:, rows]) @ counted[rows] for rows in parts))
    masses = [member.weight * np.clip(member.mass, 1, _NOISE_ROWS) for member in network.members]
    memory = np.concatenate(masses)[:, None]
    band = replace(band, variances=(memory * band.variances + sums[:, 1:]) / (memory + sums[:, :1]))
    if first.worst is not None:
        worst = widened(first.worst, extremes(first.partition, data.z, residual))
        first = replace(first, worst=worst)
    return replace(network, members=(first, *others), band=band)
