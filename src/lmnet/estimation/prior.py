"""Gaussian priors on contrasts and gates, whose strengths are learned from the evidence.

A parameter's precision is the product of one factor for its input and one for its split. So an
irrelevant input fades out everywhere, and a split that is not needed fades out as a whole.
"""

from dataclasses import dataclass, replace

import numpy as np

from lmnet.estimation.contrasts import Contrasts
from lmnet.model.arrays import Floats

# MacKay's rule assumes a Gaussian posterior. Gates that have been optimised fit noise better than
# that predicts, so each well-determined parameter counts for a little more than one.
_CAUTION = 1.3
# The weights, in parameters, that hold an input's or a split's strength to the common one.
_INPUT_POOLING = 0.5
_ROOT_POOLING = 4.0
_SPLIT_POOLING = 0.7
_MAX_CHANGE = 10.0  # of one update
_RANGE = 1e-10, 1e12


@dataclass(frozen=True)
class Strengths:
    """Precisions `splits[..., k] * columns[..., j]`. Column 0 is the constant's."""

    columns: Floats
    splits: Floats

    @property
    def precision(self) -> Floats:
        return self.splits[..., None] * self.columns[..., None, :]

    def extended(self, count: int) -> "Strengths":
        new = np.ones((*self.splits.shape[:-1], count))
        return replace(self, splits=np.concatenate([self.splits, new], axis=-1))

    def by_column(
        self, values: Floats, determined: Floats, pooling: float, constant: bool
    ) -> "Strengths":
        """MacKay's update, `precision = determined parameters / their sum of squares`."""
        count = determined.sum(axis=-2) + pooling
        squares = (self.splits[..., None] * np.square(values)).sum(axis=-2)
        columns = self.columns.copy()
        if constant:
            columns[..., 0] = count[..., 0] / (squares[..., 0] + pooling / columns[..., 0])
        if columns.shape[-1] > 1:
            count, squares = count[..., 1:], squares[..., 1:]
            common = _typical(count / (squares + pooling / _typical(columns[..., 1:])))
            columns[..., 1:] = count / (squares + pooling / common)
        columns = np.clip(columns, self.columns / _MAX_CHANGE, self.columns * _MAX_CHANGE)
        return replace(self, columns=np.clip(columns, *_RANGE))

    def by_split(self, values: Floats, determined: Floats) -> "Strengths":
        squares = (self.columns[..., None, :] * np.square(values)).sum(axis=-1)
        splits = (determined.sum(axis=-1) + _SPLIT_POOLING) / (squares + _SPLIT_POOLING)
        return replace(self, splits=splits)


def _typical(precisions: Floats) -> Floats:
    return np.exp(np.log(precisions).mean(axis=-1, keepdims=True))


@dataclass(frozen=True)
class Prior:
    root: Strengths
    contrasts: Strengths
    gates: Strengths

    @classmethod
    def initial(cls, n_outputs: int, n_terms: int, n_axes: int) -> "Prior":
        """For standardised data: slopes near 1, contrasts near 1/2, gate arguments near 1."""
        root = np.ones((n_outputs, n_terms))
        root[:, 0] = 0.01
        return cls(
            Strengths(root, np.ones((n_outputs, 1))),
            Strengths(np.full((n_outputs, n_terms), 4.0), np.ones((n_outputs, 0))),
            Strengths(np.append(1.0, np.full(n_axes, n_axes + 1.0)), np.ones(0)),
        )

    @property
    def precision(self) -> Floats:
        models = np.concatenate([self.root.precision, self.contrasts.precision], axis=1)
        return Contrasts.pack(models, self.gates.precision)

    def extended(self, count: int) -> "Prior":
        return Prior(self.root, self.contrasts.extended(count), self.gates.extended(count))

    def updated(self, layout: Contrasts, parameters: Floats, determined: Floats) -> "Prior":
        """`determined` is how far the data, not the prior, fix each parameter: from 0 to 1."""
        models, gates = layout.unpack(parameters)
        in_models, in_gates = layout.unpack(determined)
        root = self.root.by_column(models[:, :1], in_models[:, :1], _ROOT_POOLING, constant=False)
        if len(gates) == 0:
            return replace(self, root=root)
        contrasts = models[:, 1:], _CAUTION * in_models[:, 1:]
        planes = gates, _CAUTION * in_gates
        return Prior(
            root,
            self.contrasts.by_column(*contrasts, _INPUT_POOLING, constant=True).by_split(
                *contrasts
            ),
            self.gates.by_column(*planes, _INPUT_POOLING, constant=False).by_split(*planes),
        )
