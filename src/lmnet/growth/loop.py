"""The growth loop that every constructive method shares."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar

import numpy as np

from lmnet.model.arrays import Floats
from lmnet.model.member import Partition

# The worst leaf does not always gain most from a split, so this many are tried.
_LEAVES_TRIED = 3
# Gains closer than this are ties, which go to the first candidate whatever the rounding.
TIE = 1e-9

# A mean squared error below this share of the variance is rounding, and nothing is left to gain.
EXACT = 1e-18

Cut = TypeVar("Cut")


@dataclass(frozen=True)
class Step:
    """A network on its way, in standardised units."""

    partition: Partition
    coefficients: Floats  # (models, outputs, terms)
    mse: Floats  # (outputs,), on the training rows
    n_effective: float  # effective parameters, for each output
    score: float  # the grower's own estimate of its error on new rows; lower is better
    limits: Floats | None = field(default=None, kw_only=True)  # as in `Member`

    @classmethod
    def by_aicc(
        cls,
        partition: Partition,
        coefficients: Floats,
        residual: Floats,
        weights: Floats,
        n_effective: float,
    ) -> "Step":
        """Scored by Akaike's criterion, corrected for small samples and summed over the outputs."""
        n, k = weights.sum(), n_effective + 1  # the noise variance counts too
        mse = np.square(residual) @ weights / n
        penalty = 2 * k * n / (n - k - 1) if n > k + 1 else np.inf
        return Step(
            partition,
            coefficients,
            mse,
            n_effective,
            (n * np.log(np.maximum(mse, EXACT)) + penalty).sum(),
        )


AnyStep = TypeVar("AnyStep", bound=Step)
Stage = TypeVar("Stage", covariant=True)  # what a growing network reports after each round


@dataclass(frozen=True)
class Proposal(Generic[Cut]):
    """A way to split a leaf, and by how much it lowers the sum of squared errors."""

    node: int
    gain: float
    cut: Cut


class Growing(Protocol[Cut, Stage]):
    """A network that can be split. Leaves are known by their node in the tree."""

    def losses(self) -> dict[int, float]:
        """`sum Phi e²` of each leaf that may be split."""

    def propose(self, node: int, min_rows: float) -> Proposal[Cut] | None:
        """The best split of a leaf, or None if no split leaves each child `min_rows`."""

    def split(self, proposals: list[Proposal[Cut]]) -> None: ...

    def step(self) -> Stage: ...


def grow(
    network: Growing[Cut, Stage], choose: Callable[[], list[Proposal[Cut]]], resumes: bool = False
) -> Iterator[Stage]:
    """Yield the network as it is, unless it `resumes` from a step, and again after each round of
    splits, while any are chosen."""
    if not resumes:
        yield network.step()
    while proposals := choose():
        network.split(proposals)
        yield network.step()


def worst_first(losses: dict[int, float]) -> list[int]:
    """The leaves by falling loss."""
    unit = TIE * max(losses.values(), default=0.0) + 1e-300
    return sorted(losses, key=lambda node: (-round(losses[node] / unit), node))


def first_least(errors: Floats) -> int:
    """The index of the least error."""
    return int((errors <= errors.min() * (1 + TIE)).argmax())


class BestOfWorst(Generic[Cut]):
    """Chooses the one split that gains most among the worst few leaves.

    A leaf's rows barely change when others split, so each leaf is searched only once.
    """

    def __init__(self, network: Growing[Cut, object], min_rows: float) -> None:
        self._network, self._min_rows = network, min_rows
        self._searched: dict[int, Proposal[Cut] | None] = {}

    def __call__(self) -> list[Proposal[Cut]]:
        network, tried = self._network, 0
        best: Proposal[Cut] | None = None
        losses = network.losses()
        for node in worst_first(losses):
            if tried == _LEAVES_TRIED or (best and best.gain >= losses[node]):
                break
            if node not in self._searched:
                self._searched[node] = network.propose(node, self._min_rows)
            if proposal := self._searched[node]:
                tried += 1
                if best is None or proposal.gain > best.gain + TIE * abs(best.gain):
                    best = proposal
        return [best] if best else []


@dataclass(frozen=True)
class BestShare(Generic[Cut]):
    """Chooses the `share` of leaves whose splits gain most, up to `limit` local models."""

    network: Growing[Cut, object]
    share: float
    limit: int
    min_rows: float

    def __call__(self) -> list[Proposal[Cut]]:
        leaves = list(self.network.losses())
        room, count = self.limit - len(leaves), max(1, round(self.share * len(leaves)))
        proposals = [
            found for node in leaves if (found := self.network.propose(node, self.min_rows))
        ]
        proposals.sort(key=lambda proposal: -proposal.gain)
        return proposals[: room if room < 1.5 * count else count]  # no small round at the end


def search_rows(n_terms: int) -> int:
    """How many of a leaf's rows are enough to judge a split. The rest only refine estimates."""
    return max(1500, 60 * n_terms)
