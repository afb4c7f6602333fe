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
    network = static_view(model).network
    o, base = position(network.outputs, output, "output"), _base(model, point)
    columns = _columns(model, inputs, canvas.MOST_PANELS, exact=False)
    axes, known = canvas.panels(ax, len(columns), sharey=True), []
    for own, j in zip(axes, columns, strict=True):
        X = _swept(model, base, [j], _STEPS)
        y, inside = network.predict(X)[:, o], network.in_domain(X)
        lower, upper = (end.reshape(len(X), -1)[:, o] for end in model.predict_interval(X, level))
        own.fill_between(X[:, j], lower, upper, color=MODEL, alpha=0.18, linewidth=0)
        own.plot(X[:, j], y, "--", color=FAINT, linewidth=1)
        own.plot(X[:, j], np.where(inside, y, np.nan), color=MODEL)
        own.plot(base[j], network.predict(base[None])[0, o], "o", color=ALERT, markersize=4)
        own.set_xlabel(label(network.inputs, j, 28))
        if own.get_subplotspec() is None or own.get_subplotspec().is_first_col():
            own.set_ylabel(label(network.outputs, o, 22))
        known += [lower[inside], upper[inside]]
    if np.size(values := np.concatenate(known)) and (margin := 0.15 * np.ptp(values)):
        for own in axes:  # a band outside the domain can be very wide
            own.set_ylim(values.min() - margin, values.max() + margin)
    return axes


def surface(
    model: Any, inputs: Any = None, *, point: Any = None, output: Any = 0, ax: Any = None
) -> Any:
    """The output over two inputs: a contour map that is pale outside the domain, or on 3-D axes
    a surface."""
    network, (ax, X, a, b) = static_view(model).network, _plane(model, inputs, point, ax)
    o = position(network.outputs, output, "output")
    y, inside = network.predict(X)[:, o].reshape(a.shape), network.in_domain(X).reshape(a.shape)
    if ax.name == "3d":
        ax.plot_surface(a, b, np.where(inside, y, np.nan), cmap="viridis")
        ax.set_zlabel(label(network.outputs, o))
        return ax
    known = (
        y[inside]
        if inside.any() and np.ptp(y[inside])
        else np.array([y.min() - 1e-9, y.max() + 1e-9 * (1 + abs(y.max()))])
    )
    levels = MaxNLocator(14).tick_values(known.min(), known.max())
    filled = ax.contourf(a, b, y.clip(levels[0], levels[-1]), levels)
    ax.figure.colorbar(filled, ax=ax, label=label(network.outputs, o))
    _veil(ax, a, b, inside)
    return ax


def partition(
    model: Any, inputs: Any = None, *, point: Any = None, member: int = 0, ax: Any = None
) -> Any:
    """Over two inputs, the local model with the greatest validity, numbered as in `rules()`.
    Colours fade where models share a point."""
    ax, X, a, b = _plane(model, inputs, point, ax)
    owners, shares = np.empty(len(X), int), np.empty(len(X))
    for rows in np.array_split(np.arange(len(X)), _GRID):
        validity, first = _validity(model, member, X[rows])
        owners[rows], shares[rows] = validity.argmax(axis=0), validity.max(axis=0)
    present, colours = np.unique(owners, return_inverse=True)
    image = colormaps["tab20"]((2 * colours + colours // 10) % 20)
    image[:, 3] = 0.1 + 0.7 * shares
    extent = a.min(), a.max(), b.min(), b.max()
    ax.imshow(image.reshape(*a.shape, 4), origin="lower", extent=extent, aspect="auto")
    _veil(ax, a, b, model.network_.in_domain(X).reshape(a.shape))
    for owner in present if len(present) <= _MOST_NUMBERS else ():
        places = np.column_stack([a.ravel(), b.ravel()])[owners == owner]
        if len(places) > len(X) / 400:
            middle = places[
                np.abs((places - places.mean(axis=0)) / [np.ptp(a), np.ptp(b)]).sum(axis=1).argmin()
            ]
            ax.text(*middle, str(first + owner), ha="center", va="center", path_effects=_HALO)
    return ax


def validities(
    model: Any, input: Any = None, *, point: Any = None, member: int = 0, ax: Any = None
) -> Any:
    """Each local model's validity along one input."""
    ax, X, j = _line(model, input, point, ax)
    validity, first = _validity(model, member, X)
    visible = np.flatnonzero(validity.max(axis=1) > _VISIBLE)
    for i in visible:
        (line,) = ax.plot(X[:, j], validity[i])
        peak = np.flatnonzero(validity[i] > 0.98 * validity[i].max())
        if len(visible) <= _MOST_NUMBERS and validity[i].max() > 0.1:
            at = peak[len(peak) // 2]
            ax.text(
                X[at, j],
                validity[i, at] + 0.03,
                str(first + i),
                color=line.get_color(),
                ha="center",
                va="bottom",
            )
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
    """Along one input, the network, and each local model where it has a say. The colours are
    those of `validities`."""
    network, (ax, X, j) = static_view(model).network, _line(model, input, point, ax)
    o, (validity, _) = position(network.outputs, output, "output"), _validity(model, member, X)
    own, scaling, y = network.members[member], network.outputs.scaling, network.predict(X)[:, o]
    for i in np.flatnonzero(validity.max(axis=1) > _VISIBLE):
        local = own.coefficients[i, o] @ network.features.evaluate(X)[1]
        local = local if own.limits is None else local.clip(*own.limits[:, i, o])
        has_say = validity[i] > max(0.1 * validity[i].max(), _VISIBLE)
        ax.plot(
            X[:, j],
            np.where(has_say, local * scaling.scale[o] + scaling.offset[o], np.nan),
            linewidth=1.2,
        )
    ax.plot(X[:, j], y, color=canvas.MEASURED, linewidth=4, alpha=0.35, label="Network", zorder=1)
    ax.set_ylabel(label(network.outputs, o))
    ax.legend(frameon=False)
    return ax


def _base(model: Any, point: Any) -> Floats:
    network = static_view(model).network
    base = network.landmarks[0].copy()
    if hasattr(point, "keys"):
        base[select(list(point.keys()), network.inputs.names, "point")] = list(dict(point).values())
    elif point is not None:
        base = np.ravel(point).astype(float)
    return model.view().read_points(base[None])[0]


def _columns(model: Any, inputs: Any, count: int, exact: bool = True) -> list[int]:
    low, high = model.record_.ranges
    if inputs is None:
        ranked = [
            j
            for j in np.argsort(-model.relevance_["total"].to_numpy(), kind="stable")
            if high[j] > low[j]
        ]
        columns = sorted(map(int, ranked[:count]))
    else:
        columns = select(inputs, model.network_.inputs.names, "inputs").tolist()
    require(
        len(columns) == count if exact else columns,
        f"this figure needs {count if exact else 1} of the inputs, and they must vary",
    )
    return columns


def _swept(model: Any, base: Floats, columns: list[int], steps: int) -> Floats:
    low, high = model.record_.ranges
    axes = (np.linspace(low[j], high[j], steps) for j in columns)
    X = np.tile(base, (steps ** len(columns), 1))
    X[:, columns] = np.stack(np.meshgrid(*axes), axis=-1).reshape(len(X), -1)
    return X


def _line(model: Any, input: Any, point: Any, ax: Any) -> tuple[Any, Floats, int]:
    base, (j,) = _base(model, point), _columns(model, input, 1)
    ax = canvas.single(ax)
    ax.set_xlabel(label(model.network_.inputs, j, 50))
    return ax, _swept(model, base, [j], _STEPS), j


def _plane(model: Any, inputs: Any, point: Any, ax: Any) -> tuple[Any, Floats, Floats, Floats]:
    base, columns = _base(model, point), _columns(model, inputs, 2)
    ax, X = canvas.single(ax, (5.6, 4.4)), _swept(model, base, columns, _GRID)
    ax.set(
        xlabel=label(model.network_.inputs, columns[0], 50),
        ylabel=label(model.network_.inputs, columns[1]),
    )
    return ax, X, X[:, columns[0]].reshape(_GRID, -1), X[:, columns[1]].reshape(_GRID, -1)


def _validity(model: Any, member: int, X: Floats) -> tuple[Floats, int]:
    """A member's validities (models, rows), and the number of its first rule."""
    own, first = canvas.member_of(model, member)
    return dense(own.partition.validity(model.network_.features.evaluate(X)[0])), first


def _veil(ax: Any, a: Floats, b: Floats, inside: Any) -> None:
    if not inside.all():
        ax.contourf(a, b, 1.0 * inside, [-1, 0.5], colors="white", alpha=0.75)
        ax.set_title("Pale: outside the domain", loc="right", fontsize="small", color=FAINT)
