"""The search: candidates grow a round at a time, until larger models stop paying."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, NamedTuple, Protocol, TypeVar


class Trial(Protocol):
    """A candidate at one size."""

    @property
    def n_models(self) -> int: ...

    @property
    def score(self) -> float:
        """An estimate of its error on new data. Lower is better."""


AnyTrial = TypeVar("AnyTrial", bound=Trial)


class Sizes(NamedTuple):
    """The numbers of local models that the user allows."""

    exact: int | None
    most: int

    @property
    def limit(self) -> int:
        return self.exact or self.most


class Patience(NamedTuple):
    """Growth goes on past the best size by `n_models` or by a `share` of it, whichever is more."""

    n_models: int
    share: float
    margin: float = 0.0  # by which a larger model's score must be better

    def has_run_out(self, best: int, size: int) -> bool:
        return size >= best + max(self.n_models, self.share * best)


@dataclass(eq=False)
class Candidate(Generic[AnyTrial]):
    """One kind of model, with the best and the latest of its sizes."""

    best: AnyTrial
    last: AnyTrial


def search(
    firsts: Iterable[AnyTrial],
    grow: Callable[[list[Candidate[AnyTrial]]], Iterable[AnyTrial | None]],
    sizes: Sizes,
    patience: Patience,
    halted: Callable[[], object],
    survivors: Callable[[list[Candidate[AnyTrial]]], list[Candidate[AnyTrial]]] = list,
) -> list[Candidate[AnyTrial]]:
    """The candidates, each grown from its first trial for as long as that was promising.

    `grow` gives the next trial of each of some candidates, or None for one that cannot grow.
    Before each round, `survivors` may drop candidates that have fallen behind the others.
    """

    def is_open(candidate: Candidate[AnyTrial]) -> bool:
        size = candidate.last.n_models
        return size < sizes.limit and not patience.has_run_out(candidate.best.n_models, size)

    alive = candidates = [Candidate(first, first) for first in firsts]
    while not halted() and (growing := survivors(list(filter(is_open, alive)))):
        alive = []
        for candidate, trial in zip(growing, grow(growing), strict=True):
            if trial is not None:
                candidate.last = trial
                if sizes.exact or trial.score < candidate.best.score - patience.margin:
                    candidate.best = trial
                alive.append(candidate)
    return candidates
