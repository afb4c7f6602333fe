"""Figures of dynamic models."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps

from lmnet.arguments.tables import select
from lmnet.dynamic.analysis import settling_steps
from lmnet.dynamic.data.reading import stretches
from lmnet.dynamic.data.runs import LEAD
from lmnet.dynamic.running import free_runs, mean_output, usual_states
from lmnet.model.arrays import Floats, require
from lmnet.model.system import Simulator
from lmnet.plot import canvas
from lmnet.plot.canvas import ALERT, FAINT, MEASURED, MODEL, dynamic_view, label, position

_MOST_STEPS = 20_000  # of a run that is drawn
_LEVELS = 5


def simulation(
    model: Any,
    u: Any,
    y: Any,
    *,
    outputs: Any = None,
    warm_up: int = LEAD,
    level: float = 0.9,
    ax: Any = None,
) -> Any:
    """For each output, a free run with its band beside the measurement and the linear baseline.

    Runs stand end to end, up to 20,000 steps. Each starts from its first `warm_up` outputs.
    """
    view, blocks, room = dynamic_view(model), [], _MOST_STEPS
    shown = select(outputs, view.outputs.names, "outputs")[: canvas.MOST_PANELS]
    pause = np.full((5, 1, len(view.outputs)), np.nan)
    for inputs, measured in view.read_runs(u, y):
        for rows in stretches(inputs):
            run_u, run_y = inputs[rows][:room], measured[rows][:room]
            if len(run_y) and not np.isnan(run_y[:warm_up]).all():
                blocks += [_curves(model, run_u, run_y, warm_up, level), pause]
                room -= len(run_y)
    require(blocks, "no run starts with a measured output")
    curves = np.concatenate(blocks, axis=1)
    axes = canvas.panels(ax, len(shown), 1, (9.5, 2.4), sharex=True)
    time = view.system.dt * np.arange(curves.shape[1])
    for panel, o in zip(axes, shown, strict=True):
        measurement, free, lower, upper, linear = curves[..., o]
        style = {"rasterized": len(time) > 3000}
        panel.fill_between(time, lower, upper, color=MODEL, alpha=0.18, linewidth=0, **style)
        panel.plot(time, linear, color=ALERT, lw=0.7, alpha=0.7, label="Linear baseline", **style)
        panel.plot(time, measurement, color=MEASURED, linewidth=0.8, label="Measured", **style)
        panel.plot(time, free, color=MODEL, linewidth=1, label="Free run", **style)
        low, high = np.nanmin(measurement), np.nanmax(measurement)
        margin = 0.3 * (high - low) or 1.0
        limits = np.clip(panel.get_ylim(), low - margin, high + margin)
        panel.set(ylabel=label(view.outputs, o, 24), ylim=limits, xmargin=0)
    above = {"loc": "lower left", "bbox_to_anchor": (0, 1)}
    axes[0].legend(frameon=False, ncols=3, fontsize="small", **above)
    axes[-1].set_xlabel(view.time_label)
    return axes


def correlations(
    model: Any, u: Any, y: Any, *, output: Any = 0, max_lag: int = 20, ax: Any = None
) -> Any:
    """The one-step residuals' correlation with themselves and each input, with 99% bounds."""
    outputs = dynamic_view(model).outputs
    name = outputs.names[position(outputs, output, "output")]
    table = model.residual_correlations(u, y, max_lag)
    tests = list(table[table["output"] == name].groupby("against", sort=False))
    axes = canvas.panels(ax, min(len(tests), canvas.MOST_PANELS), 3, (3.1, 2.4), sharey=True)
    for panel, (against, test) in zip(axes, tests, strict=False):
        bound = test["bound"].iloc[0]
        panel.axhspan(-bound, bound, color=FAINT, alpha=0.25, linewidth=0)
        colours = np.where(test["passes"], MODEL, ALERT)
        panel.bar(test["lag"], test["correlation"], 0.6, color=colours)
        panel.set_xlabel("Lag")
        panel.set_title(canvas.plain(f"With {against}", 30), fontsize="medium")
    axes[0].set_ylabel(canvas.plain(f"Correlation of {name} residuals", 24))
    return axes


def poles(model: Any, *, ax: Any = None) -> Any:
    """The poles of the true Jacobian at each local model's centre, with the unit circle."""
    dynamic_view(model)
    ax, values = canvas.single(ax, (4.6, 4.4)), np.hstack(list(model.local_dynamics()["poles"]))
    circle = np.exp(2j * np.pi * np.linspace(0, 1, 200))
    ax.plot(circle.real, circle.imag, color=FAINT, linewidth=1)
    ax.axhline(0, color=FAINT, linewidth=0.5)
    colours = np.where(np.abs(values) <= 1 + 1e-9, MODEL, ALERT)
    ax.scatter(values.real, values.imag, 30, colours, marker="x")
    ax.set(xlabel="Real part", ylabel="Imaginary part", aspect="equal")
    return ax


def step_responses(model: Any, *, output: Any = 0, steps: int | None = None, ax: Any = None) -> Any:
    """For each input, the response to a small step, per unit of that input, at five of its levels.
    The other inputs are at their means. Unlike curves show nonlinearity."""
    view = dynamic_view(model)
    require(len(view.inputs), "the model has no inputs")
    system, o, (low, high) = view.system, position(view.outputs, output, "output"), view.ranges
    steps = steps or settling_steps(system)
    moving = np.flatnonzero(high > low)[: canvas.MOST_PANELS]
    axes, time = canvas.panels(ax, len(moving), 3, (3.3, 2.9)), system.dt * np.arange(steps)
    colours = colormaps["viridis"](np.linspace(0, 0.85, _LEVELS))
    for panel, j in zip(axes, moving, strict=True):
        size = 0.02 * (high[j] - low[j])
        std = np.sqrt(system.members[0].covariance.diagonal()[j - len(low)])
        levels = view.usual_input[j] + std * np.linspace(-1, 1, _LEVELS)
        for colour, value in zip(colours, levels.clip(low[j], high[j] - size), strict=True):
            u = np.tile(view.usual_input, (steps, 1))
            u[:, j] = value
            change = _response(system.members, u, size * np.eye(len(low))[j])
            panel.plot(time, change[:, o] / size, color=colour, label=f"{value:.3g}")
        panel.set_title(label(view.inputs, j), fontsize="medium")
        panel.set_xlabel(view.time_label)
        small = {"fontsize": "x-small", "title_fontsize": "x-small", "labelspacing": 0.2}
        panel.legend(frameon=False, title="From", **small)
    axes[0].set_ylabel(f"{label(system.outputs, o, 24)}\nper unit of the input")
    return axes


def _response(members: Sequence[Simulator], u: Floats, step: Floats) -> Floats:
    """The outputs' change (steps, outputs) when a steady u (steps, inputs) rises by `step`."""
    starts = list(zip(members, usual_states(members, u[0]), strict=True))
    before = mean_output(members, [m.loop.run(x[None], u)[:-1] for m, x in starts])
    return mean_output(members, [m.loop.run(x[None], u + step)[:-1] for m, x in starts]) - before


def _curves(model: Any, u: Floats, y: Floats, warm_up: int, level: float) -> Floats:
    """The measurement, the free run, its band's ends and the baseline, (5, steps, outputs)."""
    given = {"u": u} if u.shape[1] else {"steps": len(y)}
    band = model.simulate_interval(**given, y0=y[:warm_up], level=level)
    lower, upper = np.reshape(band, (2, *y.shape))
    baseline = [model.view().system.baseline]
    linear = mean_output(baseline, free_runs(baseline, u, y[:warm_up]))
    return np.array([y, (lower + upper) / 2, lower, upper, linear])
