"""From the user's columns to the premise of the validities and the terms of the local models."""

from functools import cached_property

import numpy as np

from lmnet.model.arrays import Floats, Frozen, Ints, require
from lmnet.model.features.bases import Basis
from lmnet.model.features.scaling import Scaling
from lmnet.model.features.warp import Warp


class Signals(Frozen, frozen=True):
    """The inputs or the outputs of a network. An unknown unit is the empty string."""

    names: tuple[str, ...]
    units: tuple[str, ...]
    scaling: Scaling

    def __post_init__(self) -> None:
        require(
            0 < len(self.names) == len(self.units) == len(self.scaling),
            "each signal should have a name, a unit and a scale",
        )
        require(len(set(self.names)) == len(self.names), "signals should have distinct names")

    def __len__(self) -> int:
        return len(self.names)


class Features(Frozen, frozen=True):
    """Which inputs the validities see (`premise`) and which the local models (`consequent`)."""

    inputs: Signals
    premise: Ints
    consequent: Ints
    basis: Basis
    warp: Warp | None = None

    def __post_init__(self) -> None:
        self._freeze("premise", None, dtype=np.int64)
        self._freeze("consequent", self.basis.n_inputs, dtype=np.int64)
        for columns in (self.premise, self.consequent, *([self.warp.columns] if self.warp else [])):
            require(
                len(set(columns.tolist()) & set(range(len(self.inputs)))) == len(columns),
                "'premise', 'consequent' and 'warp' should each list distinct inputs",
            )

    @cached_property
    def _selections(self) -> tuple[slice | Ints, ...]:
        """Premise and consequent as indices, or as slices where that saves a copy."""
        everything = np.arange(len(self.inputs))
        return tuple(
            slice(None) if np.array_equal(columns, everything) else columns
            for columns in (self.premise, self.consequent)
        )

    def scaling_of(self, columns: Ints) -> Scaling:
        """How some inputs are standardised; for a warped one, how its `asinh` is."""
        offset, scale = self.inputs.scaling.offset.copy(), self.inputs.scaling.scale.copy()
        if self.warp:
            offset[self.warp.columns] = self.warp.scaling.offset
            scale[self.warp.columns] = self.warp.scaling.scale
        return Scaling(offset[columns], scale[columns])

    def standardise(self, X: Floats) -> Floats:
        """X (rows, inputs) as the network sees it: (inputs, rows)."""
        u = self.inputs.scaling.apply(X)
        if self.warp:
            self.warp.apply(u)
        return u

    def restore(self, u: Floats) -> Floats:
        """The X (rows, inputs) that `standardise` turns into u."""
        u = u.copy()
        if warp := self.warp:
            unwarped = np.sinh(warp.scaling.undo(u[warp.columns]))
            u[warp.columns] = (warp.origin + warp.width * unwarped).T
        return self.inputs.scaling.undo(u)

    def evaluate(self, X: Floats) -> tuple[Floats, Floats]:
        """The premise (axes, rows) and the terms (terms, rows) of X (rows, inputs)."""
        premise, consequent = self._selections
        u = self.standardise(X)
        return u[premise], self.basis.terms(X[:, consequent], u[consequent])

    def slope(self, X: Floats, by_premise: Floats, coefficients: Floats) -> Floats:
        """The chain rule: derivatives (outputs, inputs, rows) by the user's inputs.

        They come from the derivatives by the premise (outputs, axes, rows), and from the
        coefficients of the terms at each row (outputs, terms, rows).
        """
        scaling, consequent = self.inputs.scaling, self.consequent
        x = self.standardise(X)[consequent]
        result = np.zeros((len(coefficients), len(self.inputs), len(X)))
        result[:, self.premise] = by_premise
        result[:, consequent] += self.basis.slope(
            X[:, consequent], x, scaling.scale[consequent], coefficients
        )
        if self.warp:
            result[:, self.warp.columns] *= self.warp.slope(scaling.apply(X))
        return result / scaling.scale[:, None]
