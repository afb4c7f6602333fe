"""Equations and conditions as text, in the user's names and units."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lmnet.model.arrays import Floats
from lmnet.model.features.features import Features, Signals
from lmnet.model.features.scaling import Scaling
from lmnet.model.system import Channels

Row = dict[str, Any]  # of the rule table


def quoted(name: str) -> str:
    """A name as it stands in a formula: in backticks unless it is a plain word."""
    return name if name.isidentifier() else f"`{name}`"


def digits_for(*scalings: Scaling) -> int:
    """Five significant digits, and more where values vary little about a large offset."""
    ratio = max(np.abs(s.offset / s.scale).max(initial=1.0) for s in scalings)
    return min(5 + int(np.log10(ratio)), 17)


def columns(kind: str, labels: Sequence[str], values: Floats) -> Row:
    """Entries of the rule table, each named `kind[label]`."""
    return {f"{kind}[{label}]": value for label, value in zip(labels, values, strict=True)}


def known_units(*groups: Signals | Channels) -> dict[str, str]:
    """The unit of each signal that has one, by its name."""
    pairs = (pair for group in groups for pair in zip(group.names, group.units, strict=True))
    return {name: unit for name, unit in pairs if unit}


def variables(features: Features) -> list[str]:
    """The inputs as gates and polynomials see them."""
    warped = features.warp.columns if features.warp else ()
    names = [quoted(name) for name in features.inputs.names]
    return [f"warp({name})" if j in warped else name for j, name in enumerate(names)]


def warps(features: Features) -> tuple[list[str], Row]:
    """What each `warp(x)` stands for: as an equation, and as columns of the rule table."""
    if not (warp := features.warp):
        return [], {}
    scaling = features.inputs.scaling
    names = [quoted(features.inputs.names[j]) for j in warp.columns]
    widths = warp.width * scaling.scale[warp.columns]
    origins = warp.origin * scaling.scale[warp.columns] + scaling.offset[warp.columns]
    definitions = [
        f"warp({name}) = asinh(({name} {'-' if origin >= 0 else '+'} "
        f"{abs(round(origin / width, 9) * width):.6g}) / {width:.6g})"
        for name, origin, width in zip(names, origins, widths, strict=True)
    ]
    return definitions, columns("origin", names, origins) | columns("width", names, widths)


def weighted_sum(
    factors: Floats, labels: Sequence[str], digits: int, constant: float | None = None
) -> str:
    """`1.5 - 2 a + b`. Terms whose factor is zero are left out."""
    parts = [] if constant is None else [f"{constant:.{digits}g}"]
    for factor, label in zip(factors, labels, strict=True):
        if factor != 0:
            size = "" if f"{abs(factor):.{digits}g}" == "1" else f"{abs(factor):.{digits}g} "
            parts.append(f"{'-' if factor < 0 else '+'} {size}{label}")
    return " ".join(parts).removeprefix("+ ") or "0"


def ranges(low: Floats, high: Floats, labels: Sequence[str], digits: int) -> list[str]:
    """One condition for each input that has a finite bound."""
    conditions = []
    for start, end, label in zip(low, high, labels, strict=True):
        if np.isfinite(start) and np.isfinite(end):
            conditions.append(f"{start:.{digits}g} < {label} < {end:.{digits}g}")
        elif np.isfinite(start):
            conditions.append(f"{label} > {start:.{digits}g}")
        elif np.isfinite(end):
            conditions.append(f"{label} < {end:.{digits}g}")
    return conditions


def half_spaces(planes: Floats, scale: Floats, labels: Sequence[str], digits: int) -> list[str]:
    """The conditions `plane @ [1, z] > 0`, each led by the input that matters most in it.

    Planes on a single input are merged into its range.
    """
    low, high = np.full(len(labels), -np.inf), np.full(len(labels), np.inf)
    conditions = []
    for plane in planes:
        influence = np.abs(plane[1:]) * scale
        order = np.argsort(-influence, kind="stable")
        order = order[influence[order] > 1e-9 * influence.max()]
        if len(order) == 0:
            continue
        lead = plane[1 + order[0]]
        bound = -plane[0] / lead
        if len(order) > 1:
            side = weighted_sum(plane[1 + order] / lead, [labels[j] for j in order], digits)
            conditions.append(f"{side} {'>' if lead > 0 else '<'} {bound:.{digits}g}")
        elif lead > 0:
            low[order[0]] = max(low[order[0]], bound)
        else:
            high[order[0]] = min(high[order[0]], bound)
    return ranges(low, high, labels, digits) + conditions
