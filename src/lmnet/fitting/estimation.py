"""Local and global estimation on a fixed partition, from all training rows."""

from typing import Literal

import numpy as np
import scipy.linalg

from lmnet.fitting.data import Problem
from lmnet.fitting.least_squares import LeastSquares, moments, with_borrowed
from lmnet.model.arrays import Flags, Floats, require
from lmnet.model.limits import MAX_JOINT_PARAMETERS
from lmnet.model.network import Member, Partition, blend

Estimation = Literal["local", "global"]

# Overlapping validities make the global problem nearly singular. This share of each model's own
# moments holds it to its local estimate wherever the blend cannot tell the difference.
_LOCAL_ANCHOR = 1e-6


def centres_of(partition: Partition, problem: Problem) -> Floats:
    """(models, inputs): the validity-weighted means of the training inputs."""
    inputs = problem.features.inputs
    sums, mass = np.zeros((partition.n_models, len(inputs))), np.zeros((partition.n_models, 1))
    for rows, data in problem.parts(partition.n_models):
        validity = partition.validity(data.z)
        sums += validity @ (inputs.scaling.apply(rows.X) * rows.weights).T
        mass[:, 0] += validity @ rows.weights
    return inputs.scaling.undo((sums / np.maximum(mass, 1e-300)).T)


def moments_of(partition: Partition, problem: Problem) -> Floats:
    """(models, terms + outputs, terms + outputs)."""
    return np.asarray(
        sum(
            moments(data.columns, partition.validity(data.z) * data.weights)
            for _, data in problem.parts(partition.n_models)
        )
    )


def estimate(
    partition: Partition,
    problem: Problem,
    least_squares: LeastSquares,
    estimation: Estimation,
    kept: dict[int, Floats] | None = None,
) -> Member:
    """The local models of a partition. Those in `kept` keep the coefficients given there."""
    own = moments_of(partition, problem)
    total = with_borrowed(own, partition.tree)
    coefficients = least_squares.solve(total)
    free = np.ones(partition.n_models, dtype=bool)
    for model, given in (kept or {}).items():
        coefficients[model], free[model] = given, False
    if estimation == "global":
        anchor = least_squares.gram(total - own + _LOCAL_ANCHOR * own)[free]
        coefficients[free] += _global_change(
            partition, problem, coefficients, free, anchor, least_squares.ridge
        )
    return Member(1.0, partition, coefficients, centres_of(partition, problem), own)


def _global_change(
    partition: Partition,
    problem: Problem,
    coefficients: Floats,
    free: Flags,
    anchor: Floats,
    ridge: float,
) -> Floats:
    """The change to the free models that minimises the error of the blend.

    `anchor` (free models, terms, terms) penalises the change, and includes the ridge.
    """
    n_free, n_outputs, n_terms = coefficients[free].shape
    size = n_free * n_terms
    require(
        size <= MAX_JOINT_PARAMETERS,
        f"global estimation of {size:,} parameters exceeds the limit of {MAX_JOINT_PARAMETERS:,}; "
        "use estimation='local' or fewer local models",
    )
    gram = scipy.linalg.block_diag(*anchor)
    pull = -ridge * (coefficients[free] * (np.arange(n_terms) > 0)).mT.reshape(size, n_outputs)
    for _, data in problem.parts(partition.n_models):
        validity, root = partition.validity(data.z), np.sqrt(data.weights)
        design = (validity[free, None] * (data.terms * root)).reshape(size, -1)
        gram += design @ design.T
        pull += design @ ((data.y - blend(coefficients, validity, data.terms)) * root).T
    gram.flat[:: size + 1] *= 1 + 1e-11
    return np.linalg.solve(gram, pull).reshape(n_free, n_terms, n_outputs).mT
