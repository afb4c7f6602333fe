"""What a regressor remembers about its fit, beside the network."""

import math

from msgspec import Struct
from msgspec.structs import replace

from lmnet.fitting.size import History


class Assessment(Struct, frozen=True, forbid_unknown_fields=True):
    """Errors on rows that the fit did not see. Each tuple has one entry for each output."""

    n_rows: int
    rmse: tuple[float, ...]
    linear_rmse: tuple[float, ...]  # of one linear model, fitted to the same rows
    spread: tuple[float, ...]  # the standard deviation of the target


class Record(Struct, frozen=True, forbid_unknown_fields=True):
    is_named: bool  # the inputs came with names, so data frames are matched by name
    is_flat: bool  # y had one dimension
    history: dict[str, list[float | None]] = {}
    stopped: str = ""
    assessment: Assessment | None = None

    def with_history(self, history: History) -> "Record":
        columns: dict[str, list[float | None]] = {
            name: [float(row[name]) if math.isfinite(row[name]) else None for row in history.table]
            for name in history.table[0]
        }
        return replace(self, history=columns, stopped=history.stopped, assessment=None)
