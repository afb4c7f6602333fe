"""One reading of a file: what was asked for, and the choice among its tables."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from lmnet.io.tables.grid.cells import GAPS, is_number
from lmnet.io.tables.grid.marks import find_gap_mark
from lmnet.io.tables.lookup import find_name
from lmnet.model.arrays import require

DOMINANCE = 4  # a table with this many times the numbers of all others is the one that is meant
MAX_CELLS = 100_000_000  # of a table in a binary format


@dataclass(frozen=True)
class Request:
    """The options of `read_table`, and the notes that the reading has made so far."""

    separator: str | None = None
    decimal: str | None = None
    missing: tuple[str, ...] = ()
    sheet: str | None = None
    table: int | None = None
    resample: float | None = None
    notes: list[str] = field(default_factory=list)  # on all that was left out, retyped or assumed

    @property
    def gaps(self) -> frozenset[str]:
        return GAPS | {mark for mark in self.missing if not is_number(mark)}

    def chosen(self, sizes: Mapping[str, int], kind: str) -> str:
        """The sheet or variable that was asked for, or else the one with dominant `sizes`."""
        if self.sheet is not None:
            return find_name(list(sizes), self.sheet, "the file", kind)
        filled = sorted((name for name in sizes if sizes[name]), key=lambda name: -sizes[name])
        require(filled, "no numbers were found")
        largest, *others = filled
        if sizes[largest] < DOMINANCE * sum(sizes[name] for name in others):
            cure = "choose one with the sheet option"
            raise ValueError(f"it has {kind}s of like size ({listed(filled)}); {cure}")
        if others:
            smaller = listed(others)
            self.notes.append(f"Took the {kind} {largest!r}, and left out the smaller {smaller}.")
        return largest

    def frame(
        self, columns: dict[str, Any], index: "pd.Index[Any]", units: dict[str, str], **facts: Any
    ) -> pd.DataFrame:
        """The result, with its `attrs`."""
        frame = pd.DataFrame(columns, index=index, copy=False)
        numeric = (name for name in columns if columns[name].dtype == np.float64)
        marks = {name: mark for name in numeric if (mark := find_gap_mark(columns[name]))}
        units = {name: unit for name, unit in units.items() if unit}
        frame.attrs.update(units=units, notes=self.notes, gap_marks=marks, **facts)
        return frame


def check_cells(count: int, limit: int = MAX_CELLS) -> None:
    refusal = f"its table has {count:,} cells, over the limit of {limit:,}; split or thin it"
    require(count <= limit, refusal)


def listed(names: list[str]) -> str:
    return ", ".join(map(repr, names[:8])) + ", ..." * (len(names) > 8)
