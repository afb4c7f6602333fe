"""The cos² ramp, and the walk through a tree of them that visits only the active units."""

import math

import numpy as np

from lmnet.model.arrays import Floats, Ints
from lmnet.model.compiler import kernel, reads


def ramp(argument: Floats) -> Floats:
    """Rises from exactly 0 at -1/2 to exactly 1 at 1/2, as the flank of a cos² bump."""
    return 0.5 + 0.5 * np.sin(np.pi * np.clip(argument, -0.5, 0.5))


def ramp_slope(argument: Floats) -> Floats:
    return np.where(np.abs(argument) < 0.5, np.pi / 2 * np.cos(np.pi * argument), 0.0)


@kernel(reads(2), reads(2), reads(1, "i8"))
def walk(z: Floats, gates: Floats, targets: Ints) -> tuple[Floats, Ints, Ints]:
    """The validities at z (axes, rows) as compressed columns: values, models and row starts.

    `targets[node]` is the gate that splits the node, or `-1 - model` for a leaf.
    """
    n_axes, n_rows = z.shape
    n_leaves = len(gates) + 1
    values, models = np.empty(2 * n_rows + n_leaves), np.empty(2 * n_rows + n_leaves, np.int64)
    starts = np.empty(n_rows + 1, np.int64)
    nodes, shares = np.empty(n_leaves, np.int64), np.empty(n_leaves)
    count = 0
    for n in range(n_rows):
        starts[n] = count
        if count + n_leaves > len(values):
            values, models = np.concatenate((values, values)), np.concatenate((models, models))
        nodes[0], shares[0], waiting = 0, 1.0, 1
        while waiting:
            waiting -= 1
            k, share = targets[nodes[waiting]], shares[waiting]
            while k >= 0:
                argument = gates[k, 0]
                for j in range(n_axes):
                    argument += gates[k, 1 + j] * z[j, n]
                if abs(argument) < 0.5:
                    psi = 0.5 + 0.5 * math.sin(math.pi * argument)
                    nodes[waiting], shares[waiting] = 2 * k + 2, share * psi
                    waiting += 1
                    share *= 1 - psi
                k = targets[2 * k + 2 if argument >= 0.5 else 2 * k + 1]
            values[count], models[count] = share, -1 - k
            count += 1
    starts[n_rows] = count
    return values[:count], models[:count], starts
