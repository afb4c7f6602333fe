"""Where there was training data."""

from functools import cached_property

import numpy as np

from lmnet.model.arrays import Flags, Floats, Frozen, Ints, require

MAX_MAP_CELLS = 30  # a side; one row of a map is then the bits of a 32-bit integer
_JUST_OUTSIDE = 1.001


class Domain(Frozen, frozen=True):
    """A point is in the domain if it passes three tests, on the standardised inputs u.

    It lies in the box from `low` to `high`. It lies in one of the balls that cover the whitened
    inputs, which follow correlations and leave out holes. And for each of the `pairs` of inputs
    it falls on a filled cell of their map, which keeps a hole sharp among many other inputs.
    """

    low: Floats  # (inputs,)
    high: Floats
    whitener: Floats  # (inputs, inputs)
    centres: Floats  # (balls, inputs), whitened
    radii: Floats  # (balls,)
    pairs: Ints  # (pairs, 2)
    maps: Ints  # (pairs, cells): bit j of entry i is set if cell (i, j) of the box is filled

    def __post_init__(self) -> None:
        self._freeze("low", None)
        n_inputs = len(self.low)
        self._freeze("high", n_inputs)
        self._freeze("whitener", n_inputs, n_inputs)
        self._freeze("centres", None, n_inputs)
        self._freeze("radii", len(self.centres))
        self._freeze("pairs", None, 2, dtype=np.int64)
        self._freeze("maps", len(self.pairs), None, dtype=np.int64)
        require((self.high > self.low).all(), "'high' should lie above 'low'")
        require(len(self.radii) and self.radii.min() > 1e-100, "'radii' should be positive")
        require(
            ((self.pairs >= 0) & (self.pairs < n_inputs)).all()
            and (len(self.pairs) == 0 or 0 < self.maps.shape[1] <= MAX_MAP_CELLS),
            "'pairs' should name inputs, and each should have a map",
        )

    @cached_property
    def _quadrics(self) -> Floats:
        return ball_quadrics(self.centres, self.radii)

    def remoteness(self, u: Floats) -> Floats:
        """(rows,): the distance to the nearest ball's centre in its radii; above 1 outside all."""
        return np.sqrt(np.maximum((self._quadrics @ lifted(self.whitener @ u)).min(axis=0), 0.0))

    def distance(self, u: Floats) -> Floats:
        """(rows,): at most 1 where the domain contains u, and growing with the distance outside."""
        from_middle = np.abs(2 * u.T - self.low - self.high) / (self.high - self.low)
        value = np.maximum(self.remoteness(u), from_middle.max(axis=1))
        return np.where(self.contains(u), np.minimum(value, 1), np.maximum(value, _JUST_OUTSIDE))

    def contains(self, u: Floats) -> Flags:
        """Which of the points u (inputs, rows) pass all three tests."""
        inside = ((self.low <= u.T) & (self.high >= u.T)).all(axis=1) & (self.remoteness(u) <= 1)
        if len(self.pairs):
            first, second = cells_of(u, self.low, self.high, self.maps.shape[1])[self.pairs.T]
            inside &= (np.take_along_axis(self.maps, first, axis=1) >> second & 1).all(axis=0)
        return inside


def ball_quadrics(centres: Floats, radii: Floats) -> Floats:
    """(balls, inputs + 2): times `lifted` points, they give the squared distances in radii."""
    columns = np.column_stack([-2 * centres, np.square(centres).sum(axis=1), np.ones(len(radii))])
    return columns / np.square(radii)[:, None]


def squares_between(points: Floats, others: Floats) -> Floats:
    """The squared distances (points, others) between two tables (rows, inputs). One matrix product
    is several times faster than `cdist`."""
    return ball_quadrics(points, np.ones(len(points))) @ lifted(others.T)


def lifted(points: Floats) -> Floats:
    """`[p, 1, |p|²]` for points (inputs, rows)."""
    return np.vstack([points, np.ones(points.shape[1]), np.square(points).sum(axis=0)])


def cells_of(u: Floats, low: Floats, high: Floats, n_cells: int) -> Ints:
    """(inputs, rows): the cell along each input, when the box is cut into equal ones."""
    position = (u - low[:, None]) * (n_cells / (high - low))[:, None]
    return np.clip(position, 0, n_cells - 1).astype(np.int64)
