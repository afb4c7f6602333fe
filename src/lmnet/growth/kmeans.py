"""A few quick steps of k-means, which are all that a start or a cover needs."""

import numpy as np

from lmnet.model.arrays import Floats, Ints, chunks
from lmnet.model.domain import ball_quadrics, lifted


def kmeans(points: Floats, weights: Floats, count: int, steps: int) -> Floats:
    """Up to `count` centres (centres, axes) for points (axes, rows) in random order."""
    centres = _spread_out(points, count)
    for _ in range(steps):
        cell, _ = nearest(points, centres)
        mass = np.bincount(cell, weights)
        sums = np.array([np.bincount(cell, axis * weights) for axis in points])
        centres = (sums[:, mass > 0] / mass[mass > 0]).T
    return centres


def nearest(points: Floats, centres: Floats, radii: Floats | None = None) -> tuple[Ints, Floats]:
    """For each point, the centre that is nearest in its own radius, and that distance."""
    radii = np.ones(len(centres)) if radii is None else radii
    quadrics = ball_quadrics(centres, radii).T
    parts = chunks(points.shape[1], len(centres))
    # Rounded, so that a point midway between two centres goes to the first whatever the units.
    cell = np.concatenate(
        [(lifted(points[:, rows]).T @ quadrics).astype(np.float32).argmin(axis=1) for rows in parts]
    )
    return cell, np.linalg.norm(points - centres[cell].T, axis=0) / radii[cell]


def _spread_out(points: Floats, count: int) -> Floats:
    """First centres: half where rows are dense, and half each on the row farthest from all."""
    candidates = points[:, : 8 * count]
    distinct = np.sort(np.unique(candidates, axis=1, return_index=True)[1])
    chosen = distinct[: (count + 1) // 2].tolist()
    squares = nearest(candidates, candidates[:, chosen].T)[1] ** 2
    while len(chosen) < count and squares.max() > 0:
        chosen.append(int(squares.astype(np.float32).argmax()))
        squares = np.minimum(
            squares, np.square(candidates - candidates[:, chosen[-1:]]).sum(axis=0)
        )
    return candidates[:, chosen].T
