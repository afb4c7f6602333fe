"""Radial units that are added to one output of a network."""

import numpy as np

from lmnet.model import kernels, shapes
from lmnet.model.arrays import Floats, Frozen, chunks, require


class Radial(Frozen, frozen=True):
    """`sum_i weights[i] * unit_i(z)`, in standardised units. Each unit is a sum over the scales s:
    `unit_i(z) = sum_s shares[s] * profile(|(z - centres[i]) / widths[s]|²)`.

    This is the mean of a Gaussian process. Its posterior variance, which shapes the band, is
    `variance * (1 - |root @ units|²)`, for as many of the first units as `root` has columns.
    """

    output: int
    profile: str  # a file in `shapes/profiles`
    centres: Floats  # (units, axes)
    widths: Floats  # (scales, axes)
    shares: Floats  # (scales,)
    weights: Floats  # (units,)
    variance: float
    root: Floats

    def __post_init__(self) -> None:
        self._freeze("centres", None, None)
        self._freeze("shares", None)
        self._freeze("widths", len(self.shares), self.centres.shape[1])
        self._freeze("weights", len(self.centres))
        self._freeze("root", None, None)
        require(self.widths.size and self.widths.min() > 1e-100, "'widths' should be positive")
        n_units = len(self.centres)
        require(self.root.size and self.root.shape[1] <= n_units, "'root' should match the units")
        require(self.variance >= 0, "variances should not be negative")
        shapes.find("profiles", self.profile)

    @property
    def shape(self) -> shapes.Shape:
        return shapes.find("profiles", self.profile)

    def respond(self, z: Floats) -> Floats:
        """The sum (rows,) at z (axes, rows)."""
        n_units = len(self.centres)
        parts = chunks(max(z.shape[1], 1), n_units)
        return np.hstack([self.weights @ self._units(z[:, rows], n_units) for rows in parts])

    def posterior_variance(self, z: Floats) -> Floats:
        """The Gaussian process's variance (rows,) at z (axes, rows)."""
        explained = np.square(self.root @ self._units(z, self.root.shape[1])).sum(axis=0)
        return self.variance * np.maximum(1 - explained, 0.0)

    def slope(self, z: Floats) -> Floats:
        """The sum's derivatives (axes, rows)."""
        result, z = np.zeros(z.shape), np.ascontiguousarray(z)
        for share, widths in zip(self.shares, self.widths, strict=True):
            of_each_unit = np.tile(widths, (len(self.centres), 1))
            squares = kernels.squared_distances(z, self.centres, of_each_unit)
            pull = 2 * share * self.weights[:, None] * self.shape.slope(squares)
            result += (z * pull.sum(axis=0) - self.centres.T @ pull) / np.square(widths)[:, None]
        return result

    def _units(self, z: Floats, count: int) -> Floats:
        tables = self.centres[:count], self.widths, self.shares
        kernel = kernels.radial_units(self.shape.formula)
        return kernel(np.ascontiguousarray(z), *tables, self.shape.reach)
