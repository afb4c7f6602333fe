"""Finding the domain: a box, a cover of balls, and maps of pairs of inputs.

Each of the three is made just wide enough to accept nearly all rows that it has not seen.
"""

import itertools

import numpy as np
import scipy.ndimage

from lmnet.model.arrays import Floats, Ints, chunks
from lmnet.model.domain import MAX_MAP_CELLS, Domain, ball_quadrics, cells_of, lifted

_MISS = 0.005  # the share of new rows that each test may reject
_LEAST_MARGIN = 0.02  # of an input's range
_BALL_ROWS = 6000
_MAX_BALLS = 160
_ROWS_PER_BALL = 6
_LLOYD_STEPS = 3
_POOLED_ROWS = 6.0  # each ball's radius borrows this many rows from the common one
_STRETCH = 1.5  # a ball grows by up to this factor to take in a training row; lone rows stay out
_THINNEST = 1e-4  # the least variance of a whitened direction
_MAP_INPUTS = range(3, 25)  # with two inputs the balls are sharp; with many the maps are too many
_MAP_CELLS = (MAX_MAP_CELLS, 22, 16, 12, 9)


def find_domain(u: Floats, low: Floats, high: Floats) -> Domain:
    """For a random sample u (inputs, rows) of the training rows, and the extremes of them all."""
    margins = _margins(u, high - low)
    low, high = low - margins[0], high + margins[1]
    return Domain(low, high, *_balls(u[:, :_BALL_ROWS]), *_maps(u, low, high))


def _margins(u: Floats, extent: Floats) -> Floats:
    """(2, inputs). The gaps between the outermost rows show how fast each tail falls off."""
    n_inputs, n_rows = u.shape
    count = min(n_rows - 1, 8)
    if count == 0:
        return np.full((2, n_inputs), 1e-9)
    ordered = np.sort(u, axis=1)
    gaps = np.abs(np.diff([ordered[:, : count + 1], ordered[:, ::-1][:, : count + 1]]))
    tails = np.minimum(gaps * np.arange(1, count + 1), extent[:, None]).mean(axis=2)
    reach = max(np.log(2 * n_inputs / (n_rows * _MISS)), 0.0)
    return np.clip(tails * reach, _LEAST_MARGIN * extent, extent / 2) + 1e-9


def _balls(u: Floats) -> tuple[Floats, Floats, Floats]:
    """The whitener, centres and radii. Half of the rows place the balls, and the rest size them."""
    n_inputs, n_rows = u.shape
    placed = (n_rows + 1) // 2
    covariance = np.atleast_2d(np.cov(np.clip(u[:, :placed], -10, 10), bias=True))
    # Few rows show spurious correlations, so they are believed less.
    variances, directions = np.linalg.eigh(covariance)
    floor = _THINNEST + (n_inputs / placed) ** 2
    whitener = (directions / np.sqrt(np.maximum(variances, 0) + floor)) @ directions.T
    points = whitener @ u
    seen, unseen = points[:, :placed], points[:, placed:]

    centres = _spread_out(seen, min(max(placed // _ROWS_PER_BALL, 1), _MAX_BALLS))
    for _ in range(_LLOYD_STEPS):
        ball, _ = _nearest(seen, centres, np.ones(len(centres)))
        counts = np.bincount(ball)
        sums = np.array([np.bincount(ball, axis) for axis in seen])
        centres = (sums[:, counts > 0] / counts[counts > 0]).T
    ball, distances = _nearest(seen, centres, np.ones(len(centres)))
    sums, counts = (np.bincount(ball, values, len(centres)) for values in (distances**2, None))
    radii = np.sqrt((sums + _POOLED_ROWS * np.mean(distances**2)) / (counts + _POOLED_ROWS)) + 1e-6

    if n_rows > placed:
        _, distances = _nearest(unseen, centres, radii)
        radii *= max(np.quantile(distances, 1 - _MISS) * (1.02 + 2 / len(distances)), 1.0)
    ball, distances = _nearest(points, centres, radii)
    stretch = np.ones(len(radii))
    np.maximum.at(stretch, ball, np.where(distances < _STRETCH, 1.01 * distances, 1.0))
    return whitener, centres, radii * stretch


def _spread_out(points: Floats, count: int) -> Floats:
    """First centres: half where rows are dense, and half one by one on the row farthest from all."""
    chosen = list(range((count + 1) // 2))
    candidates = points[:, : 8 * count]
    squares = _nearest(candidates, candidates[:, chosen].T, np.ones(len(chosen)))[1] ** 2
    for _ in range(count // 2):
        chosen.append(int(squares.argmax()))
        squares = np.minimum(squares, np.square(candidates - candidates[:, chosen[-1:]]).sum(axis=0))
    return candidates[:, chosen].T


def _nearest(points: Floats, centres: Floats, radii: Floats) -> tuple[Ints, Floats]:
    """For each point, the ball that is nearest in its own radii, and that distance."""
    quadrics = ball_quadrics(centres, radii).T
    ball = np.concatenate(
        [(lifted(points[:, rows]).T @ quadrics).argmin(axis=1) for rows in chunks(points.shape[1], len(centres))]
    )
    return ball, np.linalg.norm(points - centres[ball].T, axis=0) / radii[ball]


def _maps(u: Floats, low: Floats, high: Floats) -> tuple[Ints, Ints]:
    """The finest maps on which nearly every row has another in its own or a touching cell."""
    pairs = np.array(list(itertools.combinations(range(len(u)), 2)) if len(u) in _MAP_INPUTS else [])
    for n_cells in _MAP_CELLS if len(pairs) else ():
        cells = cells_of(u, low, high, n_cells)
        places = [cells[a] * n_cells + cells[b] for a, b in pairs]
        counts = np.array([np.bincount(place, minlength=n_cells**2) for place in places])
        square = counts.reshape(-1, n_cells, n_cells)
        around = scipy.ndimage.convolve(square, np.ones((1, 3, 3), int), mode="constant")
        lonely = np.any([near.ravel()[place] == 1 for near, place in zip(around, places, strict=True)], axis=0)
        if (lonely.sum() + 1) / len(lonely) <= _MISS:
            has_gaps = (around == 0).any(axis=(1, 2))
            return pairs[has_gaps], (around[has_gaps] > 0) @ (1 << np.arange(n_cells))
    return np.empty((0, 2), np.int64), np.empty((0, 0), np.int64)
