"""What a fit needs from a model structure."""

from typing import Protocol, Self

from lmnet.estimation.prior import Prior
from lmnet.model.arrays import Floats
from lmnet.model.network import BareNetwork


class Derivatives(Protocol):
    """Of a network's standardised outputs, at some rows.

    The parameters are those of each output's local models in turn, and then the gates', which the
    outputs share.
    """

    def by_models(self) -> Floats:
        """(one output's parameters, rows). They are the same for every output."""

    def by_gates(self, output: int) -> Floats:
        """(shared parameters, rows)."""

    def pull_back(self, by_outputs: Floats) -> Floats:
        """A cost's gradient by the parameters, from that by the outputs (outputs, rows)."""


class Structure(Protocol):
    """A set of networks, with a prior over its parameters. X is (rows, inputs), in user units."""

    @property
    def prior(self) -> Prior: ...

    def network(self, parameters: Floats) -> BareNetwork: ...

    def derivatives(
        self, parameters: Floats, X: Floats, n_inputs: int
    ) -> tuple[Derivatives, Floats]:
        """By the parameters; and the slopes (outputs, rows, n_inputs) along the first inputs, in
        the user's units."""

    def updated(self, parameters: Floats, determined: Floats) -> Self:
        """With the prior that the evidence favours. `determined` is as in `Posterior`."""
