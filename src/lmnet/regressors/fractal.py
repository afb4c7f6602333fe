"""Murray-Smith's fractal net."""

import dataclasses
from collections import Counter
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

from lmnet.arguments.options import tolerances
from lmnet.estimation.data import Data, Problem, Rows
from lmnet.estimation.linear.local_models import Estimation, Estimator, extremes, widened
from lmnet.growth import fractal
from lmnet.growth.fractal import AboveTolerance, AxisRule, FractalRules, GrowingFractal, Selection
from lmnet.growth.loop import grow
from lmnet.model.arrays import Floats, require
from lmnet.model.blending import mix
from lmnet.model.member import Member
from lmnet.regressors.base import NetworkRegressor
from lmnet.runtime.progress import Progress
from lmnet.selection.search import Patience, Sizes
from lmnet.selection.sizes import Criterion, History, choose_size
from lmnet.selection.splitter import by_groups
from lmnet.trust.band_calibration import Fit

_USUAL_TOLERANCE = 0.02  # of each target's range
_GROWTH_ROWS = 20_000
_LEAST_TEST_ROWS = 10  # with fewer, all rows train and AICc judges
# A wavy stretch gains nothing until it has been split several times, so growth must be patient.
_AICC = Criterion(Patience(n_models=20, share=1.0, margin=0.01))


@dataclass(repr=False, eq=False)
class FractalRegressor(NetworkRegressor):
    """Compact cos² units. One whose error exceeds the tolerance grows children inside its field.

    Parameters
    ----------
    tolerance : float, or one for each output in a list or a dict, optional
        The largest error wanted, in the target's units. By default 2% of its range.
    min_size : float
        The narrowest support of a unit, as a share of the input's range.
    n_children : int
        Along each axis that is split: the paper's p.
    select : "worst", "siblings", "all" or "random"
        Of the units above the tolerance, split the worst, the worst under each parent, all, or
        each with a chance in proportion to its error.
    axis : "gain", "weights" or "all"
        Split along the input that gains most, along one drawn in proportion to the local model's
        weights, or along all at once.
    hard_limits : bool
        Clip each local model to the range of the training targets in its unit.
    estimation : "global", "local" or "hybrid"
    n_models, max_models, degree, basis, premise, consequent, ridge, random_state, n_jobs, verbose
        As in `HilomotRegressor`. An exact `n_models` overrides the tolerance.

    Attributes
    ----------
    lacks_data_ : array of int
        The units, numbered as in `rules()`, that have too few rows. The rule table's `status`
        column says of every unit why it was not split.
    """

    title = "Fractal net"

    tolerance: ArrayLike | Mapping[str, float] | None = None
    _: KW_ONLY
    min_size: float = 0.001
    n_children: int = 2
    select: Selection = "worst"
    axis: AxisRule = "gain"
    hard_limits: bool = False
    n_models: int | None = None
    max_models: int = 200
    estimation: Estimation = "global"
    ridge: float = 0.0

    def predict_band(self, X: ArrayLike) -> tuple[Floats, Floats]:
        """The paper's band, as lower and upper ends: each unit's worst negative and positive
        error on the rows in its support, blended by validity and added to the prediction."""
        values, network = self.view().read_points(X), self.network_
        worst = network.members[0].worst
        require(worst is not None, "this model holds no worst errors")
        shares = network.shares(network.features.evaluate(values)[0])
        errors = mix(np.moveaxis(np.asarray(worst), 0, 1), shares)
        lower, upper = network.predict(values) + errors.mT * network.outputs.scaling.scale
        return self.view().shaped(lower), self.view().shaped(upper)

    @property
    def lacks_data_(self) -> Any:
        self._require_fitted()
        return np.flatnonzero(np.array(self.record_.statuses) == fractal.LACKS_DATA)

    def _fit(self, problem: Problem, progress: Progress) -> tuple[Fit, History]:
        """Train on most rows, test on the rest, then train on all."""
        estimator = Estimator(self._least_squares(problem), self.estimation, bool(self.hard_limits))
        problem = dataclasses.replace(problem, far_rows=None, size_limit=None)  # tolerance decides
        sample = problem.for_search(_GROWTH_ROWS)
        training = _with_test_rows(sample)
        parts = zip(*filter(None, (sample.rows, problem.validation)), strict=True)
        judged = problem.standardised(Rows(*map(np.concatenate, parts)))
        tolerance, extent = self._tolerances(problem), problem.premise_extent()
        rules = FractalRules(tolerance, self.min_size, self.n_children, self.select, self.axis)
        net = GrowingFractal(training, judged, extent, rules, estimator, self._rng())
        sizes = self._sizes(problem, self.n_models, self.max_models)
        min_rows = problem.features.basis.n_terms + 1
        choose = AboveTolerance(net, sizes.limit, bool(sizes.exact), 1 if sizes.exact else min_rows)
        history, _ = choose_size(grow(net, choose), training, sizes, _AICC, progress)

        is_met = max(net.losses().values()) <= 1
        best: Any = history.partitions[history.chosen]
        net.partition, net.training = net.partition if is_met else best, sample
        if is_met and not sizes.exact:  # the test rows may shift the fit just past the tolerance
            to_limit = Sizes(sizes.limit, sizes.limit)
            more, _ = choose_size(grow(net, choose), sample, to_limit, _AICC, progress)
            history.table += more.table[1:]
        else:
            net.step()
        member, n_effective = estimator(net.partition, problem)
        if self.estimation != "local" and (levelled := net.levelled(min_rows)) is not None:
            member = replace(member, coefficients=levelled)
        history.chosen, history.statuses = net.partition.n_models, net.statuses(min_rows)
        history.stopped = _reason(history, sizes)
        return self._fitted(problem, _with_worst_errors(member, problem), n_effective), history

    def _tolerances(self, problem: Problem) -> Floats:
        Y, scale = problem.rows.Y, problem.outputs.scaling.scale
        if self.tolerance is None:
            return np.maximum(_USUAL_TOLERANCE * np.ptp(Y, axis=0) / scale, 1e-9)
        return np.maximum(tolerances(self.tolerance, problem.outputs.names) / scale, 1e-9)


def _with_test_rows(problem: Problem) -> Problem:
    """With its last fold as validation rows, unless it has some already or that fold is tiny.
    The tolerance is to hold between close rows too, so those are not grouped."""
    count = by_groups(np.arange(len(problem.rows.X))).held_out(0).sum()
    if problem.validation or count < _LEAST_TEST_ROWS:
        return problem
    rows, tests = problem.rows.take(slice(-count)), problem.rows.take(slice(-count, None))
    return dataclasses.replace(problem, rows=rows, validation=tests)


def _with_worst_errors(member: Member, problem: Problem) -> Member:
    """A unit without rows gets the worst errors of the whole network."""
    worst: Floats = np.zeros((2, *member.coefficients.shape[:2]))

    def errors(_: Rows, data: Data) -> Floats:
        residual = data.y - member.respond(member.partition.validity(data.z), data.terms)
        return extremes(member.partition, data.z, residual)

    parts = [problem]
    if problem.validation:
        parts.append(dataclasses.replace(problem, rows=problem.validation, remote=None))
    for part in parts:
        worst = widened(worst, part.total(errors, member.partition.n_active, widened))
    worst[:, member.mass == 0] = np.array([worst[0].min(axis=0), worst[1].max(axis=0)])[:, None]
    return replace(member, worst=worst)


def _reason(history: History, sizes: Sizes) -> str:
    counts = Counter(history.statuses)
    if sizes.exact and history.chosen == sizes.exact:
        return history.stopped
    if counts.keys() == {fractal.WITHIN}:
        return "every unit is within the tolerance"
    tally = ", ".join(f"{status}: {count}" for status, count in counts.most_common())
    if fractal.OPEN not in counts:
        return f"no unit needs and allows another split ({tally})"
    if history.stopped == History.stopped:  # growth ran out of splits, and went back to its best
        return f"further splits did not help within max_models={sizes.most} ({tally})"
    return f"{history.stopped} ({tally})"
