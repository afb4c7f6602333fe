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

# In characters. Past it, tables get fewer digits, and then the band is simplified.
_MOST_CODE = 3_000_000
_MOST_PANELS = 100
_MOST_STEPS = 400_000  # of all members, in one drawing


def explorer(subject: Subject, Y: Floats) -> tuple[str, dict[str, Any]]:
    """The JavaScript of `evaluate` and `trust`, and the axes, which cover Y (rows, outputs)."""
    model, (low, high) = subject.model, subject.view.ranges
    start, moving = subject.view.usual_input, np.flatnonzero(high > low)
    facts: dict[str, Any] = {"start": start.tolist(), "points": 21 if subject.is_dynamic else 61}
    if subject.is_dynamic:
        system = model.system_
        code = _script(subject, lowering.known_range(system), None)
        affordable = _MOST_STEPS // (facts["points"] * max(len(moving), 1) * len(system.members))
        steps = min(settling_steps(system), max(affordable, 20))
        facts |= {
            "state": subject.first_state().tolist(),
            "steps": steps,
            "time": _axis("Time" if model.record_.has_dt else "Sample", 0, (steps - 1) * system.dt),
            "reach": [np.interp(0.9, system.levels, sizes) for sizes in system.errors],
        }
    else:
        network = model.network_
        for digits, with_leverage in ((None, True), (8, True), (6, False)):
            code = _script(subject, lowering.trust(network, with_leverage), digits)
            if len(code) < _MOST_CODE:
                break
        relevance = model.relevance_["total"].to_numpy()[moving]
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
