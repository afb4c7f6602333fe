"""Local, global and hybrid estimation on a fixed partition."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from lmnet.estimation.data import Data, Problem, Rows
from lmnet.estimation.linear.joint import JointFit
from lmnet.estimation.linear.least_squares import LeastSquares, local_moments, with_borrowed
from lmnet.model.arrays import Floats
from lmnet.model.blending import Validity, entries
from lmnet.model.features.scaling import Scaling
from lmnet.model.member import Member, Partition

Estimation = Literal["local", "global", "hybrid"]

# A joint fit holds each local model to its previous estimate by a share of its moments.
# Overlapping validities make the global problem nearly singular, so it needs a trace of that.
_GLOBAL_ANCHOR = 1e-6
_HYBRID_ANCHOR = 0.1  # at each level of the tree


def centres_of(partition: Partition, problem: Problem) -> Floats:
    """(models, inputs): the validity-weighted means of the training inputs."""
    scaling = problem.features.inputs.scaling
    n_active = partition.n_active
    sums = problem.total(lambda rows, d: _sums(partition.validity(d.z), rows, scaling), n_active)
    return _means(sums, scaling)


def centres_and_moments(partition: Partition, problem: Problem) -> tuple[Floats, Floats]:
    """In one pass. The moments are (models, terms + outputs, terms + outputs)."""
    scaling = problem.features.inputs.scaling

    def both(rows: Rows, data: Data) -> tuple[Floats, Floats]:
        validity = partition.validity(data.z)
        return _sums(validity, rows, scaling), local_moments(data.columns, validity, data.weights)

    sums, moments = problem.total(both, partition.n_active)
    return _means(sums, scaling), moments


def _sums(validity: Validity, rows: Rows, scaling: Scaling) -> Floats:
    return validity.dot(np.vstack([rows.weights, scaling.apply(rows.X) * rows.weights]).T)


def _means(sums: Floats, scaling: Scaling) -> Floats:
    return scaling.undo((sums[:, 1:] / np.maximum(sums[:, :1], 1e-300)).T)


def member_of(partition: Partition, coefficients: Floats, problem: Problem) -> Member:
    return Member(1.0, partition, coefficients, *centres_and_moments(partition, problem))


def extremes(partition: Partition, z: Floats, values: Floats) -> Floats:
    """(2, models, outputs): the least and greatest of values (outputs, rows) in the support of
    each unit of a compact partition. They are infinite for a unit without rows."""
    models, rows, _ = entries(partition.validity(z))
    result = np.full((2, partition.n_models, len(values)), np.inf)
    for o, output in enumerate(values):
        np.minimum.at(result[0, :, o], models, output[rows])
        np.minimum.at(result[1, :, o], models, -output[rows])
    result[1] *= -1
    return result


def widened(ranges: Floats, others: Floats) -> Floats:
    """The ranges (2, ...) that hold both."""
    return np.array([np.minimum(ranges[0], others[0]), np.maximum(ranges[1], others[1])])


@dataclass(frozen=True)
class Estimator:
    """`hard_limits` clips each local model to the range of the targets in its support.
    The models in `kept` keep the coefficients given there."""

    least_squares: LeastSquares
    estimation: Estimation
    hard_limits: bool = False
    kept: dict[int, Floats] = field(default_factory=dict)

    def __call__(self, partition: Partition, problem: Problem) -> tuple[Member, float | None]:
        """The member and, after a joint fit, its effective parameters for an output."""
        centres, moments = centres_and_moments(partition, problem)
        total = with_borrowed(moments, partition.tree, self.least_squares)
        coefficients = self.least_squares.solve(total)
        free = np.ones(partition.n_models, dtype=bool)
        for model, given in self.kept.items():
            coefficients[model], free[model] = given, False
        limits, n_effective = self._limits(partition, problem), None
        if self.estimation != "local":
            share = _GLOBAL_ANCHOR if self.estimation == "global" else _HYBRID_ANCHOR
            anchors = self.least_squares.gram(total - moments + share * moments)
            typical = self.least_squares.gram(total) / np.maximum(total[:, :1, :1], 1.0)
            joint = JointFit(partition, problem, anchors, typical, self.least_squares.ridge, limits)
            for first, end in self._groups(partition):
                if free[first:end].any():
                    coefficients, n_effective = joint.improve(coefficients, slice(first, end), free)
        if self.estimation == "hybrid":  # the levels below spent what the last seems to save
            n_effective = 0.5 * ((n_effective or 0.0) + coefficients[:, 0].size)
        return Member(1.0, partition, coefficients, centres, moments, limits), n_effective

    def _groups(self, partition: Partition) -> list[list[int]]:
        """The ranges of local models to fit together, in order: all, or each subtree bottom-up."""
        tree = partition.tree
        if self.estimation == "hybrid" and tree and len(tree.splits):
            return tree.spans[tree.splits[::-1]].tolist()
        return [[0, partition.n_models]]

    def _limits(self, partition: Partition, problem: Problem) -> Floats | None:
        if not self.hard_limits:
            return None
        n_active = partition.n_active
        limits = problem.total(lambda _, d: extremes(partition, d.z, d.y), n_active, widened)
        overall = np.array([limits[0].min(axis=0), limits[1].max(axis=0)])
        return np.where(np.isfinite(limits), limits, overall[:, None])
