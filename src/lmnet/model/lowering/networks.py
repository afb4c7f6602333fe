"""The steps that evaluate a network."""

import functools
from typing import NamedTuple

import numpy as np

from lmnet.model.arrays import Floats
from lmnet.model.features.bases import Polynomial
from lmnet.model.features.features import Features
from lmnet.model.kernels import FARTHEST
from lmnet.model.lowering import operations as op
from lmnet.model.lowering.graph import Graph, Step, shaped
from lmnet.model.member import Partition
from lmnet.model.network import BareNetwork
from lmnet.model.partitions.gates import GateTree
from lmnet.model.partitions.gaussians import Gaussians
from lmnet.model.partitions.lattice import Lattice
from lmnet.model.radial import Radial

# In float32, the sizes that keep sums of terms, squares and the numbers themselves finite.
_FARTHEST_TERM = 1e12
_FARTHEST_SINGLE = 1e6
_FARTHEST_WARPED = 1e18
_LARGEST_SINGLE = 1e37


class Source(NamedTuple):
    """Where a network's inputs are: a whole vector, or its entries at some places."""

    vector: str
    places: tuple[int, ...] = ()


def add_network(graph: Graph, network: BareNetwork, x: Source, y: str, dtype: str) -> None:
    """Add the steps from the inputs x to the outputs y, both in the user's units."""
    parts, scaling, n_outputs = network.parts, network.outputs.scaling, len(network.outputs)
    needs_premise = any(m.partition.n_models > 1 or m.limits is not None for m in parts)
    needs_premise |= bool(network.added_units)
    steps, z, terms = feature_steps(network.features, x, dtype, needs_premise)
    graph.steps += steps
    # Local models in the outputs' units save a step, but in float32 an offset would cost digits.
    scale, offset = (scaling.scale, scaling.offset) if graph.is_interpreted else (np.ones(1), 0.0)
    for number, member in enumerate(parts):
        is_correction = member is network.correction
        title = "The correction: " if is_correction else f"Network {number}: " * (len(parts) > 1)
        graph.remark(f"{title}{member.partition.n_models} local models, blended by validity")
        factor, shift = member.weight * scale, 0.0 if is_correction else member.weight * offset
        table = member.coefficients * factor[:, None]
        table[..., 0] += shift
        limits = None if member.limits is None else member.limits * factor + shift
        add_blend(graph, "part" if number else y, member.partition, (z, terms), table, limits)
        if number:
            graph.add(y, op.add, n_outputs, y, "part")
    for units in network.added_units:
        graph.remark(f"{len(units.centres)} radial units")
        table = np.outer(np.eye(n_outputs)[units.output] * scale, units.weights)
        values = add_units(graph, units, z)
        graph.add("part", op.linear, n_outputs, values, len(units.centres), table)
        graph.add(y, op.add, n_outputs, y, "part")
    if not graph.is_interpreted:
        graph.remark("Back to the outputs' units")
        graph.add(y, op.restore, n_outputs, y, np.array([scaling.scale, scaling.offset]))


def add_standardised(graph: Graph, features: Features, x: Source, dtype: str) -> str:
    """Add the vector `[1, u]`, with u as `Features.standardise` gives it."""
    degree = max(getattr(features.basis, "degree", 1), 1)
    in_single = min(_FARTHEST_TERM ** (1 / degree), _FARTHEST_SINGLE)
    limit = FARTHEST if dtype == "float64" else in_single
    offset, scale = features.inputs.scaling.offset.copy(), features.inputs.scaling.scale.copy()
    if warp := features.warp:
        offset[warp.columns] += warp.origin * scale[warp.columns]
        scale[warp.columns] *= warp.width
    # The origin is exact in float32, so a small change on a large offset keeps its digits.
    origin = np.where(np.abs(offset) < _LARGEST_SINGLE, offset, 0).astype(np.float32).astype(float)
    size, table = 1 + len(scale), np.array([origin, 1 / scale, (origin - offset) / scale])
    inputs = x.vector, np.array(x.places or range(len(scale)))
    graph.add("scaled", op.standardise, size, *inputs, table, _FARTHEST_WARPED if warp else limit)
    if warp:
        table, scaling = np.zeros((2, size)), warp.scaling
        table[:, 1 + warp.columns] = 1 / scaling.scale, -scaling.offset / scaling.scale
        graph.add("scaled", op.warp, size, "scaled", table, limit)
    return "scaled"


@functools.lru_cache(maxsize=32)  # a fit lowers thousands of networks with the same features
def feature_steps(
    features: Features, x: Source, dtype: str, with_premise: bool
) -> tuple[list[Step], str, str]:
    """The steps to the premise `[1, z]` and to the terms, and the names of those two vectors."""
    graph, basis = Graph({}, ()), features.basis
    if not isinstance(basis, Polynomial):
        raise ValueError(
            f"the basis '{basis.function.name}' is a Python function, which cannot be exported; "
            "use degree=, or give its terms as inputs and name them in consequent="
        )
    z = terms = scaled = add_standardised(graph, features, x, dtype)
    everything, premise = np.arange(1 + len(features.inputs)), np.append(0, 1 + features.premise)
    linear = np.append(0, 1 + features.consequent)[: basis.n_terms]
    pairs = np.array([(t, 1 + j) for t, j in basis.recipe()], np.int64).reshape(-1, 2)
    if len(pairs) or not np.array_equal(linear, everything):
        terms = graph.add("terms", op.expand, basis.n_terms, scaled, len(linear), linear, pairs)
    if with_premise and not np.array_equal(premise, everything):
        z = graph.add("premise", op.pick, len(premise), scaled, premise)
    return graph.steps, z, terms


def add_blend(
    graph: Graph,
    result: str,
    partition: Partition,
    vectors: tuple[str, str],
    table: Floats,
    limits: Floats | None = None,
) -> None:
    """Add `sum_i Phi_i(z) * table[i] @ terms`, for the vectors z and terms, a table (models,
    outputs, terms) and the local models' limits (2, models, outputs)."""
    (z, terms), (n_models, size, n_terms) = vectors, table.shape
    local = n_models, terms, n_terms
    if n_models == 1 and limits is None:
        graph.add(result, op.linear, size, terms, n_terms, table[0])
    elif isinstance(partition, Lattice):
        grid, cells = np.array([partition.origin, partition.spacing]), partition.indices
        layout = grid, partition.counts, int(partition.layout == "offset"), len(cells), cells
        graph.add(result, op.recall, size, z, partition.n_axes, *layout, *local, table)
    elif limits is None and graph.is_interpreted:  # Numba vectorises over the terms
        graph.add(result, op.blend_rows, size, _add_validity(graph, partition, z), *local, table)
    elif limits is None:  # and C compilers over the local models
        by_term = table.transpose(1, 2, 0)
        graph.add(result, op.blend, size, _add_validity(graph, partition, z), *local, by_term)
    else:
        validity = _add_validity(graph, partition, z)
        graph.add("local", op.linear, n_models * size, terms, n_terms, table.reshape(-1, n_terms))
        graph.add(result, op.limited_blend, size, validity, n_models, "local", limits)


def add_units(graph: Graph, units: Radial, z: str, count: int | None = None) -> str:
    """Add the vector of the outputs of the first `count` radial units; by default of all."""
    centres, table = units.centres[:count], np.column_stack([units.shares, units.widths**-2])
    tables = centres.shape[1], centres, len(table), table, units.shape.reach
    return graph.add("units", shaped(op.radial, units.shape), len(centres), z, *tables)


def _add_validity(graph: Graph, partition: GateTree | Gaussians, z: str) -> str:
    n_models, n_axes = partition.n_models, partition.n_axes
    if n_models == 1:
        return graph.add("validity", op.pick, 1, z, np.array([0]))
    if isinstance(partition, GateTree):
        gate, slots = partition.gate, partition.tree.slots
        graph.add("gates", op.linear, n_models - 1, z, 1 + n_axes, partition.gates)
        return graph.add("validity", shaped(op.tree, gate), n_models, "gates", slots, gate.reach)
    size, unit = n_axes * n_models, partition.profile
    if partition.axes is None:
        table = np.array([partition.centres.T, 1 / partition.sigmas.T])
        graph.add("distances", op.offsets, size, z, n_axes, n_models, table)
    else:
        offsets = -partition.whiteners @ partition.centres[..., None]
        planes = np.dstack([offsets, partition.whiteners]).transpose(1, 0, 2).reshape(size, -1)
        graph.add("distances", op.linear, size, z, 1 + n_axes, planes)
    arguments = n_models, "distances", n_axes, int(unit.is_separable)
    return graph.add("validity", shaped(op.units, unit), *arguments)
