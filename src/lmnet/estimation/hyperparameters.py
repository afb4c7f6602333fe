"""The precisions of a tree's prior, learned from the evidence (MacKay, 1992).

A parameter's precision is the product of one factor for its input and one for its split. So an
irrelevant input fades out everywhere, and a split that is not needed fades out as a whole.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lmnet.estimation.structure.contrasts import Contrasts
from lmnet.model.arrays import Floats

# MacKay's rule assumes a Gaussian posterior. Gates that have been optimised fit noise better than
# that predicts, so each well-determined parameter counts for a little more than one.
_CAUTION = 1.3
# The hyperprior: each factor is held to the common one as if by this many parameters.
_POOLING = 0.6
_ROOT_POOLING = 4.0  # the root has only one parameter for each input
_MAX_CHANGE = 10.0  # of one update
_RANGE = 1e-10, 1e12


@dataclass(frozen=True)
class Precisions:
    """Of a table of parameters: `splits[..., k] * columns[..., j]`. Column 0 is the constant's."""

    columns: Floats
    splits: Floats

    @property
    def table(self) -> Floats:
        """(..., splits, columns)."""
        return self.splits[..., None] * self.columns[..., None, :]

    def extended(self, n_splits: int) -> Self:
        new = np.ones((*self.splits.shape[:-1], n_splits))
        return replace(self, splits=np.concatenate([self.splits, new], axis=-1))

    def with_columns_updated(
        self, values: Floats, determined: Floats, pooling: float, learns_constant: bool
    ) -> Self:
        """MacKay's update, `precision = well-determined parameters / their sum of squares`."""
        count = determined.sum(axis=-2) + pooling
        squares = (self.splits[..., None] * np.square(values)).sum(axis=-2)
        columns = self.columns.copy()
        if learns_constant:
            columns[..., 0] = count[..., 0] / (squares[..., 0] + pooling / columns[..., 0])
        if columns.shape[-1] > 1:
            count, squares = count[..., 1:], squares[..., 1:]
            alone = count / (squares + pooling / _geometric_mean(columns[..., 1:]))
            columns[..., 1:] = count / (squares + pooling / _geometric_mean(alone))
        columns = np.clip(columns, self.columns / _MAX_CHANGE, self.columns * _MAX_CHANGE)
        return replace(self, columns=np.clip(columns, *_RANGE))

    def updated(self, values: Floats, determined: Floats, learns_constant: bool) -> Self:
        """The columns' factors, and then the splits'."""
        new = self.with_columns_updated(values, determined, _POOLING, learns_constant)
        squares = (new.columns[..., None, :] * np.square(values)).sum(axis=-1)
        return replace(new, splits=(determined.sum(axis=-1) + _POOLING) / (squares + _POOLING))


def _geometric_mean(precisions: Floats) -> Floats:
    return np.exp(np.log(precisions).mean(axis=-1, keepdims=True))


@dataclass(frozen=True)
class Hyperparameters:
    """The precisions of the three kinds of parameter in `Contrasts`."""

    root: Precisions
    contrasts: Precisions
    gates: Precisions

    @classmethod
    def initial(
        cls, n_outputs: int, n_terms: int, n_axes: int, contrast: Floats | float = 0.5
    ) -> Self:
        """For standardised data: slopes and gate arguments near 1, and each output's contrasts
        near `contrast`."""
        ones = np.ones((n_outputs, n_terms))
        return cls(
            Precisions(np.where(np.arange(n_terms) == 0, 0.01, ones), np.ones((n_outputs, 1))),
            Precisions((ones.T / np.square(contrast)).T, np.ones((n_outputs, 0))),
            Precisions(np.append(1.0, np.full(n_axes, n_axes + 1.0)), np.ones(0)),
        )

    @property
    def precision(self) -> Floats:
        """(parameters,)."""
        models = np.concatenate([self.root.table, self.contrasts.table], axis=1)
        return Contrasts.pack(models, self.gates.table)

    def extended(self, n_splits: int) -> Self:
        contrasts, gates = self.contrasts.extended(n_splits), self.gates.extended(n_splits)
        return replace(self, contrasts=contrasts, gates=gates)

    def updated(self, layout: Contrasts, deviations: Floats, determined: Floats) -> Self:
        """Those that the evidence favours, given the parameters' deviations from the prior's mean
        and how far the data determine each."""
        models, gates = layout.unpack(deviations)
        in_models, in_gates = layout.unpack(determined)
        root = self.root.with_columns_updated(models[:, :1], in_models[:, :1], _ROOT_POOLING, False)
        if len(gates) == 0:
            return replace(self, root=root)
        contrasts = self.contrasts.updated(models[:, 1:], _CAUTION * in_models[:, 1:], True)
        return type(self)(root, contrasts, self.gates.updated(gates, _CAUTION * in_gates, False))
