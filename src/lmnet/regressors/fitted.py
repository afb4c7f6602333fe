"""Using a fitted network: what every regressor offers once it has one."""

import copy
from functools import partial
from typing import Any, ClassVar, Literal, Self, overload

import numpy as np
import pandas as pd
from msgspec.structs import astuple
from numpy.typing import ArrayLike
from sklearn.exceptions import NotFittedError

from lmnet.arguments.options import check_options
from lmnet.arguments.partitioned import is_collection, lazily
from lmnet.estimation.structure.predictive import TreePosterior
from lmnet.explain.rules import rule_table
from lmnet.explain.summary import Text, notebook_view, summarise
from lmnet.model.arrays import Flags, Floats
from lmnet.model.member import Partition
from lmnet.model.network import Network
from lmnet.regressors.view import StaticView
from lmnet.runtime.threads import blocks, in_order, threads
from lmnet.trust.reactivation import find_reactivation
from lmnet.trust.record import FitRecord, Suspect

_THREAD_ROWS = 16_000


class FittedNetwork:
    """The fitted state is one `Network`, and a record of how it came about.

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
    relevance_ : DataFrame
        Each input's share of the model's sensitivity: in `total`, as `premise` and as `consequent`.
    suspects_ : DataFrame
        Training measurements that the other rows contradict, worst first.
    posterior_ : TreePosterior or None
        What the training rows have fixed of a refined tree's parameters; in a committee, of the
        first member's. It is large, so files and pickles leave it out.
    """

    title: ClassVar[str]
    _advice: ClassVar[str] = "use HilomotRegressor"  # for local models that can be read
    n_jobs: int | None
    network_: Network
    record_: FitRecord
    posterior_: TreePosterior | None
    _partitions: dict[int, Partition]

    @overload
    def predict(self, X: ArrayLike, return_std: Literal[False] = False) -> Floats: ...
    @overload
    def predict(self, X: ArrayLike, return_std: Literal[True]) -> tuple[Floats, Floats]: ...

    def predict(self, X: ArrayLike, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """The outputs: (rows,) if y had one dimension, else (rows, outputs).

        With `return_std`, also the standard deviation of a new measurement, noise included.
        """
        view = self.view()
        mean = view.shaped(self._answer("predict", X))
        return (mean, view.shaped(self._answer("std", X))) if return_std else mean

    def predict_interval(self, X: ArrayLike, level: float = 0.9) -> tuple[Floats, Floats]:
        """The lower and upper ends between which a new measurement falls with chance `level`."""
        check_options({"level": level})
        view, mean = self.view(), self._answer("predict", X)
        half_width = self._answer("std", X) * view.network.band.multiples(level)
        return view.shaped(mean - half_width), view.shaped(mean + half_width)

    def in_domain(self, X: ArrayLike) -> Flags:
        """For each row, whether there was training data there. Holes count, as well as edges."""
        return self._answer("in_domain", X)

    def domain_distance(self, X: ArrayLike) -> Floats:
        """For each row, a number that is at most 1 in the domain, and grows outside it.

        Unlike `in_domain`, it tells an optimiser the way back.
        """
        return self._answer("domain_distance", X)

    @property
    def ranges_(self) -> pd.DataFrame:
        """The `low` and `high` end of each input in training. It serves as a learner's bounds."""
        view = self.view()
        return pd.DataFrame(view.ranges, ["low", "high"], list(view.inputs.names))

    def validity(self, X: ArrayLike) -> Floats:
        """Each local model's share of each row, (rows, `n_models_`). Rows sum to one."""
        return self._answer("validity", X)

    def gradient(self, X: ArrayLike) -> Floats:
        """The true slopes, with the validities' derivatives included.

        The shape is (rows, inputs), or (rows, outputs, inputs) if y had two dimensions.
        """
        return self.view().shaped(self._answer("gradient", X))

    def rules(self) -> pd.DataFrame:
        """One row for each local model, in the user's names and units. It prints as IF-THEN."""
        return rule_table(self.view().network, self.record_.statuses)

    def reactivation(self, margin: float = 0.25, rise: float = 0.1) -> pd.DataFrame:
        """The local models whose validity falls away from the centre and then rises again.

        The search reaches `margin` ranges beyond the data, and reports a `rise` of at least that
        much: one row a local model, with its validity at the dip and at the second peak, and
        where that lies.
        """
        check_options({"margin": margin, "rise": rise})
        return find_reactivation(self.view().network, margin, rise)

    def summary(self) -> Text:
        """The model in a few lines of text."""
        return summarise(self.title, self.view().network, self.record_, self._advice)

    def view(self) -> StaticView:
        """The fitted model as plots, reports and exports see it."""
        self._require_fitted()
        return StaticView(self.network_, self.record_, type(self).__name__)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        return notebook_view(self, super()._repr_mimebundle_(**options))  # type: ignore[misc]

    def __sklearn_is_fitted__(self) -> bool:
        return "network_" in self.__dict__

    def adopt(self, network: Network, record: FitRecord) -> Self:
        """Become a fitted model. `fit` and `load` end with this, and change nothing before it."""
        inputs = pd.Index(network.inputs.names, name="input")
        self.relevance_ = pd.DataFrame(record.relevance, inputs)
        fields = list(Suspect.__struct_fields__)
        self.suspects_ = pd.DataFrame(map(astuple, record.suspects), columns=fields)
        self.network_, self.record_ = network, record
        self._partitions, self.posterior_ = {}, None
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

    def _answer(self, method: str, X: Any) -> Any:
        """A method of the network: on threads for many rows, and lazily for a Dask collection."""
        view = self.view()
        function = getattr(view.network, method)
        if type(X) is not np.ndarray and is_collection(X):
            serial: FittedNetwork = copy.copy(self)
            serial.n_jobs = 1
            return lazily(partial(serial._answer, method), X, function(view.usual_input[None]))
        values = view.read_points(X)
        if len(values) < 2 * _THREAD_ROWS:
            return function(values)
        example, spans = function(values[:1]), blocks(len(values), _THREAD_ROWS)
        result = np.empty((len(values), *example.shape[1:]), example.dtype)
        with threads(self.n_jobs):
            parts = in_order(lambda rows: function(values[rows]), spans)
            for rows, part in zip(spans, parts, strict=True):
                result[rows] = part
        return result
