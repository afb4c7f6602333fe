"""What the page needs for its live slices: the model as JavaScript, and the axes."""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from lmnet.dynamic.analysis import settling_steps
from lmnet.explain.summary import labels
from lmnet.export import lowering
from lmnet.export.loops import Listing
from lmnet.export.subject import Subject
from lmnet.model.arrays import Floats

_MOST_CODE = (
    3_000_000  # characters. Past it, tables get fewer digits, and then the band is simplified.
)
_MOST_PANELS = 100
_MOST_STEPS = 400_000  # of all members, in one drawing


def explorer(subject: Subject, Y: Floats) -> tuple[str, dict[str, Any]]:
    """The code defines `evaluate` and `trust`. Y holds measured outputs, which set their axes."""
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
            "reach": [np.interp(0.9, system.levels, own) for own in system.errors],
        }
    else:
        network = model.network_
        for digits, with_leverage in ((None, True), (8, True), (6, False)):
            if (
                len(code := _script(subject, lowering.trust(network, with_leverage), digits))
                < _MOST_CODE
            ):
                break
        moving = np.sort(
            moving[np.argsort(-model.relevance_["total"].to_numpy()[moving])[:_MOST_PANELS]]
        )
        facts["reach"] = network.band.multiples(0.9).tolist()
        Y = np.vstack([Y, network.predict(network.landmarks)])
    names, bottom, top = labels(subject.inputs), np.nanmin(Y, axis=0), np.nanmax(Y, axis=0)
    margins = np.where(top > bottom, 0.1 * (top - bottom), 0.1 * np.abs(top) + 1e-3)
    facts["inputs"] = [_axis(names[j], low[j], high[j]) | {"place": int(j)} for j in moving]
    facts["outputs"] = [
        _axis(*own)
        for own in zip(labels(subject.outputs), bottom - margins, top + margins, strict=True)
    ]
    return code, facts


def _script(subject: Subject, trust: Any, digits: int | None) -> str:
    listing = Listing("float64", is_c=False, digits=digits)
    return listing.function("evaluate", subject.graph) + listing.function("trust", trust)


def _axis(name: str, low: float, high: float) -> dict[str, Any]:
    """`digits` are the significant ones that tell a thousandth of the range."""
    digits = int(np.clip(np.log10(max(abs(low), abs(high)) / (high - low)) + 4, 4, 15))
    ticks = [
        tick
        for tick in MaxNLocator(4, steps=[1, 2, 5, 10], min_n_ticks=3).tick_values(low, high)
        if low <= tick <= high
    ]
    return {
        "name": name,
        "low": float(low),
        "high": float(high),
        "ticks": list(map(float, ticks)),
        "digits": digits,
    }
