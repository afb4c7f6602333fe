"""From networks and dynamic systems to graphs. Every target starts from these."""

import itertools
from collections.abc import Callable

import numpy as np

from lmnet.export import operations as op
from lmnet.export.graph import Graph
from lmnet.model.arrays import Floats, Ints
from lmnet.model.domain import Domain
from lmnet.model.features.bases import Polynomial
from lmnet.model.features.features import Features
from lmnet.model.kernels import FARTHEST
from lmnet.model.member import Member, Partition
from lmnet.model.network import BareNetwork, Network
from lmnet.model.partitions.gates import GateTree
from lmnet.model.partitions.gaussians import Gaussians
from lmnet.model.partitions.lattice import Lattice
from lmnet.model.system import System

_FARTHEST_TERM = 1e12  # in float32, so that sums of them stay finite
_FARTHEST_SINGLE = 1e6
_LARGEST_SINGLE = 1e37

# From a name for the result, the terms, a table (models, outputs, terms) and limits, to that name.
Blender = Callable[[str, str, Floats, Floats | None], str]


def prediction(network: BareNetwork, dtype: str) -> Graph:
    """x to y."""
    graph = Graph({"x": len(network.inputs)}, ("y",))
    _respond(graph, network, "x", "y", dtype)
    return graph


def domain(network: Network, dtype: str) -> Graph:
    """x to `inside`, which is 1 or 0."""
    graph = Graph({"x": len(network.inputs)}, ("inside",))
    _inside(graph, network.domain, _standardised(graph, network.features, "x", dtype))
    return graph


def trust(network: Network, with_leverage: bool = True) -> Graph:
    """x to `std` and `inside`."""
    graph, band, n_outputs = (
        Graph({"x": len(network.inputs)}, ("std", "inside")),
        network.band,
        len(network.outputs),
    )
    u = _standardised(graph, network.features, "x", "float64")
    z, terms = _features(graph, network.features, u)
    n_terms = network.features.basis.n_terms if with_leverage else 1
    first, second = np.triu_indices(n_terms)
    pairs = np.column_stack([first, second])[n_terms:]
    graph.add("tail", op.Pick(n_terms - 1, terms, np.arange(1, n_terms)))
    graph.add("squares", op.Expand(len(first), "tail", n_terms - 1, pairs))
    forms = band.leverages[:, first, second] * (1 + (first != second)) * with_leverage
    end = 0
    for number, member in enumerate(network.members):
        blend, rows = (
            _validities(graph, member.partition, z, ""),
            slice(end, end := end + member.partition.n_models),
        )
        for name, table in (
            ("noise", band.variances[rows, :, None]),
            ("leverage", forms[rows, None]),
        ):
            _accumulate(graph, blend, name, "squares", member.weight * table, None, number)
    _inside(graph, network.domain, u)
    bounds = np.array([np.maximum(network.domain.low, -3), np.minimum(network.domain.high, 3)])
    graph.add(
        "part",
        op.Deviation(
            n_outputs,
            "noise",
            "leverage",
            "remoteness",
            u,
            len(network.inputs),
            bounds,
            band.trend,
            band.drift,
        ),
    )
    graph.add("std", op.Restore(n_outputs, "part", np.outer([1, 0], network.outputs.scaling.scale)))
    return graph


def step(system: System, dtype: str) -> Graph:
    """`state` and u to `next_state` and y. The members' states stand side by side."""
    graph, known, places = _dynamic(system, ("next_state", "y"))
    size, sources, outputs = sum(graph.inputs.values()), [], []
    for number, (member, own) in enumerate(zip(system.members, places, strict=True)):
        loop, remark = member.loop, f"Member {number}" if len(places) > 1 else ""
        graph.add("taps", op.Pick(len(loop.wiring.taps), known, own[loop.wiring.taps]), remark)
        _respond(graph, loop.network, "taps", "response", dtype)
        own = np.append(own, size + np.arange(len(loop.network.outputs)))
        sources.append(own[loop.wiring.sources])
        outputs.append(own[-loop.wiring.n_outputs :])
        known = graph.add(
            f"signals_{number % 2}", op.Join(int(own[-1]) + 1, known, size, "response")
        )
        size = int(own[-1]) + 1
    graph.add(
        "next_state", op.Pick(graph.inputs["state"], known, np.concatenate(sources)), "The results"
    )
    if len(outputs) == 1:
        graph.add("y", op.Pick(len(system.outputs), known, outputs[0]))
    else:
        graph.add("outputs", op.Pick(np.size(outputs), known, np.concatenate(outputs)))
        graph.add("y", _mean("outputs", len(outputs), len(system.outputs)))
    return graph


def known_range(system: System) -> Graph:
    """`state` and u to `inside`: whether at least half of the members are in their known range."""
    graph, known, places = _dynamic(system, ("inside",))
    for number, (member, own) in enumerate(zip(system.members, places, strict=True)):
        graph.add("taps", op.Pick(len(member.low), known, own[member.loop.wiring.taps]))
        graph.add(
            "vote" if number else "votes",
            op.Within(1, "taps", len(member.low), np.array([member.low, member.high])),
        )
        if number:
            graph.add("votes", op.Add(1, "votes", "vote"))
    graph.add("inside", op.Within(1, "votes", 1, np.array([[0.5], [1]]) * len(places)))
    return graph


def _dynamic(system: System, outputs: tuple[str, ...]) -> tuple[Graph, str, list[Ints]]:
    """Also gives the vector `[state, u]`, and the places in it of each member's state and u."""
    ends = np.cumsum([0, *(member.loop.wiring.n_states for member in system.members)]).tolist()
    graph = Graph({"state": ends[-1], "u": len(system.inputs)}, outputs)
    inputs = ends[-1] + np.arange(len(system.inputs))
    known = graph.add("known", op.Join(ends[-1] + len(inputs), "state", ends[-1], "u"))
    return graph, known, [np.append(np.arange(*span), inputs) for span in itertools.pairwise(ends)]


def _mean(x: str, count: int, size: int) -> op.Affine:
    return op.Affine(
        size, x, count * size, np.vstack([np.zeros(size), *[np.eye(size) / count] * count])
    )


def _respond(graph: Graph, network: BareNetwork, x: str, y: str, dtype: str) -> None:
    z, terms = _features(graph, network.features, _standardised(graph, network.features, x, dtype))
    for number, member in enumerate(network.parts):
        blend = _validities(graph, member.partition, z, _title(network, member, number))
        limits = None if member.limits is None else member.weight * member.limits
        _accumulate(
            graph, blend, "total", terms, member.weight * member.coefficients, limits, number
        )
    scaling = network.outputs.scaling
    graph.add(
        y,
        op.Restore(len(scaling), "total", np.array([scaling.scale, scaling.offset])),
        "Back to the outputs' units",
    )


def _title(network: BareNetwork, member: Member, number: int) -> str:
    own = (
        "The online correction: "
        if member is network.correction
        else f"Network {number}: " * (len(network.parts) > 1)
    )
    return f"{own}{member.partition.n_models} local models, blended by their validities"


def _accumulate(
    graph: Graph,
    blend: Blender,
    total: str,
    terms: str,
    table: Floats,
    limits: Floats | None,
    number: int,
) -> None:
    if blend("part" if number else total, terms, table, limits) != total:
        graph.add(total, op.Add(table.shape[1], total, "part"))


def _standardised(graph: Graph, features: Features, x: str, dtype: str) -> str:
    degree = getattr(features.basis, "degree", 1)
    limit = (
        FARTHEST
        if dtype == "float64"
        else min(_FARTHEST_TERM ** (1 / max(degree, 1)), _FARTHEST_SINGLE)
    )
    offset, scale = features.inputs.scaling.offset.copy(), features.inputs.scaling.scale.copy()

    def standardise(source: str, offset: Floats, scale: Floats, limit: float) -> op.Standardise:
        # The origin is exact in float32, so a small change on a large offset keeps its digits.
        origin = (
            np.where(np.abs(offset) < _LARGEST_SINGLE, offset, 0).astype(np.float32).astype(float)
        )
        return op.Standardise(
            len(offset), source, np.array([origin, 1 / scale, (origin - offset) / scale]), limit
        )

    if not (warp := features.warp):
        return graph.add(
            "scaled", standardise(x, offset, scale, limit), "Inputs in standard deviations"
        )
    columns, count = warp.columns, len(warp.columns)
    graph.add(
        "plain",
        standardise(x, offset, scale, limit),
        "Inputs in standard deviations, some on a log-like scale",
    )
    graph.add("warped", op.Pick(count, x, columns))
    graph.add(
        "warped",
        standardise(
            "warped",
            offset[columns] + warp.origin * scale[columns],
            warp.width * scale[columns],
            1e18,
        ),
    )
    graph.add(
        "warped",
        op.Warp(
            count, "warped", np.array([np.ones(count), -warp.scaling.offset]) / warp.scaling.scale
        ),
    )
    graph.add("both", op.Join(len(offset) + count, "plain", len(offset), "warped"))
    places = np.arange(len(offset))
    places[columns] = len(offset) + np.arange(count)
    return graph.add("scaled", op.Pick(len(offset), "both", places))


def _features(graph: Graph, features: Features, u: str) -> tuple[str, str]:
    """The premise and the terms."""

    def picked(name: str, columns: Ints) -> str:
        is_all = np.array_equal(columns, np.arange(len(features.inputs)))
        return u if is_all else graph.add(name, op.Pick(len(columns), u, columns))

    basis = features.basis
    if not isinstance(basis, Polynomial):
        raise ValueError(
            f"the basis '{basis.function.name}' is a Python function, which cannot be exported; "
            "use degree=, or give its terms as inputs and name them in consequent="
        )
    n_linear = basis.n_inputs * (basis.degree > 0)
    pairs = np.array([(t, 1 + j) for t, j in basis.recipe()], np.int64).reshape(-1, 2)
    x = picked("consequent", features.consequent) if n_linear else u
    return picked("premise", features.premise), graph.add(
        "terms", op.Expand(basis.n_terms, x, n_linear, pairs)
    )


def _validities(graph: Graph, partition: Partition, z: str, remark: str) -> Blender:
    n_models, n_axes = partition.n_models, partition.n_axes
    match partition:
        case GateTree() | Gaussians() if n_models == 1:
            graph.add("validity", op.Expand(1, z, 0, np.empty((0, 2), np.int64)), remark)
        case GateTree():
            kind = op.SigmoidTree if partition.shape == "sigmoid" else op.RampTree
            graph.add("gates", op.Affine(n_models - 1, z, n_axes, partition.gates.T), remark)
            graph.add("validity", kind(n_models, "gates", partition.tree.slots))
        case Gaussians():
            graph.add("distances", _offsets(partition, z), remark)
            graph.add("validity", op.Bells(n_models, "distances", n_axes))

    def blend(result: str, terms: str, table: Floats, limits: Floats | None) -> str:
        _, size, n_terms = table.shape
        local = n_models, terms, n_terms, table.transpose(1, 2, 0)
        if isinstance(partition, Lattice):
            grid, cells = np.array([partition.origin, partition.spacing]), partition.peaks()[0]
            is_offset = int(partition.layout == "offset")
            return graph.add(
                result,
                op.Recall(
                    size, z, n_axes, grid, partition.counts, is_offset, len(cells), cells, *local
                ),
                remark,
            )
        if limits is None:
            return graph.add(result, op.Blend(size, "validity", *local))
        return graph.add(
            result, op.LimitedBlend(size, "validity", *local, limits.transpose(2, 0, 1))
        )

    return blend


def _offsets(partition: Gaussians, z: str) -> op.Operation:
    size = partition.centres.size
    if partition.axes is None:
        return op.Offsets(
            size, z, partition.n_models, np.array([partition.centres.T, 1 / partition.sigmas.T])
        )
    planes = np.concatenate(
        [-partition.whiteners @ partition.centres[..., None], partition.whiteners], axis=2
    )
    return op.Affine(size, z, partition.n_axes, planes.T.reshape(-1, size))


def _inside(graph: Graph, domain: Domain, u: str) -> None:
    n_inputs, bounds = len(domain.low), np.array([domain.low, domain.high])
    graph.add("passed", op.Within(1, u, n_inputs, bounds), "In the box of the training inputs")
    whitening = op.Affine(n_inputs, u, n_inputs, np.vstack([np.zeros(n_inputs), domain.whitener.T]))
    graph.add("whitened", whitening, "In one of the balls that cover them")
    balls = np.column_stack([domain.centres, domain.radii])
    graph.add("remoteness", op.NearestBall(1, "whitened", n_inputs, len(balls), balls))
    graph.add("test", op.Within(1, "remoteness", 1, np.array([[0.0], [1.0]])))
    graph.add("passed", op.Add(1, "passed", "test"))
    if len(domain.pairs):
        maps = op.OnMaps(
            1,
            u,
            n_inputs,
            bounds,
            len(domain.pairs),
            domain.pairs,
            domain.maps.shape[1],
            domain.maps,
        )
        graph.add("test", maps, "On the maps of pairs of inputs")
        graph.add("passed", op.Add(1, "passed", "test"))
    graph.add(
        "inside",
        op.Within(1, "passed", 1, np.full((2, 1), 2.0 + bool(len(domain.pairs)))),
        "All of those",
    )
