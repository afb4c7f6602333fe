"""Lookup tables, with the error of interpolating in them."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy.interpolate import RegularGridInterpolator
from scipy.stats import qmc

from lmnet.arguments.tables import select
from lmnet.dynamic.running import mean_output, resting_states
from lmnet.explain.formulas import known_units
from lmnet.export.subject import Subject, distinct
from lmnet.io.atomic import write_atomically
from lmnet.io.csv_file import to_csv
from lmnet.model.arrays import Flags, Floats, require
from lmnet.model.limits import MAX_STEADY_TABLE, MAX_TABLE
from lmnet.model.system import Simulator
from lmnet.views import DynamicView, View

_USUAL_POINTS = {1: 33, 2: 17, 3: 9}  # along each axis; with more axes, 5
_MOST_AXES = 8
_PROBES = 2**15
_CLIMBS, _CLIMBERS = 12, 32


def to_table(
    model: Any,
    path: str | os.PathLike[str] | None = None,
    axes: Any = None,
    *,
    fixed: Mapping[Any, float] | None = None,
) -> pd.DataFrame:
    """A map with one row for each point of a grid, written as CSV if there is a `path`.

    A dynamic model gives its steady states.

    Parameters
    ----------
    axes : list of inputs, or a dict from each to its breakpoints or their number
        By default, all inputs that are not fixed, evenly over their training ranges.
    fixed : dict from inputs to values
        An input that is neither an axis nor given here is held at a central value.

    Returns
    -------
    DataFrame
        All inputs, the outputs and `in_domain`. Its `attrs` hold, for each output, the
        `worst_error` of multilinear interpolation, and the `worst_error_in_domain`.
    """
    subject = Subject.of(model)
    names, base, fixed = subject.inputs.names, subject.view.usual_input.copy(), dict(fixed or {})
    held = select(list(fixed), names, "fixed")
    base[held] = list(fixed.values())
    require(np.isfinite(base).all(), "fixed should hold finite numbers")
    columns, breakpoints = _grid(subject, axes, held.tolist())

    def at(points: Floats) -> tuple[Floats, Floats, Flags]:
        X = np.tile(base, (len(points), 1))
        X[:, columns] = points
        return X, *_evaluate(subject.view, X)

    X, Y, inside = at(_mesh(breakpoints))
    labels = distinct([*names, *subject.outputs.names, "in_domain"])
    table = pd.DataFrame(np.hstack([X, Y]), columns=labels[:-1])
    table[labels[-1]] = inside
    lookup = RegularGridInterpolator(breakpoints, Y.reshape(*map(len, breakpoints), -1))

    def misses(points: Floats) -> Floats:
        """(points, outputs and then outputs in the domain)."""
        _, exact, is_known = at(points)
        errors = np.abs(lookup(points) - exact)
        return np.hstack([errors, errors * is_known[:, None]])

    everywhere, known = np.split(_largest(misses, breakpoints, is_cheap=not subject.is_dynamic), 2)
    table.attrs = {"units": known_units(subject.inputs, subject.outputs)}
    for key, worst in (("worst_error", everywhere), ("worst_error_in_domain", known)):
        table.attrs[key] = dict(zip(subject.outputs.names, worst.tolist(), strict=True))
    if path is not None:
        write_atomically(path, to_csv(table))
    return table


def _grid(subject: Subject, axes: Any, held: list[int]) -> tuple[list[int], list[Floats]]:
    names, (low, high) = subject.inputs.names, subject.view.ranges
    if axes is None:
        axes = [j for j in range(len(names)) if j not in held and high[j] > low[j]]
    columns = select(list(axes) if isinstance(axes, Mapping) else axes, names, "axes").tolist()
    found = f"a table has 1 to {_MOST_AXES} axes, not {len(columns)}"
    require(0 < len(columns) <= _MOST_AXES, f"{found}; choose them among the inputs")
    require(not set(columns) & set(held), "an input cannot be both an axis and fixed")
    wanted: list[Any] = list(axes.values()) if isinstance(axes, Mapping) else [None] * len(columns)
    wanted = [_USUAL_POINTS.get(len(columns), 5) if axis is None else axis for axis in wanted]
    size = math.prod(int(axis) if isinstance(axis, Integral) else np.size(axis) for axis in wanted)
    limit = MAX_STEADY_TABLE if subject.is_dynamic else MAX_TABLE
    require(size <= limit, f"the table would have {size:,} rows, and the limit is {limit:,}")
    breakpoints = []
    for j, axis in zip(columns, wanted, strict=True):
        if isinstance(axis, Integral):
            axis = np.linspace(low[j], high[j], max(int(axis), 0))
        points = np.array(axis, dtype=float)
        is_list = points.ndim == 1 and len(points) > 1 and np.isfinite(points).all()
        refusal = f"the axis '{names[j]}' needs two or more rising breakpoints"
        require(is_list and (np.diff(points) > 0).all(), refusal)
        breakpoints.append(points)
    return columns, breakpoints


def _mesh(axes: list[Floats]) -> Floats:
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))


def _evaluate(view: View, X: Floats) -> tuple[Floats, Flags]:
    """The outputs, at rest for a dynamic model, and whether each point is in the domain."""
    if not isinstance(view, DynamicView):
        return view.network.predict(X), view.network.in_domain(X)
    Y, inside = zip(*(_at_rest(view.system.members, u) for u in X), strict=True)
    return np.array(Y), np.array(inside)


def _at_rest(members: Sequence[Simulator], u: Floats) -> tuple[Floats, bool]:
    states = zip(members, resting_states(members, u), strict=True)
    signals = [m.loop.signals(state[None], u[None]) for m, state in states]
    known = np.mean([m.departure(row) is None for m, row in zip(members, signals, strict=True)])
    return mean_output(members, signals)[0], bool(known >= 0.5)


def _largest(
    misses: Callable[[Floats], Floats], breakpoints: list[Floats], is_cheap: bool
) -> Floats:
    """Each column's greatest value: in the middles of the cells and, if that is cheap, at many
    more points, from the worst of which it climbs."""
    points = _mesh([(axis[1:] + axis[:-1]) / 2 for axis in breakpoints])
    if not is_cheap:
        return misses(points).max(axis=0)
    low, high = np.array([axis[[0, -1]] for axis in breakpoints]).T
    rng = np.random.default_rng(0)
    probes = qmc.scale(qmc.Sobol(len(low), seed=rng).random(_PROBES), low, high)
    points = np.vstack([points, probes])
    values, reach = misses(points), (high - low) / [len(axis) for axis in breakpoints]
    for _ in range(_CLIMBS):
        best = np.unique(np.argsort(-values, axis=0)[:_CLIMBERS])
        moves = reach * rng.normal(size=(16 * len(best), len(low)))
        trials = np.clip(np.repeat(points[best], 16, axis=0) + moves, low, high)
        points = np.vstack([points[best], trials])
        values = np.vstack([values[best], misses(trials)])
        reach = 0.6 * reach
    return values.max(axis=0)
