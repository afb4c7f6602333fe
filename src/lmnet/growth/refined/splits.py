"""Where a refined network splits next. Each gate is refined later, so a rough start will do."""

from typing import NamedTuple

import numpy as np
import scipy.linalg

from lmnet.estimation.data import Data
from lmnet.estimation.linear.least_squares import moments
from lmnet.estimation.prior import Prior
from lmnet.model.arrays import Floats

_STEEPNESS = 2.0  # the standard deviation of a new gate's argument in its leaf
_FAINT = 0.02  # of the leaf's highest validity
_SEARCH_ROWS = 2000
_RANDOM_DIRECTIONS = 6
_AXES = 10  # the most relevant ones are tried


class Sprout(NamedTuple):
    term_anchor: Floats
    gate_anchor: Floats
    gate: Floats  # (1 + axes,)
    contrast: Floats  # (outputs, terms)


def best_sprout(
    data: Data,
    validity: Floats,
    residual: Floats,
    weights: Floats,
    prior: Prior,
    rng: np.random.Generator,
    known: Floats | None = None,
) -> tuple[float, Sprout]:
    """The gate through a leaf's centre whose contrast explains most of the residual, and its gain.

    `validity` (rows,) is the leaf's; `residual` and `weights` are (outputs, rows). `known` normals
    are tried as well.
    """
    field = np.flatnonzero(validity >= _FAINT * validity.max())
    rows = field[:_SEARCH_ROWS]
    sample, q = data.take(rows), validity[rows]
    residual, weights = residual[:, rows], weights[:, rows] * (len(field) / len(rows))
    share = q * sample.weights / (q @ sample.weights)
    term_anchor, centre = np.append(0.0, sample.terms[1:] @ share), sample.z @ share
    terms, z = sample.terms - term_anchor[:, None], sample.z - centre[:, None]

    normals = _directions(z, share, q * weights * residual, prior.gates.columns[1:], rng)
    if known is not None:
        normals = np.vstack(
            [normals, known / (np.linalg.norm(known, axis=1, keepdims=True) + 1e-300)]
        )
    arguments = normals @ z
    steepness = _STEEPNESS / (np.sqrt(np.square(arguments) @ share) + 1e-3)[:, None]
    signed = 0.5 * np.tanh(0.5 * steepness * arguments) * q  # the contrast's factor in the blend

    gains, contrasts = np.zeros(len(normals)), []
    for e, w, precision in zip(residual, weights, prior.contrasts.columns, strict=True):
        # The leaf's own model can move too, so what it could explain is projected out.
        own, mixed = moments(terms, signed * signed * w), moments(terms, signed * (q * w))
        leaf = _stiffened(moments(terms, (q * q * w)[None])[0], precision)
        gram = _stiffened(own, precision) - mixed @ np.linalg.solve(leaf, mixed)
        pull = (signed * (w * e)) @ terms.T
        contrasts.append(np.linalg.solve(gram, pull[..., None])[..., 0])
        gains += (contrasts[-1] * pull).sum(axis=1) / 2
    k = gains.argmax()
    gate = np.append(0.0, steepness[k] * normals[k])
    return gains[k], Sprout(term_anchor, np.append(0.0, centre), gate, np.array(contrasts)[:, k])


def _stiffened(gram: Floats, precision: Floats) -> Floats:
    return gram + np.eye(len(precision)) * (precision + 1e-10 * gram)


def _directions(
    z: Floats, share: Floats, pull: Floats, precision: Floats, rng: np.random.Generator
) -> Floats:
    """Normals (candidates, axes): axes, the residual's main bends, and draws from the prior."""
    relevance = np.sqrt(precision.min() / precision)
    scaled = z * relevance[:, None]
    spread, *bends = moments(scaled, np.vstack([share, pull]))
    spread += np.eye(len(z)) * (0.1 * spread.trace() / len(z) + 1e-12)
    strongest = max(bends, key=lambda bend: np.square(bend).sum())
    extremes = scipy.linalg.eigh(strongest, spread, check_finite=False)[1][:, [0, -1]].T
    oblique = np.vstack([extremes, rng.standard_normal((_RANDOM_DIRECTIONS, len(z)))]) * relevance
    axes = np.eye(len(z))[np.argsort(precision, kind="stable")[:_AXES]]
    return np.vstack([axes, oblique / np.linalg.norm(oblique, axis=1, keepdims=True)])
