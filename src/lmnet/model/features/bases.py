"""The terms that a local model combines linearly. The first term is always the constant 1.

Each basis is given the consequent inputs twice: `raw` (rows, inputs) in the user's units, and
`x` (inputs, rows) standardised.
"""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from lmnet.model.arrays import Floats, Frozen, require
from lmnet.model.features.scaling import Scaling
from lmnet.model.limits import MAX_DEGREE, MAX_INPUTS, MAX_TERMS

# The step of a central difference, in standard deviations: the cube root of float64's precision.
_DIFFERENCE_STEP = 6e-6


class Polynomial(Frozen, frozen=True, tag="polynomial", tag_field="kind"):
    """All products of up to `degree` standardised inputs, in order of degree."""

    n_inputs: int
    degree: int

    def __post_init__(self) -> None:
        require(0 <= self.n_inputs <= MAX_INPUTS, f"a basis takes up to {MAX_INPUTS} inputs")
        require(0 <= self.degree <= MAX_DEGREE, f"degree should be from 0 to {MAX_DEGREE}")
        require(
            self.n_terms <= MAX_TERMS,
            f"degree {self.degree} in {self.n_inputs} inputs makes {self.n_terms:,} terms, and the "
            f"limit is {MAX_TERMS:,}; lower the degree or name fewer consequent inputs",
        )

    @property
    def n_terms(self) -> int:
        return math.comb(self.n_inputs + self.degree, self.degree)

    @cached_property
    def _index(self) -> dict[tuple[int, ...], int]:
        """The position of each term, keyed by its factors in ascending order."""
        terms = itertools.chain.from_iterable(
            itertools.combinations_with_replacement(range(self.n_inputs), degree)
            for degree in range(self.degree + 1)
        )
        return {factors: t for t, factors in enumerate(terms)}

    def recipe(self) -> list[tuple[int, int]]:
        """Each term of degree 2 or more, as an earlier term times an input."""
        higher = itertools.islice(self._index, 1 + self.n_inputs, None)
        return [(self._index[factors[:-1]], factors[-1]) for factors in higher]

    def terms(self, raw: Floats, x: Floats) -> Floats:
        """The values (terms, rows) of the terms."""
        terms = np.empty((self.n_terms, x.shape[1]))
        terms[0] = 1.0
        if self.degree > 0:
            terms[1 : 1 + len(x)] = x
        if self.degree > 1:
            for t, (earlier, j) in enumerate(self.recipe(), 1 + len(x)):
                np.multiply(terms[earlier], x[j], out=terms[t])
        return terms

    def slope(self, raw: Floats, x: Floats, scale: Floats, coefficients: Floats) -> Floats:
        """The derivatives (outputs, inputs, rows) by x, for coefficients (outputs, terms, rows)."""
        if self.degree == 1:
            return coefficients[:, 1:]
        terms = self.terms(raw, x)
        result = np.zeros((len(coefficients), *x.shape))
        for factors, t in self._index.items():
            for position, j in enumerate(factors):
                rest = self._index[factors[:position] + factors[position + 1 :]]
                result[:, j] += coefficients[:, t] * terms[rest]
        return result

    def labels(self, names: Sequence[str]) -> list[str]:
        """The names of the terms after the constant."""
        return [
            "*".join(names[j] + (f"^{n}" if n > 1 else "") for j, n in Counter(factors).items())
            for factors in itertools.islice(self._index, 1, None)
        ]

    def expansion(self, scaling: Scaling) -> Floats:
        """(terms, terms): column t writes term t in the same terms of the unscaled inputs."""
        matrix = np.zeros((self.n_terms, self.n_terms))
        matrix[0, 0] = 1.0
        keys = list(self._index)
        for t, factors in enumerate(keys[1:], 1):
            j, lower = factors[-1], matrix[:, self._index[factors[:-1]]]
            matrix[:, t] = -lower * (scaling.offset[j] / scaling.scale[j])
            for s in np.flatnonzero(lower):
                matrix[self._index[tuple(sorted((*keys[s], j)))], t] += lower[s] / scaling.scale[j]
        return matrix


class BasisFunction:
    """A user's function from (rows, inputs) to (rows, terms). Files hold only its name."""

    def __init__(self, function: Callable[[Floats], Any], name: str | None = None) -> None:
        self.function = function
        self.name = name or str(getattr(function, "__name__", type(function).__name__))

    def __call__(self, raw: Floats) -> Floats:
        values = np.asarray(self.function(raw.copy()), dtype=np.float64)
        if values.ndim not in (1, 2) or len(values) != len(raw):
            raise ValueError(
                f"basis '{self.name}' should return shape ({len(raw)}, terms) for {len(raw)} rows, "
                f"but returned {values.shape}"
            )
        values = values.reshape(len(raw), -1)
        if not np.isfinite(values).all():
            row, term = np.argwhere(~np.isfinite(values))[0]
            raise ValueError(
                f"basis '{self.name}' returned {values[row, term]} as term {term} "
                f"for the inputs {raw[row].tolist()}"
            )
        return values


class UserBasis(Frozen, frozen=True, tag="user", tag_field="kind"):
    """The constant, and the standardised values of a user's function of the raw inputs."""

    function: BasisFunction
    names: tuple[str, ...]
    scaling: Scaling
    # A few input rows and the function's values there, to recognise it when a file is loaded.
    probe: Floats
    answer: Floats

    def __post_init__(self) -> None:
        require(len(self.names) < MAX_TERMS, f"a basis may have up to {MAX_TERMS:,} terms")
        require(len(self.names) == len(self.scaling), "each term should have a name and a scale")
        self._freeze("probe", None, None)
        self._freeze("answer", len(self.probe), len(self.names))

    @classmethod
    def of(cls, given: Callable[[Floats], Any], raw: Floats, weights: Floats) -> "UserBasis":
        """Scale a function's terms on the training rows. A data frame's columns name them."""
        function = BasisFunction(given)
        values = function(raw)
        default = [f"{function.name}_{t}" for t in range(values.shape[1])]
        names = tuple(map(str, getattr(given(raw[:1].copy()), "columns", default)))
        rows = np.unique([*raw.argmin(axis=0)[:4], *raw.argmax(axis=0)[:4], len(raw) // 2])
        basis = cls(function, names, Scaling.of(values, weights), raw[rows], values[rows])
        require(
            basis.is_recognised(),
            f"basis '{function.name}' should compute each row's terms from that row alone, "
            "but it answers differently for a row on its own",
        )
        return basis

    def is_recognised(self) -> bool:
        """Whether the function still gives the values that it gave in training."""
        answer = np.vstack([self.function(row[None]) for row in self.probe])
        return answer.shape == self.answer.shape and bool(
            (np.abs(answer - self.answer) <= 1e-6 * (self.scaling.scale + np.abs(answer))).all()
        )

    @property
    def n_inputs(self) -> int:
        return self.probe.shape[1]

    @property
    def n_terms(self) -> int:
        return 1 + len(self.names)

    def terms(self, raw: Floats, x: Floats) -> Floats:
        values = self.function(raw)
        require(
            values.shape[1] == len(self.names),
            f"basis '{self.function.name}' returned {values.shape[1]} terms, not {len(self.names)}",
        )
        return np.vstack([np.ones(len(raw)), self.scaling.apply(values)])

    def slope(self, raw: Floats, x: Floats, scale: Floats, coefficients: Floats) -> Floats:
        """By central differences, with steps that never cross zero, where logs and roots end."""
        result = np.empty((len(coefficients), *x.shape))
        for j in range(len(x)):
            size = np.abs(raw[:, j])
            step = np.clip(size * 1e-3, scale[j] * 1e-10, scale[j] * _DIFFERENCE_STEP)
            step += size * 1e-12
            above, below = raw.copy(), raw.copy()
            above[:, j] += np.where((raw[:, j] < 0) & (size <= step), 0, step)
            below[:, j] -= np.where((raw[:, j] >= 0) & (size <= step), 0, step)
            change = (self.terms(above, x) - self.terms(below, x)) / (above - below)[:, j]
            result[:, j] = (coefficients * change).sum(axis=1) * scale[j]
        return result

    def labels(self, names: Sequence[str]) -> list[str]:
        return list(self.names)

    def expansion(self, scaling: Scaling) -> Floats:
        return Polynomial(len(self.names), 1).expansion(self.scaling)


Basis = Polynomial | UserBasis
