"""The regular partition: products of cos² bumps on a lattice, found by address."""

from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.sparse import csc_array

from lmnet.model.arrays import Floats, Frozen, Ints, require
from lmnet.model.blending import sum_by_row
from lmnet.model.limits import MAX_LATTICE_AXES
from lmnet.model.shapes import ramp

Layout = Literal["grid", "offset"]


class Lattice(Frozen, frozen=True, tag="lattice", tag_field="kind"):
    """Unit `(k_0, k_1, ...)` peaks at `origin + k * spacing`, and its address is `k` in row-major
    order. The outermost units stay at their peak beyond the lattice.

    In the offset layout a unit lies half a spacing further along axis 0 if its other indices have
    an odd sum. Each line of units along axis 0 sums to one by itself, so the whole lattice does.

    Only `cells` have a local model. One more model, the last, stands in for all absent cells.
    """

    origin: Floats  # (axes,)
    spacing: Floats
    counts: Ints  # units along each axis
    layout: Layout
    cells: Ints  # addresses, ascending

    def __post_init__(self) -> None:
        self._freeze("origin", None)
        self._freeze("spacing", self.n_axes)
        self._freeze("counts", self.n_axes, dtype=np.int64)
        self._freeze("cells", None, dtype=np.int64)
        require(
            0 < self.n_axes <= MAX_LATTICE_AXES and self.counts.min() > 0 and self.size < 2**62,
            "'counts' should be positive, and few enough to address",
        )
        require(self.spacing.min() > 1e-100, "'spacing' should be positive")
        require(
            (np.diff(self.cells, prepend=-1, append=self.size) > 0).all(),
            "'cells' should be ascending addresses on the lattice",
        )

    @cached_property
    def size(self) -> int:
        return int(np.prod(self.counts, dtype=object))

    @property
    def n_axes(self) -> int:
        return len(self.origin)

    @property
    def n_models(self) -> int:
        return len(self.cells) + (len(self.cells) < self.size)

    @property
    def n_active(self) -> int:
        return 2**self.n_axes

    @property
    def n_searched(self) -> int:
        return 0

    @property
    def tree(self) -> None:
        return None

    @cached_property
    def indices(self) -> Ints:
        """(cells, axes): each stored unit's place on the lattice."""
        return np.array(np.unravel_index(self.cells, self.counts)).T

    def peaks(self) -> tuple[Ints, Floats]:
        """(cells, axes): each stored unit's indices, and where it peaks."""
        indices = self.indices
        steps = indices.astype(float)
        if self.layout == "offset":
            steps[:, 0] += 0.5 * (indices[:, 1:].sum(axis=1) % 2)
        return indices, self.origin + steps * self.spacing

    def corners(self, z: Floats, along: int | None = None) -> tuple[Ints, Floats]:
        """(2 ** axes, rows): the address and validity of the units around each row.

        With `along`, the derivatives of the validities along that axis.
        """
        steps = (z - self.origin[:, None]) / self.spacing[:, None]
        addresses, values = np.zeros((1, z.shape[1]), np.int64), np.ones((1, z.shape[1]))
        parity, stride = addresses, 1
        for j in reversed(range(self.n_axes)):
            last = self.counts[j] - 1
            is_shifted = j == 0 and self.layout == "offset"
            position = np.clip(steps[j] - 0.5 * (parity % 2) if is_shifted else steps[j], 0, last)
            lower = position.astype(np.int64)
            argument = position - lower - 0.5
            if j == along:
                upper_share = ramp.slope(argument) / self.spacing[j]
                lower_share = -upper_share
            else:
                upper_share = ramp(argument)
                lower_share = 1 - upper_share
            upper = np.minimum(lower + 1, last)
            values = np.concatenate([values * lower_share, values * upper_share])
            addresses = np.concatenate([addresses + stride * lower, addresses + stride * upper])
            if j and self.layout == "offset":
                parity = np.concatenate([parity + lower, parity + upper])
            stride *= self.counts[j]
        return addresses, values

    def validity(self, z: Floats) -> csc_array:
        """(models, rows) at z (axes, rows). A model may have several entries in a row."""
        addresses, values = self.corners(z)
        models = addresses.T.ravel()
        if len(self.cells) < self.size:
            models = self._hash.get_indexer(models) % self.n_models  # -1 is the stand-in
        starts = np.arange(0, len(models) + 1, len(values))
        return csc_array((values.T.ravel(), models, starts), shape=(self.n_models, z.shape[1]))

    def blend_slope(self, z: Floats, local: csc_array) -> Floats:
        """`sum_i local_i * dPhi_i/dz` as (axes, rows). `local` has the validities' entries."""
        slopes = np.array([self.corners(z, j)[1].T.ravel() for j in range(self.n_axes)])
        return sum_by_row(local, (slopes * local.data).T)

    @cached_property
    def _hash(self) -> Any:
        return pd.Index(self.cells)
