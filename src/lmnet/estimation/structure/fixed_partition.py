"""The structure in which only the local models of a fitted network move."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from msgspec import structs

from lmnet.estimation.prior import Prior
from lmnet.model.arrays import Floats
from lmnet.model.blending import Validity, dense
from lmnet.model.network import BareNetwork


class _Derivatives(NamedTuple):
    whiteners: Floats  # (models, terms, terms)
    validity: Validity  # (models, rows)
    terms: Floats  # (terms, rows)

    def by_models(self) -> Floats:
        by_terms = dense(self.validity)[:, None] * (self.whiteners @ self.terms)
        return by_terms.reshape(-1, self.terms.shape[1])

    def by_gates(self, output: int) -> Floats:
        return self.terms[:0]

    def pull_back(self, by_outputs: Floats) -> Floats:
        sums = np.array([self.validity @ (self.terms * by_output).T for by_output in by_outputs])
        return (self.whiteners @ sums[..., None]).ravel()


@dataclass(frozen=True)
class FixedPartition:
    """The parameters (outputs, models, terms) are changes to the local models of `start`, which
    may be of any kind. They all have the same prior `precision`.

    A unit change moves a local model's output by about one standard deviation on its rows.
    """

    start: BareNetwork
    precision: float

    @cached_property
    def _whiteners(self) -> Floats:
        """(models, terms, terms). Each local model also counts one average row."""
        n_terms = self.start.features.basis.n_terms
        grams = np.concatenate([m.moments[:, :n_terms, :n_terms] for m in self.start.members])
        average = grams.sum(axis=0) / grams[:, 0, 0].sum()
        covariances = (grams + average) / (grams[:, :1, :1] + 1) + 1e-8 * np.eye(n_terms)
        return np.linalg.inv(np.linalg.cholesky(covariances))

    @cached_property
    def prior(self) -> Prior:
        size = len(self.start.outputs) * self._whiteners[:, 0].size
        return Prior.about_zero(np.full(size, self.precision))

    def network(self, parameters: Floats) -> BareNetwork:
        whitened = parameters.reshape(len(self.start.outputs), *self._whiteners.shape[:2])
        ends = np.cumsum([member.partition.n_models for member in self.start.members])
        changes = np.split(whitened.transpose(1, 0, 2) @ self._whiteners, ends[:-1])
        members = (
            structs.replace(member, coefficients=member.coefficients + change)
            for member, change in zip(self.start.members, changes, strict=True)
        )
        return structs.replace(self.start, members=tuple(members))

    def derivatives(
        self, parameters: Floats, X: Floats, n_inputs: int
    ) -> tuple[_Derivatives, Floats]:
        z, terms = self.start.features.evaluate(X)
        slopes = self.network(parameters).gradient(X)[..., :n_inputs].transpose(1, 0, 2)
        return _Derivatives(self._whiteners, self.start.shares(z), terms), slopes

    def updated(self, parameters: Floats, determined: Floats) -> Self:
        """MacKay's update, by at most a factor of ten."""
        wanted = (determined.sum() + 1) / (parameters @ parameters + 1 / self.precision)
        return replace(self, precision=min(max(wanted, self.precision / 10), self.precision * 10))
