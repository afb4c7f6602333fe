"""Bands, domain and suspect rows for any network, from residuals that were not fitted."""

from dataclasses import dataclass

import numpy as np

from lmnet.estimation.data import Data, Problem, extent
from lmnet.estimation.linear.least_squares import LeastSquares, moments, with_borrowed
from lmnet.estimation.robust import OutlierScreen
from lmnet.estimation.structure.predictive import TreePosterior
from lmnet.model.arrays import Floats, chunks
from lmnet.model.band import Band, leverage_at, trend_terms
from lmnet.model.blending import Validity
from lmnet.model.domain import Domain
from lmnet.model.member import Member
from lmnet.model.network import BareNetwork, Network
from lmnet.selection.scores import MAX_LEVERAGE, HeldOut, left_out
from lmnet.selection.splitter import Folds
from lmnet.trust.domain import find_domain
from lmnet.trust.suspects import Suspects, find_suspects

CALIBRATION_ROWS = 6000
_JOINT_OPTIMISM = 1.3  # a joint fit's leverage is less even than the local one that stands for it
_POOLED_ROWS = 5.0  # each local model's variance borrows this many rows from the common one
_TREND_ROWS = 30.0  # the trend of the noise is believed from about this many rows an input
_TREND_STEPS = 4
_LEVELS = 100
_RATES = np.append(0.0, np.logspace(-1, 2, 7))  # that are tried, for the mean posterior variance


@dataclass(frozen=True)
class Fit:
    """A network, and what is known of how closely it has followed its own rows.

    `leverage` (outputs, the first rows) is the share of a row's own target in its prediction.
    Where it is not given, it follows from the local moments and, if the local models were fitted
    jointly, from `n_effective`, their effective parameters for one output.
    """

    problem: Problem
    network: BareNetwork
    leverage: Floats | None = None
    n_effective: float | None = None
    posterior: TreePosterior | None = None
    held_out: HeldOut | None = None  # errors that were measured, and so need no leverage


def leverages_of(member: Member) -> Floats:
    """(models, terms, terms): the inverses of the local normal equations."""
    solver = LeastSquares(member.coefficients.shape[2], 0.0)
    gram = solver.gram(with_borrowed(member.moments, member.partition.tree, solver))
    return np.linalg.inv(gram + 1e-9 * np.eye(solver.n_terms))


def _leverage(fit: Fit, local: Floats, n_rows: int) -> Floats:
    """The leverage of local estimation, raised in proportion for all further parameters."""
    n_local = max(local.mean() * n_rows, 1.0)
    searched = fit.network.members[0].partition.n_searched / len(fit.network.outputs)
    n_effective = max(_JOINT_OPTIMISM * (fit.n_effective or 0.0), n_local)
    return 1 - np.maximum(1 - local, 0) ** ((n_effective + searched) / n_local)


def calibrate(fit: Fit, folds: Folds | None) -> tuple[Network, Suspects]:
    """The network with its band and its domain, and the suspect measurements."""
    problem, bare, features = fit.problem, fit.network, fit.network.features
    leverages: Floats = np.concatenate([leverages_of(member) for member in bare.members])
    if fit.held_out and folds:
        held_out, spare = fit.held_out, folds.n_groups
    else:
        held_out, spare = _left_out(fit, leverages)
    kept = held_out.rows.argsort()[:CALIBRATION_ROWS]
    rows = held_out.rows[kept]
    errors, variances = held_out.errors[:, kept], held_out.variances[:, kept]
    data = problem.standardised(problem.rows.take(rows))
    u = features.standardise(problem.rows.X[rows])
    # A row counts as little farther off than the rows are apart, whatever a fit without it did.
    most = np.abs(data.y - bare.respond(data.z, data.terms)) + 3 * (np.abs(data.y) + 1)
    errors = np.clip(errors, -most, most)
    low, high = features.standardise(extent(problem.rows.X)).T
    sample = features.standardise(problem.rows.X[:CALIBRATION_ROWS])
    domain = find_domain(sample, None if not folds or folds.are_single else folds.group, low, high)
    growth = np.array([_growth(*pair) for pair in zip(errors, variances, strict=True)]).T
    steady = errors / np.sqrt(1 + growth[0, :, None] * variances)
    band = _band(steady, data, u, bare.shares(data.z), leverages, domain, spare, growth)
    parts = features, problem.outputs, bare.members, bare.correction, bare.radial
    network = Network(*parts, domain=domain, band=band)
    return network, find_suspects(network, problem, rows, errors)


def _left_out(fit: Fit, leverages: Floats) -> tuple[HeldOut, int]:
    """The first rows' errors, had each been left out; and their degrees of freedom."""
    data = fit.problem.sample(CALIBRATION_ROWS if fit.leverage is None else fit.leverage.shape[1])
    if (leverage := fit.leverage) is None:
        validity = fit.network.shares(data.z)
        local = data.weights * _by_chunks(leverages, validity * validity, data.terms)
        leverage = _leverage(fit, local, len(fit.problem.rows.X))
    errors = left_out(data.y - fit.network.respond(data.z, data.terms), leverage)
    if np.median(leverage) > MAX_LEVERAGE:  # an exact fit tells nothing of its errors
        errors = np.abs(data.y) + 1
    spare = max(round(len(data) * (1 - leverage.mean())), 1)
    return HeldOut(np.arange(len(data)), errors, np.zeros_like(errors)), spare


def _growth(errors: Floats, variances: Floats) -> tuple[float, float]:
    """As in `Band`. The rate is the most likely one, for errors with Laplace's distribution."""
    rates = _RATES / (variances.mean() + 1e-30)
    sizes = np.sqrt(1 + rates[:, None] * variances)
    costs = np.log(sizes).mean(axis=1) + np.log((np.abs(errors) / sizes).mean(axis=1) + 1e-300)
    return rates[costs.argmin()], float(np.quantile(variances, 0.9))


def _by_chunks(leverages: Floats, validity: Validity, terms: Floats) -> Floats:
    parts = chunks(terms.shape[1], len(terms) ** 2)
    pieces = [leverage_at(leverages, validity[:, rows], terms[:, rows]) for rows in parts]
    return np.concatenate(pieces)


def _band(
    residual: Floats,
    data: Data,
    u: Floats,
    validity: Validity,
    leverages: Floats,
    domain: Domain,
    spare: int,
    growth: Floats,
) -> Band:
    reach = _by_chunks(leverages, validity, data.terms)
    weights = data.weights / data.weights.mean()  # repeats of a row share one residual
    credence = OutlierScreen(data).credence(residual)
    squares = credence * np.square(residual) / (1 + reach) + 1e-30
    terms = trend_terms(u, domain)
    trend = np.array([_log_trend(row, terms, weights) for row in squares])
    shape = np.exp(trend @ terms)
    squares /= shape

    mass = validity @ weights + _POOLED_ROWS
    common = squares @ weights / weights.sum()
    variances = (validity @ (squares * weights).T + _POOLED_ROWS * common) / mass[:, None]
    # A score must not be measured with a variance that its own residual has raised.
    noise = variances.T @ validity
    self_share = np.minimum(weights * ((1 / mass) @ (validity * validity)), 0.5)
    noise = np.maximum(noise - self_share * squares, 0.1 * noise) / (1 - self_share)
    scores = np.abs(residual) / np.sqrt(noise * shape * (1 + reach))

    order = scores.argsort(axis=1)
    shares = np.sin(np.linspace(0, np.pi / 2, _LEVELS + 1)[1:])  # closer together in the tail
    kept = np.unique(np.round(len(data) * shares).clip(1))
    levels = kept / (len(data) + 1)
    quantiles = [
        np.interp(kept, np.cumsum(weights[rows]), of_output[rows])
        for of_output, rows in zip(scores, order, strict=True)
    ]
    # Outside the domain the error grows with what a plane leaves unexplained.
    columns = np.vstack([terms[0], u, data.y])
    plane = LeastSquares(1 + len(u), 1e-6).solve(moments(columns, weights[None])[0])
    bending = np.square(data.y - plane @ columns[: 1 + len(u)]) * credence @ weights / weights.sum()
    drift = np.maximum(bending, common) * min(np.mean(domain.radii) ** 2 / len(u), 1.0)
    return Band(variances, leverages, trend, drift, np.array(quantiles), levels, spare, growth)


def _log_trend(squares: Floats, terms: Floats, weights: Floats) -> Floats:
    """A gamma regression of the squared residuals, with a ridge. The constant only normalises."""
    centre = terms @ weights / weights.sum()
    centred = terms[1:] - centre[1:, None]
    ridge = _TREND_ROWS * np.sqrt(len(centred))
    gram = moments(centred, weights[None])[0] + ridge * np.eye(len(centred))
    slopes = np.zeros(len(centred))
    for _ in range(_TREND_STEPS):
        ratios = squares * np.exp(-slopes @ centred)
        ratios = np.minimum(ratios / (ratios @ weights / weights.sum()), 20.0)
        ratios /= ratios @ weights / weights.sum()
        slopes += np.linalg.solve(gram, centred @ (weights * (ratios - 1)) - ridge * slopes)
    return np.append(-slopes @ centre[1:], slopes)
