"""Laying a lattice over the training rows."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from msgspec.structs import replace

from lmnet.estimation.data import Data, Problem, Rows
from lmnet.model.arrays import Flags, Ints, require
from lmnet.model.limits import MAX_LATTICE_AXES, MAX_MOMENT_CELLS
from lmnet.model.partitions.lattice import Lattice, Layout

_FAINT = 1e-12  # a validity below this is rounding
_FINER = 1.35  # from one resolution that is tried to the next
_CURE = "lower the resolution, name fewer inputs in premise, or use a tree such as HilomotRegressor"


def lay_lattice(problem: Problem, resolution: int, layout: Layout) -> Lattice:
    """A lattice from end to end of each premise input, with only the cells that hold rows."""
    low, high = problem.premise_extent()
    varies = high > low + 1e-9
    reason = _obstacle(problem, resolution, varies)
    require(not reason, f"{reason}; {_CURE}")
    counts = np.where(varies, resolution, 1)
    spacing = np.where(counts > 1, (high - low) / np.maximum(counts - 1, 1), 1.0)
    empty = Lattice(low, spacing, counts, layout, np.empty(0, np.int64))

    def filled_cells(_: Rows, data: Data) -> Ints:
        addresses, values = empty.corners(data.z)
        return pd.unique(addresses[values > _FAINT])

    cells = problem.total(filled_cells, empty.n_active, lambda *both: pd.unique(np.hstack(both)))
    return replace(empty, cells=np.sort(cells))


def _obstacle(problem: Problem, resolution: int, varies: Flags) -> str:
    """Why a lattice is too large, or the empty string. It costs no pass over the rows."""
    n_axes, n_varying = len(varies), int(varies.sum())
    if n_axes > MAX_LATTICE_AXES:
        return f"a lattice takes up to {MAX_LATTICE_AXES} premise inputs, not {n_axes}"
    cells = min(resolution**n_varying, len(problem.rows.X) * 2**n_varying)
    affordable = MAX_MOMENT_CELLS // (problem.features.basis.n_terms + len(problem.outputs)) ** 2
    if cells > affordable or resolution**n_varying >= 2**62:
        lattice = f"a lattice of {resolution:,} units along {n_varying} inputs"
        need = f"the rows could fill {cells:,} of {float(resolution) ** n_varying:.3g} cells"
        return f"{lattice} is too large: {need}, and memory allows {affordable:,}"
    return ""


def finer_lattices(problem: Problem, layout: Layout) -> Iterator[Lattice]:
    """Lattices from one unit on, while the cells are fewer than the rows."""
    lattice, resolution = lay_lattice(problem, 1, layout), 1
    low, high = problem.premise_extent()
    while True:
        yield lattice
        resolution = max(resolution + 1, round(resolution * _FINER))
        if _obstacle(problem, resolution, high > low + 1e-9):
            return
        coarser, lattice = lattice, lay_lattice(problem, resolution, layout)
        if not coarser.n_models < lattice.n_models <= len(problem.rows.X):
            return
