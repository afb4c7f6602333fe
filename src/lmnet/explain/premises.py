"""Each local model's region in the user's units: as conditions to read, and as exact numbers."""

from collections.abc import Iterator

import numpy as np

from lmnet.explain import formulas
from lmnet.explain.formulas import Row, columns, digits_for
from lmnet.model.features.bases import Polynomial
from lmnet.model.features.scaling import Scaling
from lmnet.model.member import Partition
from lmnet.model.partitions.gates import GateTree
from lmnet.model.partitions.gaussians import Gaussians
from lmnet.model.partitions.lattice import Lattice

Premises = Iterator[tuple[list[str], Row]]


def premises(partition: Partition, scaling: Scaling, labels: list[str]) -> Premises:
    """Each local model's conditions, and its columns in the rule table."""
    match partition:
        case GateTree():
            return _gates(partition, scaling, labels)
        case Gaussians():
            return _gaussians(partition, scaling, labels)
        case Lattice():
            return _cells(partition, scaling, labels)


def _gates(partition: GateTree, scaling: Scaling, labels: list[str]) -> Premises:
    raw = partition.gates @ Polynomial(len(labels), 1).expansion(scaling).T
    gate, kind = partition.gate, partition.gate.column
    for sides in partition.tree.sides.T:
        planes = (raw * sides[:, None])[sides != 0]  # from the root down
        row: Row = {}
        for depth, plane in enumerate(planes, 1):
            row |= {f"{kind}{depth}": plane[0]} | columns(f"{kind}{depth}", labels, plane[1:])
        if gate.is_compact:  # the whole support, since a unit may never hold a majority
            planes[:, 0] += gate.reach
        yield formulas.half_spaces(planes, scaling.scale, labels, digits_for(scaling)), row


def _gaussians(partition: Gaussians, scaling: Scaling, labels: list[str]) -> Premises:
    means, digits = scaling.undo(partition.centres.T), digits_for(scaling)
    low, high = partition.boxes
    # The outermost boxes reach to infinity.
    low = scaling.undo(np.where(low < low.min(axis=0) + 1e-10, -np.inf, low).T)
    high = scaling.undo(np.where(high > high.max(axis=0) - 1e-10, np.inf, high).T)
    for i, mean in enumerate(means):
        row = columns("mean", labels, mean)
        if partition.unit != "gaussian":
            row["unit"] = partition.unit
        if partition.axes is None:
            row |= columns("sigma", labels, partition.sigmas[i] * scaling.scale)
        else:
            for k, direction in enumerate(partition.whiteners[i] / scaling.scale, 1):
                row |= columns(f"axis{k}", labels, direction)
        near = [f"{label} is near {x:.{digits}g}" for label, x in zip(labels, mean, strict=True)]
        yield formulas.ranges(low[i], high[i], labels, digits) if partition.tree else near, row


def _cells(partition: Lattice, scaling: Scaling, labels: list[str]) -> Premises:
    (indices, peaks), spacing = partition.peaks(), partition.spacing
    low = scaling.undo(np.where(indices > 0, peaks - spacing, -np.inf).T)
    high = scaling.undo(np.where(indices < partition.counts - 1, peaks + spacing, np.inf).T)
    for start, peak, end in zip(low, scaling.undo(peaks.T), high, strict=True):
        row = columns("from", labels, start) | columns("peak", labels, peak)
        row |= columns("to", labels, end)
        yield formulas.ranges(start, end, labels, digits_for(scaling)), row
    if partition.n_models > len(peaks):
        yield ["no other rule applies"], {}
