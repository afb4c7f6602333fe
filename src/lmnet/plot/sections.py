"""Cuts through a static model, along one input or two.

The other inputs are held at `point`: a value for each, or a dict of some. By default it is a
central point of the training data. By default the inputs shown are the most relevant.
"""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator

from lmnet.arguments.tables import select
from lmnet.model.arrays import Floats, require
from lmnet.model.blending import dense
from lmnet.plot import canvas
from lmnet.plot.canvas import ALERT, FAINT, MODEL, label, position, static_view
from lmnet.views import StaticView

_STEPS, _GRID = 300, 160
_VISIBLE = 0.01  # a validity that never reaches this is not drawn
_MOST_NUMBERS = 40
_HALO = [withStroke(linewidth=2.5, foreground="white")]


def slices(
    model: Any,
    inputs: Any = None,
    *,
    point: Any = None,
    output: Any = 0,
    level: float = 0.9,
    ax: Any = None,
) -> Any:
    """The output along each input, with its band. The curve is dashed outside the domain."""
    view = static_view(model)
    network, o, base = view.network, position(view.outputs, output, "output"), _base(view, point)
    columns = _columns(view, inputs, canvas.MOST_PANELS)
    require(columns, "this figure needs 1 of the inputs, and they must vary")
    axes, known = canvas.panels(ax, len(columns), sharey=True), []
    for panel, j in zip(axes, columns, strict=True):
        X = _swept(view, base, [j], _STEPS)
        y, inside = network.predict(X)[:, o], network.in_domain(X)
        lower, upper = (end.reshape(len(X), -1)[:, o] for end in model.predict_interval(X, level))
        panel.fill_between(X[:, j], lower, upper, color=MODEL, alpha=0.18, linewidth=0)
        panel.plot(X[:, j], y, "--", color=FAINT, linewidth=1)
        panel.plot(X[:, j], np.where(inside, y, np.nan), color=MODEL)
        panel.plot(base[j], network.predict(base[None])[0, o], "o", color=ALERT, markersize=4)
        panel.set_xlabel(label(network.inputs, j, 28))
        if panel.get_subplotspec() is None or panel.get_subplotspec().is_first_col():
            panel.set_ylabel(label(network.outputs, o, 22))
        known += [lower[inside], upper[inside]]
    if np.size(values := np.concatenate(known)) and (margin := 0.15 * np.ptp(values)):
        for panel in axes:  # a band outside the domain can be very wide
            panel.set_ylim(values.min() - margin, values.max() + margin)
    return axes


def surface(
    model: Any, inputs: Any = None, *, point: Any = None, output: Any = 0, ax: Any = None
) -> Any:
    """The output over two inputs: a contour map that is pale outside the domain, or on 3-D axes
    a surface."""
    view, ax, X, (a, b) = _cut(model, inputs, 2, point, ax)
    network, o = view.network, position(view.outputs, output, "output")
    y, inside = network.predict(X)[:, o].reshape(a.shape), network.in_domain(X).reshape(a.shape)
    if ax.name == "3d":
        ax.plot_surface(a, b, np.where(inside, y, np.nan), cmap="viridis")
        ax.set_zlabel(label(network.outputs, o))
        return ax
    low, high = y.min() - 1e-9, y.max() + 1e-9 * (1 + abs(y.max()))
    if inside.any() and np.ptp(y[inside]):
        low, high = y[inside].min(), y[inside].max()
    levels = MaxNLocator(14).tick_values(low, high)
    filled = ax.contourf(a, b, y.clip(levels[0], levels[-1]), levels)
    ax.figure.colorbar(filled, ax=ax, label=label(network.outputs, o))
    _veil(ax, a, b, inside)
    return ax


def partition(
    model: Any, inputs: Any = None, *, point: Any = None, member: int = 0, ax: Any = None
) -> Any:
    """Over two inputs, the local model with the greatest validity, numbered as in `rules()`.
    Colours fade where models share a point."""
    view, ax, X, (a, b) = _cut(model, inputs, 2, point, ax)
    owners, shares = np.empty(len(X), int), np.empty(len(X))
    for rows in np.array_split(np.arange(len(X)), _GRID):
        validity, first = _validity(view, member, X[rows])
        owners[rows], shares[rows] = validity.argmax(axis=0), validity.max(axis=0)
    present, colours = np.unique(owners, return_inverse=True)
    image = colormaps["tab20"]((2 * colours + colours // 10) % 20)
    image[:, 3] = 0.1 + 0.7 * shares
    extent = a.min(), a.max(), b.min(), b.max()
    ax.imshow(image.reshape(*a.shape, 4), origin="lower", extent=extent, aspect="auto")
    _veil(ax, a, b, view.network.in_domain(X).reshape(a.shape))
    for owner in present if len(present) <= _MOST_NUMBERS else ():
        places = np.column_stack([a.ravel(), b.ravel()])[owners == owner]
        if len(places) > len(X) / 400:
            offsets = np.abs(places - places.mean(axis=0)) / [np.ptp(a), np.ptp(b)]
            middle = places[offsets.sum(axis=1).argmin()]
            ax.text(*middle, str(first + owner), ha="center", va="center", path_effects=_HALO)
    return ax


def validities(
    model: Any, input: Any = None, *, point: Any = None, member: int = 0, ax: Any = None
) -> Any:
    """Each local model's validity along one input."""
    view, ax, X, (x,) = _cut(model, input, 1, point, ax)
    validity, first = _validity(view, member, X)
    visible = np.flatnonzero(validity.max(axis=1) > _VISIBLE)
    for i in visible:
        (line,) = ax.plot(x, validity[i])
        peak = np.flatnonzero(validity[i] > 0.98 * validity[i].max())
        if len(visible) <= _MOST_NUMBERS and validity[i].max() > 0.1:
            at = peak[len(peak) // 2]
            place = x[at], validity[i, at] + 0.03
            ax.text(*place, str(first + i), color=line.get_color(), ha="center", va="bottom")
    ax.set(ylabel="Validity", ylim=(0, 1.1))
    return ax


def local_models(
    model: Any,
    input: Any = None,
    *,
    point: Any = None,
    output: Any = 0,
    member: int = 0,
    ax: Any = None,
) -> Any:
    """Along one input, the network, and each local model where it is valid. The colours are
    those of `validities`."""
    view, ax, X, (x,) = _cut(model, input, 1, point, ax)
    network, o = view.network, position(view.outputs, output, "output")
    validity, _ = _validity(view, member, X)
    chosen, scaling = network.members[member], network.outputs.scaling
    terms = network.features.evaluate(X)[1]
    for i in np.flatnonzero(validity.max(axis=1) > _VISIBLE):
        local = chosen.coefficients[i, o] @ terms
        local = local if chosen.limits is None else local.clip(*chosen.limits[:, i, o])
        is_valid = validity[i] > max(0.1 * validity[i].max(), _VISIBLE)
        ax.plot(x, np.where(is_valid, local * scaling.scale[o] + scaling.offset[o], np.nan), lw=1.2)
    y = network.predict(X)[:, o]
    ax.plot(x, y, color=canvas.MEASURED, linewidth=4, alpha=0.35, label="Network", zorder=1)
    ax.set_ylabel(label(view.outputs, o))
    ax.legend(frameon=False)
    return ax


def _base(view: StaticView, point: Any) -> Floats:
    """The point that the cuts go through, (inputs,)."""
    base = view.usual_input.copy()
    if hasattr(point, "keys"):
        base[select(list(point.keys()), view.inputs.names, "point")] = list(dict(point).values())
    elif point is not None:
        base = np.ravel(point).astype(float)
    return view.read_points(base[None])[0]


def _columns(view: StaticView, inputs: Any, count: int) -> list[int]:
    """The positions of the inputs given, or else of the `count` most relevant."""
    if inputs is None:
        return view.most_relevant(count)
    return select(inputs, view.inputs.names, "inputs").tolist()


def _swept(view: StaticView, base: Floats, columns: list[int], steps: int) -> Floats:
    """A grid over the ranges of some inputs, with the rest at `base`, (points, inputs)."""
    axes = (np.linspace(low, high, steps) for low, high in view.ranges[:, columns].T)
    X = np.tile(base, (steps ** len(columns), 1))
    X[:, columns] = np.stack(np.meshgrid(*axes), axis=-1).reshape(len(X), -1)
    return X


def _cut(
    model: Any, inputs: Any, count: int, point: Any, ax: Any
) -> tuple[StaticView, Any, Floats, list[Floats]]:
    """A cut along one input or two: the view, labelled axes, the points, and each input's mesh."""
    view = static_view(model)
    base, columns = _base(view, point), _columns(view, inputs, count)
    require(len(columns) == count, f"this figure needs {count} of the inputs, and they must vary")
    steps, height = (_STEPS, 4.0) if count == 1 else (_GRID, 4.4)
    ax, X = canvas.single(ax, (5.6, height)), _swept(view, base, columns, steps)
    ax.set_xlabel(label(view.inputs, columns[0], 50))
    if count == 2:
        ax.set_ylabel(label(view.inputs, columns[1]))
    return view, ax, X, [X[:, j].reshape((steps,) * count) for j in columns]


def _validity(view: StaticView, member: int, X: Floats) -> tuple[Floats, int]:
    """A member's validities (models, rows), and the number of its first rule."""
    chosen, first = canvas.member_of(view, member)
    return dense(chosen.partition.validity(view.network.features.evaluate(X)[0])), first


def _veil(ax: Any, a: Floats, b: Floats, inside: Any) -> None:
    """Pale the part of a plane that is outside the domain."""
    if not inside.all():
        ax.contourf(a, b, 1.0 * inside, [-1, 0.5], colors="white", alpha=0.75)
        ax.set_title("Pale: outside the domain", loc="right", fontsize="small", color=FAINT)
