"""Greedy choice of a batch from candidates. All points are in the unit box, (points, inputs)."""

import numpy as np
from scipy.spatial import KDTree

from lmnet.active.rules import Rule, Spread
from lmnet.active.space import Space
from lmnet.model.arrays import Floats, require

_SPREAD_CANDIDATES = 4  # for each point; with many more, the design would crowd the walls
_SOBOL_CANDIDATES, _NEAR_CANDIDATES = 1024, 2048
_ON_WALLS = 0.15  # some candidates come from a box that is this much wider, and are moved in
_EXPLORING = 6  # one point in this many goes to the largest hole, whatever the model thinks


def spread_candidates(space: Space, known: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Candidates all over the box, for a space-filling design."""
    return _candidates(space, known, count, _SPREAD_CANDIDATES * (len(known) + count), rng)


def candidates_around(space: Space, known: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Candidates all over the box, on its walls, and about known points, as close as those lie."""
    size = _SOBOL_CANDIDATES + _SPREAD_CANDIDATES * count
    walls = rng.uniform(-_ON_WALLS, 1 + _ON_WALLS, (size // 4, len(space)))
    centres = known[rng.integers(len(known), size=_NEAR_CANDIDATES)]
    reach = KDTree(known).query(centres, [min(3, len(known))])[0]
    near = centres + reach * rng.normal(size=centres.shape) / np.sqrt(len(space))
    return _candidates(space, known, count, size, rng, space.allowed(np.vstack([walls, near])))


def _candidates(
    space: Space, known: Floats, count: int, n_sobol: int, rng: np.random.Generator, *more: Floats
) -> Floats:
    """Feasible Sobol points, `more`, and points on the lines between known ones."""
    between = known[:0]
    if space.feasible and len(known) > 1:  # where little of the box is feasible, those lines are
        first, second = known[rng.integers(len(known), size=(2, _SOBOL_CANDIDATES + count))]
        between = space.allowed(first + rng.uniform(0.1, 0.9, (len(first), 1)) * (second - first))
    return np.vstack([space.sobol(n_sobol, rng, len(between) < count), *more, between])


def distances(points: Floats, others: Floats) -> Floats:
    """Each point's distance to the nearest of the others, or the box's diagonal, (points,)."""
    if len(others) == 0:
        return np.full(len(points), np.sqrt(points.shape[1]))
    return KDTree(others).query(points)[0]


def success_chances(candidates: Floats, succeeded: Floats, failed: Floats) -> Floats:
    """Each candidate's chance: 1 next to a success, nearly 0 halfway to a failure."""
    if len(succeeded) == 0 or len(failed) == 0:
        return np.ones(len(candidates))
    ratio = distances(candidates, succeeded) / (distances(candidates, failed) + 1e-12)
    return np.maximum(1 - ratio, 1e-6) ** 2


def choose(
    candidates: Floats,
    known: Floats,
    count: int,
    rule: Rule | None = None,
    chances: Floats | float = 1.0,
    for_worst: bool = False,
) -> Floats:
    """The candidates with the best products of weight, chance and distance from all other points.

    A point on a wall informs only half a ball, and one in a corner less, so they count less. But
    that is where the largest errors lie, so `for_worst` they count in full.
    """
    require(len(candidates), "no feasible point was found within the bounds")
    rule, gaps, chosen = rule or Spread(), distances(candidates, known), list[int]()
    columns = candidates.T.copy()
    walls = np.minimum(columns, 1 - columns)
    for number in range(len(known), len(known) + count):
        found = f"only {len(chosen)} new feasible points were found"
        require(gaps.max() > 0, f"{found}; narrow the bounds to the feasible part")
        inside = 1.0 if for_worst else np.minimum(0.5 + walls / (gaps + 1e-300), 1).prod(axis=0)
        room = gaps * inside
        scores = rule.weights() * chances * room
        if number % _EXPLORING == 0 or not scores.max() > 0:
            scores = chances * room
        chosen.append(best := int(scores.argmax()))
        rule.take(best)
        gaps = np.minimum(gaps, np.linalg.norm(columns - columns[:, best, None], axis=0))
    return candidates[chosen]
