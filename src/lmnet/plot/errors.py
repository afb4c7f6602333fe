"""Figures of a model's errors."""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from lmnet.arguments.measurements import paired
from lmnet.arguments.tables import read_targets, select
from lmnet.dynamic.fitted import FittedSystem
from lmnet.model.arrays import Floats, Ints, require
from lmnet.plot import canvas
from lmnet.plot.canvas import ALERT, FAINT, MODEL, label, position, static_view

_MOST_POINTS, _WORST_POINTS = 4000, 50
_MOST_FORMS = 4  # that grew, and one that stayed linear


def predictions(model: Any, X: Any, y: Any, *, output: Any = 0, ax: Any = None) -> Any:
    """Measured against predicted. Of many rows it shows a sample, and the worst."""
    rows, measured, predicted, name, _ = _compared(model, X, y, output)
    ax = canvas.single(ax, (4.6, 4.2))
    ends = [min(measured.min(), predicted.min()), max(measured.max(), predicted.max())]
    ax.plot(ends, ends, color=FAINT, linewidth=1, zorder=0)
    _scatter(ax, model, rows, predicted, measured)
    ax.set(xlabel=f"Predicted {name}", ylabel=f"Measured {name}")
    return ax


def residuals(
    model: Any, X: Any, y: Any, *, against: Any = None, output: Any = 0, ax: Any = None
) -> Any:
    """Measured less predicted, against the prediction, an input, or a value for each row."""
    rows, measured, predicted, name, shown = _compared(model, X, y, output)
    along, title, inputs = predicted, f"Predicted {name}", model.view().inputs
    if np.ndim(against):
        require(len(against) == len(y), "against should have a value for each row")
        along, title = np.asarray(against)[shown], canvas.plain(str(getattr(against, "name", "")))
    elif against is not None:
        j = position(inputs, against, "against")
        along, title = rows[:, j], label(inputs, j, 50)
    ax = canvas.single(ax, (4.6, 4.2))
    ax.axhline(0, color=FAINT, linewidth=1, zorder=0)
    _scatter(ax, model, rows, along, measured - predicted)
    ax.set(xlabel=title, ylabel=f"Residual of {name}")
    return ax


def sizes(model: Any, *, ax: Any = None) -> Any:
    """The error against the number of local models; for a dynamic model, of its best forms."""
    if isinstance(model, FittedSystem):
        network = model.view().network
        ax, history = canvas.single(ax, (6.4, 4.4)), model.history_
        forms = history.sort_values("free_run_nrmse").groupby("form", sort=False)["n_models"].max()
        for form in [*forms.index[forms > 1][:_MOST_FORMS], *forms.index[forms == 1][:1]]:
            best = history[history["form"] == form].groupby("n_models")["free_run_nrmse"].min()
            ax.plot(best.index, best, "o-", markersize=4, label=canvas.plain(form, 45))
        ax.set_ylabel("Free-run NRMSE on held-out rows")
    else:
        network, history = static_view(model).network, model.history_
        ax, outputs = canvas.single(ax), network.outputs
        for column, name in (("rmse", "Training rows"), ("validation_rmse", "Validation rows")):
            if column in history:
                ax.plot(history["n_models"], history[column], "o-", markersize=3, label=name)
        unit = f" of {label(outputs, 0)}" if len(outputs) == 1 else ", in standard deviations"
        ax.set_ylabel(f"RMSE{unit}")
    ax.axvline(network.members[0].partition.n_models, color=FAINT, linestyle=":", label="Chosen")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set_xlabel("Local models")
    _scale_errors(ax)
    return ax


def progress(learner: Any, *, output: Any = 0, ax: Any = None) -> Any:
    """An active learner's errors on each batch, before it had learned from that batch."""
    history = learner.history_
    require(len(history), "the learner has not yet checked a model on new results")
    names = list(dict.fromkeys(history["output"]))
    name = names[select([output], names, "output")[0]]
    ax, batches = canvas.single(ax), history[history["output"] == name]
    ax.plot(batches["n_results"], batches["worst"], "o-", markersize=3, color=ALERT, label="Worst")
    ax.plot(batches["n_results"], batches["rmse"], "o-", markersize=3, color=MODEL, label="RMS")
    ax.set(xlabel="Results", ylabel=f"Error of {canvas.plain(name)} on fresh points")
    _scale_errors(ax)
    return ax


def _scale_errors(ax: Any) -> None:
    low, high = ax.dataLim.intervaly
    if 0 < 20 * low < high:
        ax.set_yscale("log")
    else:
        ax.set_ylim(0, 1.1 * high or 1)
    ax.legend(frameon=False, fontsize="small")


def _compared(model: Any, X: Any, y: Any, output: Any) -> tuple[Floats, Floats, Floats, str, Ints]:
    """The rows to show, their measured and predicted output, its label, and their positions.

    y may be that output alone.
    """
    view = static_view(model)
    o, is_alone = position(view.outputs, output, "output"), np.ndim(y) == 1
    rows = paired(view.read_inputs(X), read_targets(y)) if is_alone else view.read_rows(X, y)
    measured, predicted = rows.Y[:, 0 if is_alone else o], view.network.predict(rows.X)[:, o]
    count = min(len(measured), _MOST_POINTS)
    sample = np.random.default_rng(0).choice(len(measured), count, replace=False)
    shown = np.union1d(sample, np.argsort(np.abs(measured - predicted))[-_WORST_POINTS:])
    return rows.X[shown], measured[shown], predicted[shown], label(view.outputs, o), shown


def _scatter(ax: Any, model: Any, rows: Floats, x: Floats, y: Floats) -> None:
    inside = model.view().network.in_domain(rows)
    _dots(ax, x[inside], y[inside])
    if not inside.all():
        _dots(ax, x[~inside], y[~inside], ALERT, label="Outside the domain")
        ax.legend(frameon=False, fontsize="small")


def _dots(ax: Any, x: Floats, y: Floats, color: str = MODEL, label: str | None = None) -> None:
    is_crowded = len(x) > 500
    size, alpha = (6, 0.35) if is_crowded else (14, 0.7)
    ax.scatter(x, y, size, color, alpha=alpha, linewidths=0, rasterized=is_crowded, label=label)
