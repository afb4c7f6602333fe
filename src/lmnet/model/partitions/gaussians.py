"""The flat partition: normalised radial units."""

from functools import cached_property

import numpy as np
from msgspec.structs import replace

from lmnet.model import kernels, shapes
from lmnet.model.arrays import Floats, Frozen, require
from lmnet.model.blending import Validity, mix
from lmnet.model.partitions.tree import Tree

# A box is three sigmas wide: the usual LOLIMOT compromise between smoothness and locality.
SIGMAS_PER_BOX = 3.0


class Gaussians(Frozen, frozen=True, tag="gaussians", tag_field="kind"):
    """Units `mu_i = exp(unit(|(z - centres[i]) / sigmas[i]|²))`, normalised to sum to one.

    An oblique unit first turns `z - centres[i]` onto its `axes`. Units on boxes have a `tree`
    of the halvings that made them, which plays no part in evaluation.
    """

    centres: Floats  # (models, axes)
    widths: Floats  # (models, axes): the sigmas at a smoothness of 1
    smoothness: float
    tree: Tree | None = None
    axes: Floats | None = None  # (models, axes, axes): one direction a row
    unit: str = "gaussian"  # a file in `shapes/units`

    def __post_init__(self) -> None:
        self._freeze("centres", self.tree.n_leaves if self.tree else None, None)
        self._freeze("widths", *self.centres.shape)
        if self.axes is not None:
            self._freeze("axes", *self.centres.shape, self.n_axes)
        require(
            self.widths.size and (self.sigmas > 1e-100).all(),
            "'widths' and 'smoothness' should be positive",
        )
        shapes.find("units", self.unit)

    @classmethod
    def on_boxes(cls, low: Floats, high: Floats, smoothness: float, tree: Tree) -> "Gaussians":
        """A unit in the middle of each box, whose corners are (models, axes)."""
        return cls((low + high) / 2, (high - low) / SIGMAS_PER_BOX, smoothness, tree)

    @property
    def profile(self) -> shapes.Shape:
        return shapes.find("units", self.unit)

    @property
    def n_models(self) -> int:
        return len(self.centres)

    @property
    def n_axes(self) -> int:
        return self.centres.shape[1]

    @property
    def n_searched(self) -> int:
        """The parameters that a search has set: the centres of clusters that follow the targets."""
        return 0 if self.axes is None else self.centres.size

    @property
    def n_active(self) -> int:
        return self.n_models

    @cached_property
    def whiteners(self) -> Floats:
        """(models, axes, axes): times `z - centres[i]`, the distance from a centre in sigmas."""
        return (np.eye(self.n_axes) if self.axes is None else self.axes) / self.sigmas[..., None]

    @cached_property
    def sigmas(self) -> Floats:
        return self.smoothness * self.widths

    @property
    def boxes(self) -> tuple[Floats, Floats]:
        """The lower and upper corners, (models, axes) each."""
        half = self.widths * (SIGMAS_PER_BOX / 2)
        return self.centres - half, self.centres + half

    def collapsed(self, node: int) -> "Gaussians":
        """The partition in which one box covers a node's whole subtree."""
        assert self.tree
        first, end = self.tree.spans[node]
        low, high = self.boxes
        low[first], high[first] = low[first:end].min(axis=0), high[first:end].max(axis=0)
        kept = np.r_[: first + 1, end : self.n_models]
        tree, _ = self.tree.collapsed(node)
        return replace(self.on_boxes(low[kept], high[kept], self.smoothness, tree), unit=self.unit)

    def validity(self, z: Floats) -> Floats:
        """The validities (models, rows) at z (axes, rows)."""
        return kernels.normalise(self.profile.formula)(self._squares(z))

    def _squares(self, z: Floats) -> Floats:
        """The squared distances (models, rows) from the centres, in sigmas."""
        if self.axes is None:
            return kernels.squared_distances(np.ascontiguousarray(z), self.centres, self.sigmas)
        turned = self.whiteners @ z - self.whiteners @ self.centres[..., None]
        return np.einsum("ian,ian->in", turned, turned, order="C")

    def blend_slope(self, z: Floats, local: Validity) -> Floats:
        """`sum_i local_i * dPhi_i/dz` as (axes, rows), for local outputs (models, rows)."""
        squares, unit = self._squares(z), self.profile
        # A Gaussian's slope is the same everywhere, and a square root has none at zero.
        decay = -2 * unit.slope(np.ones(1) if unit.is_separable else squares + 1e-30)
        validity = kernels.normalise(unit.formula)(squares)
        pull = decay * validity * (local - (validity * local).sum(axis=0))
        precisions = self.whiteners.mT @ self.whiteners
        towards = mix((precisions @ self.centres[..., None])[..., 0], pull)
        return towards - np.einsum("abn,bn->an", mix(precisions, pull), z)
