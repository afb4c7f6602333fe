"""What every regressor shares: checking the data, and using the fitted network."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from msgspec.structs import replace
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state

from lmnet.fitting.data import Problem, Rows
from lmnet.fitting.progress import Progress
from lmnet.fitting.size import History
from lmnet.fitting.threads import serial_blas
from lmnet.model.arrays import Floats, require
from lmnet.model.bases import Basis, Polynomial, UserBasis
from lmnet.model.features import Features, Signals
from lmnet.model.limits import MAX_INPUTS, MAX_OUTPUTS
from lmnet.model.network import Network
from lmnet.model.scaling import Scaling
from lmnet.regressors import tables
from lmnet.regressors.assessment import assess
from lmnet.regressors.options import check_options
from lmnet.regressors.record import Assessment, Record
from lmnet.regressors.rules import rule_table
from lmnet.regressors.summary import Text, summarise
from lmnet.regressors.tables import Columns, Table


class NetworkRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator, ABC):
    """A scikit-learn regressor whose fitted state is one `Network`.

    Attributes
    ----------
    network_ : Network
        The frozen model, which files, plots and exports consume.
    n_models_ : int
        The number of local models.
    history_ : DataFrame
        One row for each size that the fit passed through.
    stopped_ : str
        Why the network is no larger.
    """

    title: ClassVar[str]
    degree: int
    basis: Callable[[Floats], Any] | None
    premise: Columns
    consequent: Columns
    random_state: Any
    verbose: bool

    @abstractmethod
    def _fit(self, problem: Problem, progress: Progress) -> tuple[Network, History]: ...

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
        y : array, series or data frame of shape (rows,) or (rows, outputs)
        sample_weight : array of shape (rows,), optional
            Frequencies: a weight of 2 is the same as the row given twice.
        X_val, y_val : optional
            Validation rows. They choose the size, and are not fitted.
        """
        check_options(self.get_params(deep=False))
        require(
            y is not None,
            f"{type(self).__name__} requires y to be passed, but the target y is None",
        )
        continues = self._continues()
        x_table, y_table = (
            self._read_like_training(X, y) if continues else self._read_training(X, y)
        )
        rows = self._canonical(x_table, y_table, sample_weight)
        if continues:
            inputs, outputs = self.network_.inputs, self.network_.outputs
            record = Record(self.record_.is_named, y_table.is_flat)
        else:
            inputs = Signals(x_table.names, x_table.units, Scaling.of(rows.X, rows.weights))
            outputs = Signals(y_table.names, y_table.units, Scaling.of(rows.Y, rows.weights))
            record = Record(x_table.is_named, y_table.is_flat)
        validation = _validation_rows(X_val, y_val, x_table, y_table)
        problem = Problem(rows, self._features(inputs, rows), outputs, validation)
        with serial_blas(), Progress(self.title, self.verbose) as progress:
            network, history = self._fit(problem, progress)
            progress.update(f"chose {network.n_models} local models; {history.stopped}")
        return self._adopt(network, record.with_history(history), history)

    def predict(self, X: ArrayLike) -> Floats:
        """The outputs: (rows,) if y had one dimension, else (rows, outputs)."""
        values = self._inputs(X)
        return self._shaped(self.network_.predict(values))

    def validity(self, X: ArrayLike) -> Floats:
        """Each local model's share of each row, (rows, `n_models_`). Rows sum to one."""
        values = self._inputs(X)
        return self.network_.validity(values)

    def gradient(self, X: ArrayLike) -> Floats:
        """The true slopes, with the validities' derivatives included.

        The shape is (rows, inputs), or (rows, outputs, inputs) if y had two dimensions.
        """
        values = self._inputs(X)
        return self._shaped(self.network_.gradient(values))

    def rules(self) -> pd.DataFrame:
        """One row for each local model, in the user's names and units. It prints as IF-THEN."""
        self._require_fitted()
        return rule_table(self.network_)

    def summary(self) -> Text:
        """The model in a few lines of text."""
        self._require_fitted()
        return summarise(self.title, self.network_, self.record_)

    def assess(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Assessment:
        """Measure the error on unseen rows, by fitting copies with some training rows held out.

        This model stays as it is, but its summary and its file then carry the result.
        """
        self._require_fitted()
        x_table, y_table = self._read_like_training(X, y)
        rows = self._canonical(x_table, y_table, sample_weight)
        assessment = assess(self, rows, x_table.names if self.record_.is_named else None)
        self.record_: Record = replace(self.record_, assessment=assessment)
        return assessment

    def __sklearn_is_fitted__(self) -> bool:
        return "network_" in self.__dict__

    def _continues(self) -> bool:
        """Whether `fit` starts from the fitted network."""
        return False

    def _adopt(self, network: Network, record: Record, history: History | None = None) -> Self:
        """Become the fitted model. Nothing before this changes the estimator."""
        self.network_, self.record_ = network, record
        self._partitions = history.partitions if history else {}
        self.n_models_, self.stopped_ = network.n_models, record.stopped
        self.history_ = pd.DataFrame(record.history, dtype=float).astype({"n_models": int})
        self.n_features_in_ = len(network.inputs)
        self.__dict__.pop("feature_names_in_", None)
        if record.is_named:
            self.feature_names_in_ = np.array(network.inputs.names, dtype=object)
        return self

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit first")

    def _inputs(self, X: Any) -> Floats:
        """Checked inputs for a fitted model. A plain float array takes the short way."""
        self._require_fitted()
        if (
            type(X) is np.ndarray
            and X.dtype == np.float64
            and X.shape[1:] == (self.n_features_in_,)
            and X.flags.aligned
            and np.isfinite(X).all()
        ):
            return X
        return self._read_inputs(X).values

    def _read_inputs(self, X: Any) -> Table:
        table = tables.read_inputs(X, self.network_.inputs.names if self.record_.is_named else None)
        require(
            len(table.names) == self.n_features_in_,
            f"X has {len(table.names)} features, but {type(self).__name__} is expecting "
            f"{self.n_features_in_} features as input",
        )
        return table

    def _shaped(self, result: Floats) -> Floats:
        """Drop the outputs' axis, which is the second, if y had none."""
        return result[:, 0] if self.record_.is_flat else result

    @staticmethod
    def _read_training(X: Any, y: Any) -> tuple[Table, Table]:
        x_table, y_table = tables.read_inputs(X), tables.read_targets(y)
        for table, role, limit in ((x_table, "X", MAX_INPUTS), (y_table, "y", MAX_OUTPUTS)):
            width = len(table.names)
            require(width <= limit, f"{role} has {width:,} columns, and the limit is {limit:,}")
        return x_table, y_table

    def _read_like_training(self, X: Any, y: Any) -> tuple[Table, Table]:
        names = self.network_.outputs.names
        is_frame_of_them = set(names) <= set(getattr(y, "columns", ()))
        y_table = tables.read_targets(y, names if is_frame_of_them else None)
        require(
            len(y_table.names) == len(names),
            f"y has {len(y_table.names)} columns, but the model has {len(names)} outputs",
        )
        return self._read_inputs(X), y_table

    def _canonical(self, x_table: Table, y_table: Table, sample_weight: Any) -> Rows:
        rows = _paired(x_table, y_table, sample_weight)
        seed = check_random_state(self.random_state).randint(2**31)
        return rows.canonical(np.random.default_rng(seed))

    def _features(self, inputs: Signals, rows: Rows) -> Features:
        premise = tables.select(self.premise, inputs.names, "premise")
        consequent = tables.select(self.consequent, inputs.names, "consequent")
        require(len(premise), "premise should name at least one input")
        basis: Basis
        if self.basis is None:
            basis = Polynomial(len(consequent), int(self.degree))
        else:
            basis = UserBasis.of(self.basis, rows.X[:, consequent], rows.weights)
        return Features(inputs, premise, consequent, basis)


def _paired(x_table: Table, y_table: Table, sample_weight: Any = None) -> Rows:
    n_rows = len(x_table.values)
    require(n_rows == len(y_table.values), f"X has {n_rows} rows, but y has {len(y_table.values)}")
    tables.check_magnitude(x_table, "X")
    tables.check_magnitude(y_table, "y")
    return Rows(x_table.values, y_table.values, tables.read_weights(sample_weight, n_rows))


def _validation_rows(X_val: Any, y_val: Any, x_table: Table, y_table: Table) -> Rows | None:
    if X_val is None and y_val is None:
        return None
    require(X_val is not None and y_val is not None, "X_val and y_val should be given together")
    try:
        rows = _paired(
            tables.read_inputs(X_val, x_table.names if x_table.is_named else None),
            tables.read_targets(y_val, y_table.names if y_table.is_named else None),
        )
    except ValueError as error:
        raise ValueError(f"in the validation rows, {error}") from None
    require(
        (rows.X.shape[1], rows.Y.shape[1]) == (len(x_table.names), len(y_table.names)),
        "X_val and y_val should have the same columns as X and y",
    )
    return rows
