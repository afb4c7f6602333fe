"""The flat partition: normalised Gaussians."""

from functools import cached_property

import numpy as np

from lmnet.model import kernels
from lmnet.model.arrays import Floats, Frozen, require
from lmnet.model.blending import Validity, mix
from lmnet.model.partitions.tree import Tree

# A box is three sigmas wide: the usual LOLIMOT compromise between smoothness and locality.
SIGMAS_PER_BOX = 3.0


class Gaussians(Frozen, frozen=True, tag="gaussians", tag_field="kind"):
    """`Phi_i = mu_i / sum_j mu_j`, with `mu_i = exp(-|(z - centres[i]) / sigmas[i]|² / 2)`.

    An oblique Gaussian first turns `z - centres[i]` onto its own `axes`. Gaussians on boxes have
    a `tree` of the halvings that made them, which plays no part in evaluation.
    """

    centres: Floats  # (models, axes)
    widths: Floats  # (models, axes): the sigmas at a smoothness of 1
    smoothness: float
    tree: Tree | None = None
    axes: Floats | None = None  # (models, axes, axes): one direction a row

    def __post_init__(self) -> None:
        self._freeze("centres", self.tree.n_leaves if self.tree else None, None)
        self._freeze("widths", *self.centres.shape)
        if self.axes is not None:
            self._freeze("axes", *self.centres.shape, self.n_axes)
        require(
            self.widths.size and (self.sigmas > 1e-100).all(),
            "'widths' and 'smoothness' should be positive",
        )

    @classmethod
    def on_boxes(cls, low: Floats, high: Floats, smoothness: float, tree: Tree) -> "Gaussians":
        return cls((low + high) / 2, (high - low) / SIGMAS_PER_BOX, smoothness, tree)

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
        return self.on_boxes(low[kept], high[kept], self.smoothness, tree)

    def validity(self, z: Floats) -> Floats:
        """(models, rows) at z (axes, rows)."""
        if self.axes is None:
            squares = kernels.squared_distances(np.ascontiguousarray(z), self.centres, self.sigmas)
        else:
            turned = self.whiteners @ z - self.whiteners @ self.centres[..., None]
            squares = np.einsum("ian,ian->in", turned, turned, order="C")
        return kernels.normalise_gaussians(squares)

    def blend_slope(self, z: Floats, local: Validity) -> Floats:
        """`sum_i local_i * dPhi_i/dz` as (axes, rows), for local outputs (models, rows)."""
        validity = self.validity(z)
        pull = validity * (local - (validity * local).sum(axis=0))
        precisions = self.whiteners.mT @ self.whiteners
        towards = mix((precisions @ self.centres[..., None])[..., 0], pull)
        return towards - np.einsum("abn,bn->an", mix(precisions, pull), z)
