"""Finding the domain: a box, a cover of balls, and maps of pairs of inputs.

Each of the three is made just wide enough to accept nearly all rows that it has not seen.
"""

import itertools

import numpy as np
import pandas as pd
import scipy.ndimage
from scipy.spatial.distance import cdist

from lmnet.growth.kmeans import cover
from lmnet.model.arrays import Floats, Ints, chunks
from lmnet.model.domain import (
    MAX_MAP_CELLS,
    Domain,
    ball_quadrics,
    cells_of,
    lifted,
    squares_between,
)
from lmnet.model.limits import MAX_INPUTS

_MISS = 0.005  # the share of new rows that the box, or the maps, may reject
_BALL_MISS = 0.02  # wider balls would bridge holes
_LEAST_MARGIN = 0.02  # of an input's range
_MAX_BALLS = 512
_MAX_ONLINE_BALLS = 768  # after that, balls grow to take in new rows
_ROWS_PER_BALL = 3
_NEAREST_ROWS = 3
_SPARSE = 64  # balls may be widened to their gaps
_POOLED_ROWS = 6.0  # each ball's radius borrows this many rows from the common one
_MAX_WIDENING = 1.5  # of a ball, to take in a training row; lone rows stay out
_THINNEST = 1e-4  # the least variance of a whitened direction
_MAP_INPUTS = range(3, 25)  # with two inputs the balls are sharp; with many the maps are too many
_GRID_LEVELS = 60  # an input with fewer is taken as set in steps, and the gaps between as no holes
_FINGERPRINT = np.random.default_rng(0).random(MAX_INPUTS)
_MAP_CELLS = (MAX_MAP_CELLS, 22, 16, 12, 9)


def find_domain(u: Floats, groups: Ints | None, low: Floats, high: Floats) -> Domain:
    """The domain of a random sample u (inputs, rows) of rows that range from `low` to `high`.
    The rows' `groups`, if they have any, are held out together."""
    # Replicates count once, and the order owes nothing to the seed.
    rows = np.unique(np.round(_FINGERPRINT[: len(u)] @ np.round(u, 6), 9), return_index=True)[1]
    rows = np.random.default_rng(0).permutation(rows)
    u = u[:, rows]
    groups = np.arange(len(rows)) if groups is None else pd.factorize(groups[rows])[0]
    firsts = u[:, np.unique(groups, return_index=True)[1]]
    margins = _margins(firsts, high - low)
    low, high = low - margins[0], high + margins[1]
    return Domain(low, high, *_balls(u, groups), *_maps(u, groups, low, high))


def extended(domain: Domain, u: Floats) -> Domain:
    """The domain that also holds the rows u. Its size is bounded, however many rows come."""
    u = u[:, ~domain.contains(u)]
    if u.shape[1] == 0:
        return domain
    margin = _LEAST_MARGIN * (domain.high - domain.low)
    low = np.where(u.min(axis=1) < domain.low, u.min(axis=1) - margin, domain.low)
    high = np.where(u.max(axis=1) > domain.high, u.max(axis=1) + margin, domain.high)
    # A map is laid over the box, so it is dropped if that changes along one of its inputs.
    kept = ((low == domain.low) & (high == domain.high))[domain.pairs].all(axis=1)
    pairs, maps = domain.pairs[kept], domain.maps[kept]
    cells = cells_of(u, low, high, maps.shape[1] or 1)
    for bits, (first, second) in zip(maps, cells[pairs], strict=True):
        np.bitwise_or.at(bits, first, 1 << second)

    points, centres, radii = domain.whitener @ u, domain.centres, domain.radii.copy()
    _, distances = _nearest(points, centres, radii)
    points, radius = points[:, distances > 1], np.median(radii)
    while points.shape[1] and len(radii) < _MAX_ONLINE_BALLS:
        centres, radii = np.vstack([centres, points[:, 0]]), np.append(radii, radius)
        points = points[:, np.linalg.norm(points - points[:, :1], axis=0) > radius]
    if points.shape[1]:
        ball, distances = _nearest(points, centres, radii)
        np.maximum.at(radii, ball, 1.01 * distances * radii[ball])
    return Domain(low, high, domain.whitener, centres, radii, pairs, maps)


def _nearest(points: Floats, centres: Floats, radii: Floats) -> tuple[Ints, Floats]:
    """Each point's nearest ball, and its distance from that centre in radii; both (rows,)."""
    quadrics = ball_quadrics(centres, radii).T
    squares = (lifted(points[:, rows]).T @ quadrics for rows in chunks(points.shape[1], len(radii)))
    # Rounded, so that a point midway between two centres goes to the first whatever the units.
    ball = np.concatenate([chunk.astype(np.float32).argmin(axis=1) for chunk in squares])
    return ball, np.linalg.norm(points - centres[ball].T, axis=0) / radii[ball]


def _margins(u: Floats, extent: Floats) -> Floats:
    """The box's margins (2, inputs), from how fast the gaps between the outermost rows widen."""
    n_inputs, n_rows = u.shape
    count = min(n_rows - 1, 8)
    if count == 0:
        return np.full((2, n_inputs), 1e-9)
    ordered = np.sort(u, axis=1)
    gaps = np.abs(np.diff([ordered[:, : count + 1], ordered[:, ::-1][:, : count + 1]]))
    tails = np.minimum(gaps * np.arange(1, count + 1), extent[:, None]).mean(axis=2)
    reach = max(np.log(2 * n_inputs / (n_rows * _MISS)), 0.0)
    return np.clip(tails * reach, _LEAST_MARGIN * extent, extent / 2) + 1e-9


def _balls(u: Floats, groups: Ints) -> tuple[Floats, Floats, Floats]:
    """The whitener, centres and radii. Half of the groups place the balls; the rest size them."""
    n_inputs, n_rows = u.shape
    u, placed = u[:, np.argsort(groups % 2, kind="stable")], int((groups % 2 == 0).sum())
    covariance = np.atleast_2d(np.cov(np.clip(u[:, :placed], -10, 10), bias=True))
    # Few rows show spurious correlations, so they are believed less.
    variances, directions = np.linalg.eigh(covariance)
    floor = _THINNEST + (n_inputs / placed) ** 2
    whitener = (directions / np.sqrt(np.maximum(variances, 0) + floor)) @ directions.T
    points = whitener @ u
    seen, unseen = points[:, :placed], points[:, placed:]

    centres = cover(seen, min(max(placed // _ROWS_PER_BALL, 1), _MAX_BALLS))
    ball, distances = _nearest(seen, centres, np.ones(len(centres)))
    sums, counts = (np.bincount(ball, values, len(centres)) for values in (distances**2, None))
    radii = np.sqrt((sums + _POOLED_ROWS * np.mean(distances**2)) / (counts + _POOLED_ROWS)) + 1e-6

    # Where rows are sparse, as in a rare mode, a ball holds too few to show it. Their gaps do.
    # The median over a centre's nearest rows gives a lone row no such ball.
    gaps, nearest = _gaps(centres, seen)
    sparse, adapted, factor = np.argsort(-gaps, kind="stable")[:_SPARSE], radii.copy(), 1.0
    around = _gaps(seen.T[nearest[sparse].ravel()], seen)[0].reshape(len(sparse), -1)
    wanted = np.median(around, axis=1) * np.quantile(radii / gaps, 0.25)
    adapted[sparse] = np.maximum(radii[sparse], wanted)
    if n_rows > placed:
        _, distances = _nearest(unseen, centres, adapted)
        miss = np.interp(len(distances), (200, 1000), (_MISS, _BALL_MISS))  # few rows say little
        factor = max(float(np.quantile(distances, 1 - miss)) * (1.02 + 2 / len(distances)), 1.0)
        loneliest = cdist(unseen.T[distances.argsort()[-_SPARSE:]], seen.T).min(axis=1).max()
        adapted = np.maximum(radii, np.minimum(adapted, 0.7 * loneliest / factor))
    radii = factor * adapted
    ball, distances = _nearest(points, centres, radii)
    widening = np.ones(len(radii))
    np.maximum.at(widening, ball, np.where(distances < _MAX_WIDENING, 1.01 * distances, 1.0))
    return whitener, centres, radii * widening


def _gaps(points: Floats, rows: Floats) -> tuple[Floats, Ints]:
    """For points (points, inputs), their nearest few of some rows (inputs, rows): the distance to
    the farthest of those, and which they are."""
    count = min(_NEAREST_ROWS, rows.shape[1])
    squares = squares_between(points, rows.T).astype(np.float32)
    nearest = np.argpartition(squares, count - 1, axis=1)[:, :count]
    return np.linalg.norm(points - rows.T[nearest[:, -1]], axis=1) + 1e-6, nearest


def _maps(u: Floats, groups: Ints, low: Floats, high: Floats) -> tuple[Ints, Ints]:
    """The finest maps on which nearly every row has another group in its own or a touching cell."""
    inputs = range(len(u)) if len(u) in _MAP_INPUTS else ()
    free = [j for j in inputs if len(np.unique(u[j])) >= _GRID_LEVELS]
    pairs = np.array(list(itertools.combinations(free, 2)))
    for n_cells in _MAP_CELLS if len(pairs) else ():
        cells = cells_of(u, low, high, n_cells)
        places = [cells[a] * n_cells + cells[b] for a, b in pairs]
        counts = np.array([np.bincount(place, minlength=n_cells**2) for place in places])
        square = counts.reshape(-1, n_cells, n_cells)
        around = scipy.ndimage.convolve(square, np.ones((1, 3, 3), int), mode="constant")
        in_group = np.bincount(groups)[groups]
        nearby = np.array([around[k].ravel()[place] for k, place in enumerate(places)])
        lonely = np.any(nearby <= in_group, axis=0)
        if (lonely.sum() + 1) / len(lonely) <= _MISS:
            has_gaps = (around == 0).any(axis=(1, 2))
            return pairs[has_gaps], (around[has_gaps] > 0) @ (1 << np.arange(n_cells))
    return np.empty((0, 2), np.int64), np.empty((0, 0), np.int64)
