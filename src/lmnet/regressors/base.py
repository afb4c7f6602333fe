"""Fitting, as far as it is the same for every regressor."""

import dataclasses
import statistics
import warnings
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin, clone

from lmnet.arguments import tables
from lmnet.arguments.measurements import Measurements, paired
from lmnet.arguments.options import OPTIONS, Allowed, CommonOptions, check_options, seed_of
from lmnet.arguments.partitioned import draw_sample, is_collection
from lmnet.estimation.data import Problem, Rows
from lmnet.estimation.linear.least_squares import LeastSquares
from lmnet.estimation.linear.online import blank_correction
from lmnet.model.arrays import require
from lmnet.model.features.bases import Basis, Polynomial, UserBasis
from lmnet.model.features.features import Features, Signals
from lmnet.model.limits import MAX_MOMENT_CELLS
from lmnet.model.member import Member
from lmnet.model.network import BareNetwork
from lmnet.regressors.fitted import FittedNetwork
from lmnet.regressors.online import update
from lmnet.runtime.progress import Progress
from lmnet.runtime.threads import serial_blas, threads
from lmnet.selection.inputs import informative
from lmnet.selection.scores import HeldOut
from lmnet.selection.search import Sizes
from lmnet.selection.sizes import History
from lmnet.selection.splitter import Folds, affordable_folds, without_fold
from lmnet.trust.assessment import assess, folds_of
from lmnet.trust.band_calibration import Fit, calibrate
from lmnet.trust.record import (
    Assessment,
    FitRecord,
    history_columns,
    listed,
    ranges_of,
    sketch_of,
)
from lmnet.trust.relevance import relevance

# If `partial_fit` starts on fewer rows than this, it fits afresh until it has seen that many.
_FIRST_BATCH, _SETTLED_ROWS = 100, 256
_VETO = 1.2  # as in `Problem`


class NetworkRegressor(
    FittedNetwork, CommonOptions, MultiOutputMixin, RegressorMixin, BaseEstimator, ABC
):
    """A scikit-learn regressor. A subclass says only how it finds its network."""

    _options: ClassVar[dict[str, Allowed]] = OPTIONS
    # For the classes that lack these options.
    time_limit: float | None = None
    ridge: float = 0.0
    robust: bool = True

    @abstractmethod
    def _fit(self, problem: Problem, progress: Progress) -> tuple[Fit, History]: ...

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
    ) -> Self:
        """Fit the network.

        Parameters
        ----------
        X : array or data frame of shape (rows, inputs)
            It may be Dask's, and so may y and the weights.
        y : array, series or data frame of shape (rows,) or (rows, outputs)
        sample_weight : array of shape (rows,), optional
            Frequencies: a weight of 2 is the same as the row given twice.
        groups : array of shape (rows,), optional
            Labels, such as the day of each row. The rows of a group are held out together. By
            default rows are grouped by how close they lie.
        X_val, y_val : optional
            Validation rows. They choose the size, and are not fitted.
        """
        self.check_options()
        name = type(self).__name__
        require(y is not None, f"{name} requires y to be passed, but the target y is None")
        with threads(self.n_jobs), Progress(self.title, self.verbose, self.time_limit) as progress:
            problem, given = self._problem(X, y, sample_weight, groups, X_val, y_val)
            folds = folds_of(given)
            fit, history = self._fit_with_hold_outs(problem, folds, progress)
            wanted = getattr(self, "n_models", None)
            if wanted and history.chosen < wanted and not progress.halted():
                count = f"{history.chosen} of the {wanted} local models asked for"
                warnings.warn(f"the rows can be divided among only {count}", stacklevel=2)
            progress.update(f"chose size {fit.network.n_models}; growth ended as {history.stopped}")
            return self._finish(fit, given, history, folds)

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        forgetting: float = 1.0,
    ) -> Self:
        """Learn from further rows by recursive local least squares. The partition stays as it is.

        With `forgetting` below 1, a local model remembers about `1 / (1 - forgetting)` rows, but
        forgets only what the new rows replace. An unfitted model is fitted to the rows; if they
        are under 100, it is fitted afresh as more arrive, until there are 256.
        """
        check_options({"forgetting": forgetting})
        if not self.__sklearn_is_fitted__():
            x_table, y_table = tables.read_inputs(X), tables.read_targets(y)
            rows = paired(x_table, y_table, sample_weight)
            self.fit(X, y, sample_weight)
            pending = np.column_stack(rows).tolist() if len(rows.X) < _FIRST_BATCH else []
        else:
            rows = self.view().read_rows(X, y, sample_weight)
            pending = self._learn(rows.take(np.flatnonzero(rows.weights)), float(forgetting))
        ranges = ranges_of(self.record_.ranges, rows.X[rows.weights > 0])
        self.record_ = replace(self.record_, assessment=None, pending=pending, ranges=ranges)
        return self

    def _problem(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, X_val: Any, y_val: Any
    ) -> tuple[Problem, Measurements]:
        sample = None
        if is_collection(X) or is_collection(y):
            require(not self._continues(), "warm_start does not take Dask collections")
            require(groups is None, "groups does not take Dask collections; fit a sample in memory")
            sample = draw_sample(X, y, sample_weight, self._rng())
            X, y, sample_weight = sample[:3]
        if self._continues():
            given = self._like_training(X, y, sample_weight, groups)
            inputs, outputs = self.network_.inputs, self.network_.outputs
        else:
            x_table, y_table = tables.read_inputs(X), tables.read_targets(y)
            given = Measurements.of(x_table, y_table, sample_weight, self.random_state, groups)
            given = dataclasses.replace(given, positions=sample.positions if sample else None)
            inputs, outputs = given.signals()
        features = self._features(inputs, given.rows)
        validation = given.validation(X_val, y_val)
        remote = sample.remote if sample else None
        return Problem(given.rows, features, outputs, validation, remote=remote), given

    def _fit_with_hold_outs(
        self, problem: Problem, folds: Folds, progress: Progress
    ) -> tuple[Fit, History]:
        """Independent rows can be left out one at a time, by formula. Groups take a fit without
        each fold, and those fits limit the size and give the errors for the band."""
        if folds.are_single or folds.n_groups < 2 or self._continues():
            return self._fit(problem, progress)
        count = min(affordable_folds(len(folds.group)), len(folds.parts))
        sizes, rows, errors = [], [], []
        for number in range(count):
            training, held = without_fold(problem, folds, number, _VETO)
            turn = progress.part(f"fold {number + 1}", count + 1 - number)
            fit, history = self._fit(training, turn)
            sizes.append(history.chosen)
            rows.append(held)
            errors.append(problem.rows.Y[held] - fit.network.predict(problem.rows.X[held]))
        limited = dataclasses.replace(problem, size_limit=statistics.median_high(sizes))
        fit, history = self._fit(limited, progress)
        standard = (np.vstack(errors) / fit.problem.outputs.scaling.scale).T
        held_out = HeldOut(np.hstack(rows), standard, 0 * standard)
        return dataclasses.replace(fit, held_out=held_out), history

    def _learn(self, rows: Rows, forgetting: float) -> list[list[float]]:
        """Learn from the rows, and return those to keep for a later fit from scratch."""
        network, earlier = self.network_, self.record_.pending
        table = np.vstack([earlier, np.column_stack(rows)]) if earlier else np.empty((0, 0))
        if len(table).bit_length() > len(earlier).bit_length():  # each time that they double
            is_named, is_flat = self.record_.is_named, self.record_.is_flat
            X, Y = tables.framed(table, network.inputs, network.outputs, is_named, is_flat)
            fresh = clone(self).fit(X, Y, table[:, -1])
            self.adopt(fresh.network_, fresh.record_)
        else:
            least_squares = LeastSquares(network.features.basis.n_terms, float(self.ridge))
            with serial_blas():
                self.network_ = update(network, rows, least_squares, forgetting, self.robust)
        return table.tolist() if len(table) < _SETTLED_ROWS else []

    def assess(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
    ) -> Assessment:
        """Measure the error on unseen rows, by fitting copies with some training rows held out.
        `groups` is as in `fit`.

        This model stays as it is, but its summary and its file then carry the result.
        """
        view = self.view()
        if is_collection(X):
            message = "groups does not take Dask collections; assess a sample in memory"
            require(groups is None, message)
            X, y, sample_weight = draw_sample(X, y, sample_weight, self._rng())[:3]
        given = self._like_training(X, y, sample_weight, groups)
        assessment = assess(self, given, view.is_sound(given.rows))
        self.record_ = replace(self.record_, assessment=assessment)
        return assessment

    def check_options(self) -> None:
        """Raise a ValueError that names the first option whose value is not allowed."""
        check_options(self.get_params(deep=False), self._options)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return state | {"posterior_": None} if "posterior_" in state else state

    def _continues(self) -> bool:
        """Whether `fit` starts from the fitted network."""
        return False

    def _finish(
        self, fit: Fit, given: Measurements, history: History, folds: Folds | None = None
    ) -> Self:
        """Calibrate a network and learn what it relies on. The same steps serve every regressor."""
        network, suspects = calibrate(fit, folds)
        record = FitRecord(
            given.x.is_named,
            given.y.is_flat,
            ranges_of(fit.problem.rows.X),
            sketch_of(given.rows),
            history_columns(history.table),
            history.stopped,
            relevance(network, fit.problem),
            listed(suspects, given),
            history.statuses,
            "line" if given.labels.name == "line" else "row",
            held_out=folds.describe() if folds else "",
        )
        self.adopt(network, record)
        self._partitions, self.posterior_ = history.partitions, fit.posterior
        return self

    def _like_training(
        self, X: Any, y: Any, sample_weight: Any, groups: Any = None
    ) -> Measurements:
        view = self.view()
        inputs, targets = view.read_inputs(X), view.read_targets(y)
        return Measurements.of(inputs, targets, sample_weight, self.random_state, groups)

    def _least_squares(self, problem: Problem) -> LeastSquares:
        return LeastSquares(problem.features.basis.n_terms, float(self.ridge))

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(seed_of(self.random_state))

    @staticmethod
    def _sizes(problem: Problem, n_models: int | None, max_models: int) -> Sizes:
        n_columns = problem.features.basis.n_terms + len(problem.outputs)
        affordable = max(MAX_MOMENT_CELLS // n_columns**2, 1)
        message = f"with so many terms and outputs the limit is {affordable} local models"
        require((n_models or 1) <= affordable, message)
        return Sizes(n_models and int(n_models), min(int(max_models), affordable))

    @staticmethod
    def _fitted(problem: Problem, member: Member, n_effective: float | None) -> Fit:
        """A network of one member. Jointly fitted models need a correction to learn online."""
        correction = None if n_effective is None else blank_correction(problem)
        network = BareNetwork(problem.features, problem.outputs, (member,), correction)
        return Fit(problem, network, n_effective=n_effective)

    def _features(self, inputs: Signals, rows: Rows) -> Features:
        premise = tables.select(self.premise, inputs.names, "premise")
        consequent = tables.select(self.consequent, inputs.names, "consequent")
        require(len(premise), "premise should name at least one input")
        if self._continues():
            kept = self.network_.features.premise
            is_kept = set(kept) <= set(premise)
            require(is_kept, "warm_start keeps the partition, so the premise cannot change")
        else:
            kept = informative(premise, rows, inputs)
        if self.basis is not None:
            basis: Basis = UserBasis.of(self.basis, rows.X[:, consequent], rows.weights)
        else:
            is_same = np.array_equal(premise, consequent) and not self._continues()
            consequent = kept if is_same else informative(consequent, rows, inputs)
            basis = Polynomial(len(consequent), 1 if self.degree is None else int(self.degree))
        return Features(inputs, kept if len(kept) else premise[:1], consequent, basis)


REGRESSOR = Allowed(
    "an lmnet regressor", lambda value: isinstance(value, NetworkRegressor)
).or_none()
