"""Least squares on the error of the blend, for several local models at once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy.sparse as sparse
from scipy.linalg import lu_factor, lu_solve
from scipy.sparse.linalg import splu

from lmnet.estimation.data import Data, Problem, Rows
from lmnet.model.arrays import Flags, Floats, require
from lmnet.model.blending import Validity, active_outputs, entries, with_values
from lmnet.model.limits import MAX_JOINT_ENTRIES, MAX_JOINT_PARAMETERS
from lmnet.model.member import Partition, clipped, respond

# A sparse system that is smaller or fuller than this is solved faster as a dense one.
_DENSE_PARAMETERS, _DENSE_FILL = 300, 0.05
_TRACE_PROBES = 24
_CLIPPED_STEPS = 4
_NOISE_ROWS = 0.3
_JITTER = 1e-11


@dataclass(frozen=True)
class JointFit:
    """Global least squares, as a change to the local estimates.

    `anchors` (models, terms, terms) penalise a change to each model, and include the `ridge`.
    Overlapping models can cancel on the rows and swing between them, all the more with noise. So
    each is also held by a fraction of an average row of its own, `typical`, times the share of the
    error that joint fitting leaves. On clean data that is nothing.
    """

    partition: Partition
    problem: Problem
    anchors: Floats
    typical: Floats
    ridge: float
    limits: Floats | None

    def improve(self, coefficients: Floats, group: slice, free: Flags) -> tuple[Floats, float]:
        """Fit the free models of a group to the rows where it is valid, as if it stood alone.

        Gives the coefficients of all models, and the effective parameters of this fit.
        """
        result, n_effective = coefficients.copy(), 0.0
        if self.limits is None:
            change, n_effective, _ = self._step(result, group, free[group], slice(None))
            result[group][free[group]] += change
            return result, n_effective
        # A clipped model has no slope, so the problem is linear only piece by piece.
        for o in range(coefficients.shape[1]):
            output, least, change = slice(o, o + 1), np.inf, np.zeros(1)
            trial = result.copy()
            for _ in range(_CLIPPED_STEPS + 1):
                step, n_trial, error = self._step(trial, group, free[group], output)
                if error < least:
                    result, least, change, n_effective = trial, error, step, n_trial
                else:
                    change = change / 4
                trial = result.copy()
                trial[group][free[group], output] += change
        return result, n_effective

    def _step(
        self, coefficients: Floats, group: slice, free: Flags, outputs: slice
    ) -> tuple[Floats, float, float]:
        """The free models' Gauss-Newton step, its effective parameters, and the error so far."""
        current, anchors = coefficients[group, outputs], self.anchors[group][free]
        limits = None if self.limits is None else self.limits[:, group, outputs]
        n_free, n_outputs, n_terms = current[free].shape
        size = n_free * n_terms
        self._check_size(size)
        sums = partial(_normal_equations, self.partition, current, limits, group, free, outputs)
        gram, rhs, error = self.problem.total(sums, self.partition.n_active)
        slopes = (current[free] * (np.arange(n_terms) > 0)).mT.reshape(size, n_outputs)
        gram, rhs = gram + _block_diagonal(anchors), rhs - self.ridge * slopes
        unexplained = 1 - np.vdot(_solver(gram)(rhs), rhs) / (error + 1e-300)
        extra = _NOISE_ROWS * min(max(unexplained, 0.0), 1.0) * self.typical[group][free]
        solve = _solver(gram + _block_diagonal(extra))
        n_effective = size - _anchored(solve, anchors + extra)
        return solve(rhs).reshape(n_free, n_terms, n_outputs).mT, n_effective, error

    def _check_size(self, size: int) -> None:
        is_dense = self.partition.n_active == self.partition.n_models
        # A lattice's factor fills in to about the size of its widest cross-section.
        width = size ** (1 - 1 / self.partition.n_axes) if self.partition.n_axes > 2 else 100
        fits = size <= MAX_JOINT_PARAMETERS or (not is_dense and size * width <= MAX_JOINT_ENTRIES)
        cure = "use estimation='local' or fewer local models"
        require(fits, f"{size:,} parameters are too many to estimate together; {cure}")


def _normal_equations(
    partition: Partition,
    coefficients: Floats,
    limits: Floats | None,
    group: slice,
    free: Flags,
    outputs: slice,
    _: Rows,
    data: Data,
) -> tuple[Validity, Floats, float]:
    """A chunk's share of the normal equations, and of the squared error."""
    validity = partition.validity(data.z)[group]
    mass = validity.sum(axis=0)
    rows = np.flatnonzero(mass > 1e-6)
    if len(rows) == 0:
        size = int(free.sum()) * data.n_terms
        return sparse.csc_array((size, size)), np.zeros((size, coefficients.shape[1])), 0.0
    validity, terms = _by_row(validity[:, rows], 1 / mass[rows]), data.terms[:, rows]
    roots = np.sqrt(data.weights[rows] * mass[rows])
    residual = (data.y[outputs, rows] - respond(coefficients, limits, validity, terms)) * roots
    if limits is not None:
        local = active_outputs(coefficients, validity, terms)
        is_unclipped = (clipped(local, limits, validity) == local)[:, 0]
        validity = with_values(validity, validity.data * is_unclipped)
    design = _design(validity[free], terms * roots)
    return design @ design.T, design @ residual.T, float(np.square(residual).sum())


def _block_diagonal(blocks: Floats) -> sparse.bsr_array:
    return sparse.bsr_array((blocks, np.arange(len(blocks)), np.arange(len(blocks) + 1)))


def _by_row(validity: Validity, factors: Floats) -> Validity:
    if isinstance(validity, np.ndarray):
        return validity * factors
    _, rows, values = entries(validity)
    return with_values(validity, values * factors[rows])


def _design(validity: Validity, terms: Floats) -> Validity:
    """The design matrix (models * terms, rows): each term times each validity."""
    n_terms, n_rows = terms.shape
    if isinstance(validity, np.ndarray):
        return (validity[:, None] * terms).reshape(-1, n_rows)
    models, rows, values = entries(validity)
    indices = (models[:, None] * n_terms + np.arange(n_terms)).ravel()
    columns = (values[:, None] * terms.T[rows]).ravel(), indices, validity.indptr * n_terms
    return sparse.csc_array(columns, shape=(validity.shape[0] * n_terms, n_rows))


def _solver(gram: Validity) -> Callable[[Floats], Floats]:
    """A function that solves `gram @ x = b`, by a sparse or a dense factorisation."""
    gram = gram + sparse.diags_array(_JITTER * gram.diagonal())
    if not isinstance(gram, np.ndarray):
        size = gram.shape[0]
        is_sparse = size > _DENSE_PARAMETERS and gram.nnz < _DENSE_FILL * size**2
        if is_sparse or size > MAX_JOINT_PARAMETERS:
            options = {"SymmetricMode": True}
            return splu(gram.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0.0, options=options).solve
        gram = gram.toarray()
    return partial(lu_solve, lu_factor(gram, check_finite=False), check_finite=False)


def _anchored(solve: Callable[[Floats], Floats], anchors: Floats) -> float:
    """The parameters that the anchors fix, not the data: Hutchinson's estimate of `tr(G⁻¹ A)`."""
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (*anchors.shape[:2], _TRACE_PROBES))
    probes = (np.linalg.cholesky(anchors) @ signs).reshape(-1, _TRACE_PROBES)
    return float(np.vdot(probes, solve(probes))) / _TRACE_PROBES
