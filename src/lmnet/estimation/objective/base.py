"""The objective: what a fit minimises. Static and dynamic models differ only in this."""

from typing import NamedTuple, Protocol, Self

from lmnet.estimation.curvature import Curvature
from lmnet.estimation.data import Data
from lmnet.estimation.prior import Prior
from lmnet.estimation.structure.base import Structure
from lmnet.model.arrays import Floats


class Residuals(NamedTuple):
    """What a further split of a tree should explain. The rows are in random order."""

    data: Data  # whitened
    values: Floats  # (outputs, rows)
    weights: Floats  # (outputs, rows)
    precision: Floats  # (outputs, terms): of a new contrast
    normals: Floats  # (directions, axes): of gates that are worth trying beside the usual ones


class Objective(Protocol):
    """Minus the log likelihood of some measurements under a noise model, up to a constant: half
    the sum of the squared errors, in units of the noise. A fit minimises this plus the `prior`.

    The parameters end with those of the `structure`. Before them an objective may have some of
    its own, such as a simulation's initial states.
    """

    @property
    def structure(self) -> Structure: ...

    @property
    def prior(self) -> Prior: ...

    @property
    def usual_cost(self) -> float:
        """About the cost at the parameters last measured. Gains count as shares of it."""

    def __call__(self, parameters: Floats) -> tuple[float, Floats]:
        """The cost and its gradient. The cost is infinite where it cannot be evaluated."""

    def curvature(self, parameters: Floats) -> Curvature:
        """The Gauss-Newton approximation of the cost's Hessian."""

    def with_structure(self, structure: Structure) -> Self: ...

    def measured(self, parameters: Floats, n_effective: float) -> Self:
        """With the errors at these parameters, and with the noise model that fits those errors
        once `n_effective` parameters have been spent on them."""

    def residuals(self, parameters: Floats) -> Residuals: ...
