"""The public view of a fitted dynamic model."""

from typing import Any

import numpy as np
from msgspec import Struct

from lmnet.arguments.options import check_options
from lmnet.dynamic.data.reading import each_run, is_several, paired, read_run, stretches
from lmnet.dynamic.identification.record import SearchRecord
from lmnet.dynamic.running import one_row
from lmnet.model.arrays import Floats
from lmnet.model.network import BareNetwork
from lmnet.model.system import Channels, System


class DynamicView(Struct, frozen=True):
    """A system with the record of its search. It reads a user's runs under the model's names."""

    system: System
    record: SearchRecord

    @property
    def inputs(self) -> Channels:
        return self.system.inputs

    @property
    def outputs(self) -> Channels:
        return self.system.outputs

    @property
    def network(self) -> BareNetwork:
        """The first member's network, whose inputs are states and lagged signals."""
        return self.system.members[0].loop.network

    @property
    def n_models(self) -> int:
        return sum(member.loop.network.n_models for member in self.system.members)

    @property
    def ranges(self) -> Floats:
        """The least and the greatest of each input in training, (2, inputs)."""
        return self.system.input_ranges

    @property
    def usual_input(self) -> Floats:
        """The mean training input, (inputs,)."""
        return self.system.mean_input

    @property
    def time_label(self) -> str:
        return "Time" if self.record.has_dt else "Sample"

    def half_width(self, level: float) -> Floats:
        """The size that a share `level` of held-out free-run errors stayed under, (outputs,)."""
        system = self.system
        return np.array([np.interp(level, system.levels, sizes) for sizes in system.errors])

    def read_runs(self, u: Any, y: Any) -> list[tuple[Floats, Floats]]:
        """Each measured run as u (steps, inputs) and y (steps, outputs). NaN marks a gap."""
        count, n_inputs = len(y) if is_several(y) else 1, len(self.inputs)
        runs = zip(each_run(u, count, "u"), each_run(y, count, "y"), strict=True)
        blocks = (paired(*run, self.inputs, self.outputs) for run in runs)
        return [(block[:, :n_inputs], block[:, n_inputs:]) for block in blocks]

    def read_complete_runs(self, u: Any, y: Any) -> list[tuple[Floats, Floats]]:
        """The same runs, cut at every gap."""
        runs = self.read_runs(u, y)
        return [(u[rows], y[rows]) for u, y in runs for rows in stretches(np.hstack([u, y]))]

    def read_inputs(self, u: Any, steps: int | None) -> Floats:
        """The inputs of one free run, (steps, inputs)."""
        if len(self.inputs) == 0:
            if u is not None or steps is None:
                raise ValueError("the model has no inputs, so it takes steps= and no u")
            check_options({"steps": steps})
            return np.empty((steps, 0))
        if u is None or steps is not None:
            raise ValueError("the model has inputs, so it takes u and no steps=")
        table = read_run(u, "u", self.inputs)
        if np.isnan(table.values.sum()):
            row, column = np.argwhere(np.isnan(table.values))[0]
            gap = f"column '{table.names[column]}' of u holds NaN, first in row {row}"
            raise ValueError(f"{gap}; a free run needs every input")
        return table.values

    def read_first_outputs(self, y0: Any) -> Floats | None:
        """The outputs that start a free run, (steps, outputs), if there are any."""
        if y0 is None or np.size(y0) == 0:
            return None
        if np.ndim(y0) == 0 or (np.ndim(y0) == 1 and len(self.outputs) > 1):
            return one_row(y0, self.outputs, "y0")[None]
        return read_run(y0, "y0", self.outputs).values

    def shaped(self, outputs: Floats) -> Floats:
        """Outputs (steps, outputs), without the second axis if y had none."""
        return outputs[:, 0] if self.record.is_flat else outputs
