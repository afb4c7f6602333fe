"""What the page needs for its live slices: the model as JavaScript, and the axes."""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from lmnet.dynamic.analysis import settling_steps
from lmnet.explain.summary import labels
from lmnet.export.loops import Listing
from lmnet.export.subject import Subject
from lmnet.model.arrays import Floats
from lmnet.model.lowering import graphs as lowering
from lmnet.model.lowering.graph import Graph
from lmnet.views import DynamicView

# In characters. Past it, tables get fewer digits, and then the band is simplified.
_MOST_CODE = 3_000_000
_MOST_PANELS = 100
_MOST_STEPS = 400_000  # of all members, in one drawing


def explorer(subject: Subject, Y: Floats) -> tuple[str, dict[str, Any]]:
    """The JavaScript of `evaluate` and `trust`, and the axes, which cover Y (rows, outputs)."""
    view, (low, high) = subject.view, subject.view.ranges
    moving = np.flatnonzero(high > low)
    points = 21 if subject.is_dynamic else 61
    facts: dict[str, Any] = {"start": view.usual_input.tolist(), "points": points}
    if isinstance(view, DynamicView):
        system = view.system
        code = _script(subject, lowering.known_range(system), None)
        affordable = _MOST_STEPS // (points * max(len(moving), 1) * len(system.members))
        facts["state"] = subject.first_state().tolist()
        facts["steps"] = steps = min(settling_steps(system), max(affordable, 20))
        facts["time"] = _axis(view.time_label, 0, (steps - 1) * system.dt)
        facts["reach"] = view.half_width(0.9).tolist()
    else:
        network = view.network
        for digits, with_leverage in ((None, True), (8, True), (6, False)):
            code = _script(subject, lowering.trust(network, with_leverage), digits)
            if len(code) < _MOST_CODE:
                break
        relevance = subject.model.relevance_["total"].to_numpy()[moving]
        moving = np.sort(moving[np.argsort(-relevance)[:_MOST_PANELS]])
        facts["reach"] = network.band.multiples(0.9).tolist()
        Y = np.vstack([Y, network.predict(network.landmarks)])
    names, bottom, top = labels(subject.inputs), np.nanmin(Y, axis=0), np.nanmax(Y, axis=0)
    margins = np.where(top > bottom, 0.1 * (top - bottom), 0.1 * np.abs(top) + 1e-3)
    facts["inputs"] = [_axis(names[j], low[j], high[j]) | {"place": int(j)} for j in moving]
    facts["outputs"] = list(map(_axis, labels(subject.outputs), bottom - margins, top + margins))
    return code, facts


def _script(subject: Subject, trust: Graph, digits: int | None) -> str:
    listing = Listing("float64", is_c=False, digits=digits)
    return listing.function("evaluate", subject.graph) + listing.function("trust", trust)


def _axis(name: str, low: float, high: float) -> dict[str, Any]:
    """An axis for the page. Its `digits` are those that tell a thousandth of the range."""
    digits = int(np.clip(np.log10(max(abs(low), abs(high)) / (high - low)) + 4, 4, 15))
    places = MaxNLocator(4, steps=[1, 2, 5, 10], min_n_ticks=3).tick_values(low, high)
    ticks = [float(tick) for tick in places if low <= tick <= high]
    return {"name": name, "low": float(low), "high": float(high), "ticks": ticks, "digits": digits}
