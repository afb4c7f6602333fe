"""The recursion of a simulation, which NumPy cannot make fast."""

import math
from typing import NamedTuple

import numpy as np

from lmnet.model.arrays import Floats, Ints
from lmnet.model.compiler import kernel, reads, writes
from lmnet.model.features.bases import Polynomial
from lmnet.model.kernels import FARTHEST
from lmnet.model.network import BareNetwork
from lmnet.model.partitions.gates import GateTree
from lmnet.model.partitions.gaussians import Gaussians

_SIGMOID, _RAMP, _GAUSSIAN = range(3)


class Tables(NamedTuple):
    """A network as flat arrays. Its features are `[1, standardised inputs, products]`."""

    kind: int
    scaling: Floats  # (2, inputs): offset and reciprocal scale
    warped: Ints
    warps: Floats  # (warped, 4): origin, width, offset and scale
    products: Ints  # (products, 2): the two features that each one multiplies
    planes: Floats  # (gates or Gaussians' axes, 1 + inputs)
    slots: Ints  # (gates, 2), as in `Tree.slots`
    shares: Floats  # (models,): a member's weight at its first leaf, and zero elsewhere
    coefficients: Floats  # (outputs, models, features), giving the user's units


def tabulate(network: BareNetwork) -> Tables | None:
    """None for what the kernel does not cover: a lattice, hard limits or a user's basis."""
    features, basis, parts = network.features, network.features.basis, network.parts
    if not isinstance(basis, Polynomial) or parts != network.members:
        return None
    n_inputs, first = len(network.inputs), 0
    onto = np.eye(1 + n_inputs)[np.append(0, 1 + features.premise)]
    planes, slots, shares = [], [np.empty((0, 2), np.int64)], np.zeros(network.n_models)
    for member in parts:
        partition = member.partition
        if isinstance(partition, GateTree) and member.limits is None:
            kind = _SIGMOID if partition.shape == "sigmoid" else _RAMP
            planes.append(partition.gates @ onto)
            slots.append(partition.tree.slots + first)
        elif isinstance(partition, Gaussians) and len(parts) == 1:
            kind, offsets = _GAUSSIAN, -partition.whiteners @ partition.centres[..., None]
            planes.append(
                np.concatenate([offsets, partition.whiteners], axis=2).reshape(-1, len(onto)) @ onto
            )
        else:
            return None
        shares[first] = member.weight
        first += partition.n_models

    linear = np.append(0, 1 + features.consequent)[: basis.n_terms]
    places = np.append(linear, 1 + n_inputs + np.arange(basis.n_terms - len(linear)))
    products = np.array([(places[t], linear[1 + j]) for t, j in basis.recipe()], np.int64).reshape(
        -1, 2
    )
    coefficients = np.zeros((len(network.outputs), network.n_models, 1 + n_inputs + len(products)))
    coefficients[..., places] = np.concatenate([member.coefficients for member in parts]).transpose(
        1, 0, 2
    )
    coefficients *= network.outputs.scaling.scale[:, None, None]
    coefficients[..., 0] += network.outputs.scaling.offset[:, None]
    warp, scaling = features.warp, network.inputs.scaling
    return Tables(
        kind,
        np.array([scaling.offset, 1 / scaling.scale]),
        warp.columns if warp else np.empty(0, np.int64),
        np.column_stack([warp.origin, warp.width, warp.scaling.offset, warp.scaling.scale])
        if warp
        else np.empty((0, 4)),
        products,
        np.vstack(planes),
        np.vstack(slots),
        shares,
        coefficients,
    )


@kernel(
    "i8", reads(2), reads(1, "i8"), reads(2), reads(2, "i8"), reads(2), reads(2, "i8"),
    reads(1), reads(3), reads(1, "i8"), reads(1, "i8"), reads(2), reads(2), reads(1, "i8"),
    reads(2), reads(2), writes(2),
)  # fmt: skip
def recurse(
    kind: int, scaling: Floats, warped: Ints, warps: Floats, products: Ints, planes: Floats,
    slots: Ints, shares: Floats, coefficients: Floats, taps: Ints, sources: Ints, starts: Floats,
    u: Floats, bounds: Ints, gain: Floats, measured: Floats, trace: Floats,
) -> None:  # fmt: skip
    """Fill `trace` as `Loop.run` describes. The first nine arguments are `Tables`."""
    n_outputs, n_models, n_features = coefficients.shape
    n_states, n_inputs, n_taps = len(sources), u.shape[1], len(taps)
    first_output, first_y = n_states + n_inputs, trace.shape[1] - gain.shape[1]
    features, validity, arguments = np.ones(n_features), np.empty(n_models), np.empty(len(planes))
    for run in range(len(starts)):
        for i in range(n_states):
            trace[bounds[run], i] = starts[run, i]
        for n in range(bounds[run], bounds[run + 1]):
            for i in range(n_inputs):
                trace[n, n_states + i] = u[n, i]
            for j in range(n_taps):
                value = (trace[n, taps[j]] - scaling[0, j]) * scaling[1, j]
                features[1 + j] = min(max(value, -FARTHEST), FARTHEST)
            for w in range(len(warped)):
                value = math.asinh((features[1 + warped[w]] - warps[w, 0]) / warps[w, 1])
                features[1 + warped[w]] = (value - warps[w, 2]) / warps[w, 3]
            for t in range(len(products)):
                features[1 + n_taps + t] = features[products[t, 0]] * features[products[t, 1]]
            for k in range(len(planes)):
                total = 0.0
                for j in range(1 + n_taps):
                    total += planes[k, j] * features[j]
                arguments[k] = total

            if kind == _GAUSSIAN:
                n_axes, nearest, total = len(planes) // n_models, np.inf, 0.0
                for i in range(n_models):
                    validity[i] = 0.0
                    for k in range(i * n_axes, (i + 1) * n_axes):
                        validity[i] += arguments[k] * arguments[k]
                    nearest = min(nearest, validity[i])
                for i in range(n_models):
                    validity[i] = math.exp(0.5 * (nearest - validity[i]))
                    total += validity[i]
                for i in range(n_models):
                    validity[i] /= total
            else:
                for i in range(n_models):
                    validity[i] = shares[i]
                for k in range(len(planes)):
                    if kind == _SIGMOID:
                        psi = 1 / (1 + math.exp(-min(max(arguments[k], -60.0), 60.0)))
                    else:
                        psi = 0.5 + 0.5 * math.sin(math.pi * min(max(arguments[k], -0.5), 0.5))
                    validity[slots[k, 1]] = validity[slots[k, 0]] * psi
                    validity[slots[k, 0]] *= 1 - psi

            for o in range(n_outputs):
                output = 0.0
                for i in range(n_models):
                    total = 0.0
                    for j in range(n_features):
                        total += coefficients[o, i, j] * features[j]
                    output += validity[i] * total
                trace[n, first_output + o] = output
            for i in range(n_states):
                trace[n + 1, i] = trace[n, sources[i]]
            for o in range(gain.shape[1]):
                miss = measured[n, o] - trace[n, first_y + o]
                if not math.isnan(miss):
                    for i in range(len(gain)):
                        trace[n + 1, i] += gain[i, o] * miss
