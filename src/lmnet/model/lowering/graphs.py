"""The graphs of networks and dynamic systems that every export and the report start from."""

import itertools

import numpy as np

from lmnet.model.arrays import Ints
from lmnet.model.domain import Domain
from lmnet.model.features.bases import Polynomial
from lmnet.model.lowering import checks, networks
from lmnet.model.lowering import operations as op
from lmnet.model.lowering.graph import Graph
from lmnet.model.lowering.networks import Source
from lmnet.model.network import BareNetwork, Network
from lmnet.model.system import System


def prediction(network: BareNetwork, dtype: str) -> Graph:
    """The graph from x to y."""
    graph = Graph({"x": len(network.inputs)}, ("y",))
    networks.add_network(graph, network, Source("x"), "y", dtype)
    return graph


def domain(network: Network, dtype: str) -> Graph:
    """The graph from x to `inside`, which is 1 or 0."""
    graph = Graph({"x": len(network.inputs)}, ("inside",))
    networks.add_standardised(graph, network.features, Source("x"), dtype)
    _add_inside(graph, network.domain)
    return graph


def trust(network: Network, with_leverage: bool = True) -> Graph:
    """The graph from x to `std` and `inside`."""
    band, n_inputs, n_outputs = network.band, len(network.inputs), len(network.outputs)
    graph = Graph({"x": n_inputs}, ("std", "inside"))
    steps, z, terms = networks.feature_steps(network.features, Source("x"), "float64", True)
    graph.steps += steps
    n_terms = network.features.basis.n_terms if with_leverage else 1
    first, second = np.triu_indices(n_terms)
    pairs = np.column_stack([first, second])[n_terms:]
    graph.add("squares", op.expand, len(first), terms, n_terms, second[:n_terms], pairs)
    forms = band.leverages[:, first, second] * (1 + (first != second)) * with_leverage
    end = 0
    for number, member in enumerate(network.members):
        rows = slice(end, end := end + member.partition.n_models)
        tables = {"noise": band.variances[rows, :, None], "leverage": forms[rows, None]}
        for name, table in tables.items():
            result = "part" if number else name
            weighted = member.weight * table
            networks.add_blend(graph, result, member.partition, (z, "squares"), weighted)
            if number:
                graph.add(name, op.add, table.shape[1], name, "part")
    _add_inside(graph, network.domain)
    bounds = np.array([np.maximum(network.domain.low, -3), np.minimum(network.domain.high, 3)])
    graph.add("noise", checks.scale_noise, n_outputs, "noise", "u", n_inputs, bounds, band.trend)
    table = np.array([band.drift, network.outputs.scaling.scale])
    graph.add("std", checks.deviation, n_outputs, "noise", "leverage", "remoteness", table)
    for units in network.radial if with_leverage else ():
        (size, count), o = units.root.shape, units.output
        values = networks.add_units(graph, units, z, count)
        graph.add("explained", op.linear, size, values, count, units.root)
        table = np.array([units.variance, *band.growth[:, o], network.outputs.scaling.scale[o]])
        graph.add("std", checks.grow, n_outputs, o, "explained", size, table)
    return graph


def step(system: System, dtype: str) -> Graph:
    """The graph from `state` and u to `next_state` and y. Members' states stand side by side."""
    graph, places = _with_known(system, ("next_state", "y"))
    known, size, sources, outputs = "known", sum(graph.inputs.values()), [], []
    for number, (member, signals) in enumerate(zip(system.members, places, strict=True)):
        wiring, network = member.loop.wiring, member.loop.network
        taps = Source(known, tuple(signals[wiring.taps].tolist()))
        if len(places) > 1:
            graph.remark(f"Member {number}")
        networks.add_network(graph, network, taps, "response", dtype)
        end = size + len(network.outputs)
        signals = np.append(signals, np.arange(size, end))
        sources.append(signals[wiring.sources])
        outputs.append(signals[-wiring.n_outputs :])
        known = graph.add(f"signals_{number % 2}", op.join, end, known, size, "response")
        size = end
    n_states, n_outputs = graph.inputs["state"], len(system.outputs)
    graph.remark("The results")
    graph.add("next_state", op.pick, n_states, known, np.hstack(sources))
    picked = "outputs" if outputs[1:] else "y"
    graph.add(picked, op.pick, np.size(outputs), known, np.hstack(outputs))
    if outputs[1:]:
        mean = np.tile(np.eye(n_outputs), len(outputs)) / len(outputs)
        graph.add("y", op.linear, n_outputs, "outputs", np.size(outputs), mean)
    return graph


def known_range(system: System) -> Graph:
    """The graph from `state` and u to `inside`: whether half of the members know the point."""
    graph, places = _with_known(system, ("inside",))
    for number, (member, signals) in enumerate(zip(system.members, places, strict=True)):
        bounds = np.array([member.low, member.high])
        graph.add("taps", op.pick, len(member.low), "known", signals[member.loop.wiring.taps])
        graph.add("vote" if number else "votes", checks.within, 1, "taps", len(member.low), bounds)
        if number:
            graph.add("votes", op.add, 1, "votes", "vote")
    graph.add("inside", checks.within, 1, "votes", 1, np.array([[0.5], [1]]) * len(places))
    return graph


def _with_known(system: System, outputs: tuple[str, ...]) -> tuple[Graph, list[Ints]]:
    """A graph that has `known = [state, u]`, and the places in it of each member's state and u."""
    ends = np.cumsum([0, *(member.loop.wiring.n_states for member in system.members)]).tolist()
    graph = Graph({"state": ends[-1], "u": len(system.inputs)}, outputs)
    inputs = ends[-1] + np.arange(len(system.inputs))
    graph.add("known", op.join, ends[-1] + len(inputs), "state", ends[-1], "u")
    return graph, [np.append(np.arange(*span), inputs) for span in itertools.pairwise(ends)]


def _add_inside(graph: Graph, domain: Domain) -> None:
    """Add the three tests of `Domain.contains`, from `scaled` to `u`, `remoteness` and `inside`."""
    n_inputs, box = len(domain.low), np.array([domain.low, domain.high])
    graph.remark("In the box of the training inputs")
    graph.add("u", op.pick, n_inputs, "scaled", 1 + np.arange(n_inputs))
    graph.add("inside", checks.within, 1, "u", n_inputs, box)
    graph.remark("In one of the balls that cover them")
    graph.add("whitened", op.linear, n_inputs, "u", n_inputs, domain.whitener)
    balls = np.column_stack([domain.centres, domain.radii])
    graph.add("remoteness", checks.nearest_ball, 1, "whitened", n_inputs, len(balls), balls)
    graph.add("test", checks.within, 1, "remoteness", 1, np.array([[0.0], [1.0]]))
    graph.add("inside", checks.both, 1, "inside", "test")
    if len(domain.pairs):
        graph.remark("On the maps of pairs of inputs")
        n_cells = domain.maps.shape[1]
        graph.add("cells", checks.locate, n_inputs, "u", box, n_cells)
        maps = len(domain.pairs), domain.pairs, n_cells, domain.maps
        graph.add("test", checks.on_maps, 1, "cells", *maps)
        graph.add("inside", checks.both, 1, "inside", "test")


def count_numbers(network: BareNetwork) -> int | None:
    """The size of a prediction's tables; None for a basis that cannot be exported."""
    if not isinstance(network.features.basis, Polynomial):
        return None
    steps = prediction(network, "float64").steps
    return sum(x.size for step in steps for x in step.arguments if isinstance(x, np.ndarray))
