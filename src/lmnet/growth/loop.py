"""The growth loop of the methods that split one leaf at a time, and leave the other gates alone."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar

from lmnet.model.arrays import Floats
from lmnet.selection.scores import Step

# The worst leaf does not always gain most from a split, so this many are tried.
_LEAVES_TRIED = 3
# Gains closer than this are ties, which go to the first candidate whatever the rounding.
TIE = 1e-9


Cut = TypeVar("Cut")


@dataclass(frozen=True)
class Proposal(Generic[Cut]):
    """A way to split a leaf, and by how much it lowers the sum of squared errors."""

    node: int
    gain: float
    cut: Cut


class Growing(Protocol[Cut]):
    """A network that can be split. Leaves are known by their node in the tree."""

    def losses(self) -> dict[int, float]:
        """`sum Phi e²` of each leaf that may be split."""

    def propose(self, node: int, min_rows: float) -> Proposal[Cut] | None:
        """The best split of a leaf, or None if no split leaves each child `min_rows`."""

    def split(self, proposals: list[Proposal[Cut]]) -> None: ...

    def step(self) -> Step: ...


def grow(network: Growing[Cut], choose: Callable[[], list[Proposal[Cut]]]) -> Iterator[Step]:
    """The network as it is, and again after each round of splits, while any are chosen."""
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


@dataclass
class BestOfWorst(Generic[Cut]):
    """Chooses the one split that gains most among the worst few leaves.

    A leaf's rows barely change when others split, so each leaf is searched only once.
    """

    network: Growing[Cut]
    min_rows: float
    searched: dict[int, Proposal[Cut] | None] = field(default_factory=dict)

    def __call__(self) -> list[Proposal[Cut]]:
        losses, tried = self.network.losses(), 0
        best: Proposal[Cut] | None = None
        for node in worst_first(losses):
            if tried == _LEAVES_TRIED or (best and best.gain >= losses[node]):
                break
            if node not in self.searched:
                self.searched[node] = self.network.propose(node, self.min_rows)
            if proposal := self.searched[node]:
                tried += 1
                if best is None or proposal.gain > best.gain + TIE * abs(best.gain):
                    best = proposal
        return [best] if best else []


def search_rows(n_terms: int) -> int:
    """How many of a leaf's rows are enough to judge a split. The rest only refine estimates."""
    return max(1500, 60 * n_terms)
