"""Fitting, as far as it is the same for every regressor."""

import dataclasses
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
from lmnet.selection.search import Sizes
from lmnet.selection.sizes import History
from lmnet.trust.assessment import assess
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


class NetworkRegressor(
    FittedNetwork, CommonOptions, MultiOutputMixin, RegressorMixin, BaseEstimator, ABC
):
    """A scikit-learn regressor. A subclass says only how it finds its network."""

    _options: ClassVar[dict[str, Allowed]] = OPTIONS
    # For the classes that lack these options.
    time_limit: float | None = None
    ridge: float = 0.0
    robust: bool = False

    @abstractmethod
    def _fit(self, problem: Problem, progress: Progress) -> tuple[Fit, History]: ...

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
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
        X_val, y_val : optional
            Validation rows. They choose the size, and are not fitted.
        """
        self.check_options()
        require(
            y is not None,
            f"{type(self).__name__} requires y to be passed, but the target y is None",
        )
        with threads(self.n_jobs), Progress(self.title, self.verbose, self.time_limit) as progress:
            problem, given = self._problem(X, y, sample_weight, X_val, y_val)
            fit, history = self._fit(problem, progress)
            wanted = getattr(self, "n_models", None)
            if wanted and history.chosen < wanted and not progress.halted():
                warnings.warn(
                    f"the rows can be divided among only {history.chosen} of the {wanted} "
                    "local models asked for",
                    stacklevel=2,
                )
            progress.update(f"chose size {fit.network.n_models}; growth ended as {history.stopped}")
            return self._finish(fit, given, history)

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
        self, X: Any, y: Any, sample_weight: Any, X_val: Any, y_val: Any
    ) -> tuple[Problem, Measurements]:
        sample = None
        if is_collection(X) or is_collection(y):
            require(not self._continues(), "warm_start does not take Dask collections")
            sample = draw_sample(X, y, sample_weight, self._rng())
            X, y, sample_weight = sample[:3]
        if self._continues():
            given = self._like_training(X, y, sample_weight)
            inputs, outputs = self.network_.inputs, self.network_.outputs
        else:
            given = Measurements.of(
                tables.read_inputs(X), tables.read_targets(y), sample_weight, self.random_state
            )
            given = dataclasses.replace(given, positions=sample.positions if sample else None)
            inputs, outputs = given.signals()
        problem = Problem(
            given.rows,
            self._features(inputs, outputs, given.rows),
            outputs,
            given.validation(X_val, y_val),
            remote=sample.remote if sample else None,
        )
        return problem, given

    def _learn(self, rows: Rows, forgetting: float) -> list[list[float]]:
        """Gives the rows to keep for a later fit from scratch."""
        network, earlier = self.network_, self.record_.pending
        table = np.vstack([earlier, np.column_stack(rows)]) if earlier else np.empty((0, 0))
        if len(table).bit_length() > len(earlier).bit_length():  # each time that they double
            X, Y = tables.framed(
                table, network.inputs, network.outputs, self.record_.is_named, self.record_.is_flat
            )
            fresh = clone(self).fit(X, Y, table[:, -1])
            self.adopt(fresh.network_, fresh.record_)
        else:
            least_squares = LeastSquares(network.features.basis.n_terms, float(self.ridge))
            with serial_blas():
                self.network_ = update(network, rows, least_squares, forgetting, self.robust)
        return table.tolist() if len(table) < _SETTLED_ROWS else []

    def assess(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Assessment:
        """Measure the error on unseen rows, by fitting copies with some training rows held out.

        This model stays as it is, but its summary and its file then carry the result.
        """
        view = self.view()
        if is_collection(X):
            X, y, sample_weight = draw_sample(X, y, sample_weight, self._rng())[:3]
        rows = self._like_training(X, y, sample_weight).rows
        sound, names = view.without_gross_errors(rows), view.inputs.names
        assessment = assess(self, sound, names if self.record_.is_named else None)
        assessment = replace(assessment, n_gross=len(rows.X) - len(sound.X))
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

    def _finish(self, fit: Fit, given: Measurements, history: History) -> Self:
        """Calibrate a network and learn what it relies on. The same steps serve every regressor."""
        network, suspects = calibrate(fit)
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
        )
        self.adopt(network, record)
        self._partitions, self.posterior_ = history.partitions, fit.posterior
        return self

    def _like_training(self, X: Any, y: Any, sample_weight: Any) -> Measurements:
        view = self.view()
        inputs, targets = view.read_inputs(X), view.read_targets(y)
        return Measurements.of(inputs, targets, sample_weight, self.random_state)

    def _least_squares(self, problem: Problem) -> LeastSquares:
        return LeastSquares(problem.features.basis.n_terms, float(self.ridge))

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(seed_of(self.random_state))

    @staticmethod
    def _sizes(problem: Problem, n_models: int | None, max_models: int) -> Sizes:
        affordable = max(
            MAX_MOMENT_CELLS // (problem.features.basis.n_terms + len(problem.outputs)) ** 2, 1
        )
        require(
            (n_models or 1) <= affordable,
            f"with so many terms and outputs the limit is {affordable} local models",
        )
        return Sizes(n_models and int(n_models), min(int(max_models), affordable))

    @staticmethod
    def _fitted(problem: Problem, member: Member, n_effective: float | None) -> Fit:
        """A network of one member. Jointly fitted models need a correction to learn online."""
        correction = None if n_effective is None else blank_correction(problem)
        return Fit(
            problem,
            BareNetwork(problem.features, problem.outputs, (member,), correction),
            n_effective=n_effective,
        )

    def _features(self, inputs: Signals, outputs: Signals, rows: Rows) -> Features:
        premise = tables.select(self.premise, inputs.names, "premise")
        consequent = tables.select(self.consequent, inputs.names, "consequent")
        require(len(premise), "premise should name at least one input")
        if self._continues():
            kept = self.network_.features.premise
            require(
                set(kept) <= set(premise),
                "warm_start keeps the partition, so the premise cannot change",
            )
        else:
            kept = informative(premise, rows, inputs, outputs)
        if self.basis is not None:
            basis: Basis = UserBasis.of(self.basis, rows.X[:, consequent], rows.weights)
        else:
            is_same = np.array_equal(premise, consequent) and not self._continues()
            consequent = kept if is_same else informative(consequent, rows, inputs, outputs)
            basis = Polynomial(len(consequent), int(self.degree))
        return Features(inputs, kept if len(kept) else premise[:1], consequent, basis)


REGRESSOR = Allowed(
    "an lmnet regressor", lambda value: isinstance(value, NetworkRegressor)
).or_none()
