"""The public view of a fitted static model."""

import re
from typing import Any

import numpy as np
from msgspec import Struct

from lmnet.arguments import tables
from lmnet.arguments.measurements import paired
from lmnet.arguments.tables import Table
from lmnet.estimation.data import Rows
from lmnet.model.arrays import Flags, Floats, require
from lmnet.model.features.features import Signals
from lmnet.model.network import Network
from lmnet.trust.record import FitRecord, has_gross_error


class StaticView(Struct, frozen=True):
    """A network with the record of its fit. It reads a user's data under the model's names."""

    network: Network
    record: FitRecord
    estimator_name: str  # for messages

    @property
    def inputs(self) -> Signals:
        return self.network.inputs

    @property
    def outputs(self) -> Signals:
        return self.network.outputs

    @property
    def n_models(self) -> int:
        return self.network.n_models

    @property
    def ranges(self) -> Floats:
        """The least and the greatest of each input in training, (2, inputs)."""
        return np.array(self.record.ranges)

    @property
    def usual_input(self) -> Floats:
        """A central point of the training data, (inputs,)."""
        return self.network.landmarks[0]

    @property
    def relevance(self) -> Floats:
        """Each input's share of the model's sensitivity, (inputs,)."""
        return np.array(self.record.relevance["total"])

    def most_relevant(self, count: int) -> list[int]:
        """The positions, in order, of up to `count` inputs: the most relevant that vary."""
        low, high = self.ranges
        ranked = np.argsort(-self.relevance, kind="stable")
        return sorted(ranked[(high > low)[ranked]][:count].tolist())

    def read_points(self, X: Any) -> Floats:
        """Checked inputs, (rows, inputs). A plain float array takes the short way."""
        if (
            type(X) is np.ndarray
            and X.dtype == np.float64
            and X.shape[1:] == (len(self.network.inputs),)
            and X.flags.aligned
            and np.isfinite(X).all()
        ):
            return X
        return self.read_inputs(X).values

    def read_inputs(self, X: Any) -> Table:
        """X as a checked table in the model's order."""
        names, is_named = self.inputs.names, self.record.is_named
        table = tables.read_inputs(X, names if is_named else None)
        require(
            len(table.names) == len(names),
            f"X has {len(table.names)} features, but {self.estimator_name} is expecting "
            f"{len(names)} features as input",
        )
        tables.check_units(X, self.inputs)
        return table._replace(names=names, is_named=is_named)

    def read_targets(self, y: Any) -> Table:
        """y as a checked table in the model's order."""
        names = self.outputs.names
        is_named = not all(re.fullmatch(r"y\d*", name) for name in names)
        table = tables.read_targets(y, names if is_named else None)
        require(
            len(table.names) == len(names),
            f"y has {len(table.names)} columns, but the model has {len(names)} outputs",
        )
        return table._replace(names=names)

    def read_rows(self, X: Any, y: Any, sample_weight: Any = None) -> Rows:
        """Checked and paired measurements, in the order given."""
        return paired(self.read_inputs(X), self.read_targets(y), sample_weight)

    def is_sound(self, rows: Rows) -> Flags:
        """Which rows hold none of the fit's gross errors, one of which would decide an RMSE."""
        return ~has_gross_error(rows, self.record.suspects, self.inputs.names + self.outputs.names)

    def shaped(self, result: Floats) -> Floats:
        """A result (rows, outputs, ...), without the outputs' axis if y had none."""
        return result[:, 0] if self.record.is_flat else result
