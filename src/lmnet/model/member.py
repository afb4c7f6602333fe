"""One partition with its local models."""

import numpy as np

from lmnet.model import blending
from lmnet.model.arrays import Floats, Frozen, require
from lmnet.model.blending import Validity, active_outputs, entries, mix, with_values
from lmnet.model.partitions.gates import GateTree
from lmnet.model.partitions.gaussians import Gaussians
from lmnet.model.partitions.lattice import Lattice

Partition = GateTree | Gaussians | Lattice


class Member(Frozen, frozen=True, omit_defaults=True):
    """One network of a committee. Everything is standardised, except the centres."""

    weight: float
    partition: Partition
    coefficients: Floats  # (models, outputs, terms)
    centres: Floats  # (models, inputs): validity-weighted means of the training inputs
    # (models, terms + outputs, terms + outputs): validity-weighted sums of products
    moments: Floats
    # (2, models, outputs): each local model's output is held between these
    limits: Floats | None = None
    # (2, models, outputs): the worst negative and positive error in each one's support
    worst: Floats | None = None

    def __post_init__(self) -> None:
        self._freeze("coefficients", self.partition.n_models, None, None)
        n_models, n_outputs, n_terms = self.coefficients.shape
        self._freeze("centres", n_models, None)
        self._freeze("moments", n_models, n_terms + n_outputs, n_terms + n_outputs)
        for name in ("limits", "worst"):
            if getattr(self, name) is not None:
                self._freeze(name, 2, n_models, n_outputs)
        require(
            self.limits is None
            or (isinstance(self.partition, GateTree) and self.partition.gate.is_compact),
            "only a tree of ramps or other compact gates takes 'limits'",
        )

    @property
    def mass(self) -> Floats:
        """The training rows that each local model holds: the sum of its validity."""
        return self.moments[:, 0, 0]

    def respond(self, validity: Validity, terms: Floats) -> Floats:
        """The outputs (outputs, rows), before the member's weight."""
        return respond(self.coefficients, self.limits, validity, terms)

    def slopes(self, z: Floats, terms: Floats) -> tuple[Floats, Floats]:
        """The outputs' derivatives by the premise (outputs, axes, rows) and by the terms."""
        partition, validity = self.partition, self.partition.validity(z)
        if isinstance(validity, np.ndarray):
            by_output = self.coefficients.transpose(1, 0, 2)
            by_premise = [partition.blend_slope(z, rows @ terms) for rows in by_output]
            return np.array(by_premise), mix(self.coefficients, validity)
        free = active_outputs(self.coefficients, validity, terms)
        held = clipped(free, self.limits, validity)
        by_premise = [partition.blend_slope(z, with_values(validity, local)) for local in held.T]
        by_terms = [
            mix(self.coefficients[:, o], with_values(validity, validity.data * moving))
            for o, moving in enumerate((held == free).T)
        ]
        return np.array(by_premise), np.array(by_terms)


def clipped(outputs: Floats, limits: Floats | None, validity: Validity) -> Floats:
    """The active local models' outputs (entries, outputs), within their limits if there are any."""
    return outputs if limits is None else np.clip(outputs, *limits[:, entries(validity)[0]])


def respond(
    coefficients: Floats, limits: Floats | None, validity: Validity, terms: Floats
) -> Floats:
    """The blended outputs (outputs, rows), for arrays as in `Member`."""
    if limits is None:
        return blending.blend(coefficients, validity, terms)
    outputs = clipped(active_outputs(coefficients, validity, terms), limits, validity)
    return blending.sum_by_row(validity, outputs * entries(validity)[2][:, None])
