"""Figures of dynamic models."""

from typing import Any

import numpy as np
from matplotlib import colormaps

from lmnet.arguments.tables import select
from lmnet.dynamic.analysis import settling_steps
from lmnet.dynamic.data.reading import stretches
from lmnet.dynamic.data.runs import LEAD
from lmnet.dynamic.running import free_runs, mean_output, usual_states
from lmnet.model.arrays import Floats, require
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
    system, blocks, room = dynamic_view(model).system, [], _MOST_STEPS
    shown = select(outputs, system.outputs.names, "outputs")[: canvas.MOST_PANELS]
    for inputs, measured in model.view().read_runs(u, y):
        for rows in stretches(inputs):
            own_u, own_y = inputs[rows][:room], measured[rows][:room]
            if len(own_y) and not np.isnan(own_y[:warm_up]).all():
                blocks += [
                    _curves(model, own_u, own_y, warm_up, level),
                    np.full((5, 1, own_y.shape[1]), np.nan),
                ]
                room -= len(own_y)
    require(blocks, "no run starts with a measured output")
    curves, axes = (
        np.concatenate(blocks, axis=1),
        canvas.panels(ax, len(shown), 1, (9.5, 2.4), sharex=True),
    )
    time = system.dt * np.arange(curves.shape[1])
    for own, o in zip(axes, shown, strict=True):
        measurement, free, lower, upper, linear = curves[..., o]
        style = {"rasterized": len(time) > 3000}
        own.fill_between(time, lower, upper, color=MODEL, alpha=0.18, linewidth=0, **style)
        own.plot(
            time, linear, color=ALERT, linewidth=0.7, alpha=0.7, label="Linear baseline", **style
        )
        own.plot(time, measurement, color=MEASURED, linewidth=0.8, label="Measured", **style)
        own.plot(time, free, color=MODEL, linewidth=1, label="Free run", **style)
        low, high = np.nanmin(measurement), np.nanmax(measurement)
        margin = 0.3 * (high - low) or 1.0
        own.set(
            ylabel=label(system.outputs, o, 24),
            ylim=np.clip(own.get_ylim(), low - margin, high + margin),
            xmargin=0,
        )
    axes[0].legend(
        frameon=False, ncols=3, loc="lower left", bbox_to_anchor=(0, 1), fontsize="small"
    )
    axes[-1].set_xlabel(_time(model))
    return axes


def correlations(
    model: Any, u: Any, y: Any, *, output: Any = 0, max_lag: int = 20, ax: Any = None
) -> Any:
    """The one-step residuals' correlation with themselves and each input, with 99% bounds."""
    outputs = dynamic_view(model).system.outputs
    name, table = (
        outputs.names[position(outputs, output, "output")],
        model.residual_correlations(u, y, max_lag),
    )
    groups = list(table[table["output"] == name].groupby("against", sort=False))[
        : canvas.MOST_PANELS
    ]
    axes = canvas.panels(ax, len(groups), 3, (3.1, 2.4), sharey=True)
    for own, (against, test) in zip(axes, groups, strict=True):
        own.axhspan(
            -test["bound"].iloc[0], test["bound"].iloc[0], color=FAINT, alpha=0.25, linewidth=0
        )
        own.bar(test["lag"], test["correlation"], 0.6, color=np.where(test["passes"], MODEL, ALERT))
        own.set_xlabel("Lag")
        own.set_title(canvas.plain(f"With {against}", 30), fontsize="medium")
    axes[0].set_ylabel(canvas.plain(f"Correlation of {name} residuals", 24))
    return axes


def poles(model: Any, *, ax: Any = None) -> Any:
    """The poles of the true Jacobian at each local model's centre, with the unit circle."""
    dynamic_view(model)
    ax, table = canvas.single(ax, (4.6, 4.4)), model.local_dynamics()
    circle, values = (
        np.exp(2j * np.pi * np.linspace(0, 1, 200)),
        np.concatenate(table["poles"].tolist()),
    )
    ax.plot(circle.real, circle.imag, color=FAINT, linewidth=1)
    ax.axhline(0, color=FAINT, linewidth=0.5)
    ax.scatter(
        values.real, values.imag, 30, np.where(np.abs(values) <= 1 + 1e-9, MODEL, ALERT), marker="x"
    )
    ax.set(xlabel="Real part", ylabel="Imaginary part", aspect="equal")
    return ax


def step_responses(model: Any, *, output: Any = 0, steps: int | None = None, ax: Any = None) -> Any:
    """For each input, the response to a small step, per unit of that input, at five of its levels.
    The other inputs are at their means. Unlike curves show nonlinearity."""
    system = dynamic_view(model).system
    require(len(system.inputs), "the model has no inputs")
    o, (low, high) = position(system.outputs, output, "output"), system.input_ranges
    steps, moving = (
        steps or settling_steps(system),
        np.flatnonzero(high > low)[: canvas.MOST_PANELS],
    )
    axes, time = canvas.panels(ax, len(moving), 3, (3.3, 2.9)), system.dt * np.arange(steps)
    for own, j in zip(axes, moving, strict=True):
        size = 0.02 * (high[j] - low[j])
        middle = system.mean_input[j]
        reach = np.sqrt(system.members[0].covariance.diagonal()[j - len(low)])
        levels = np.clip(middle + reach * np.linspace(-1, 1, _LEVELS), low[j], high[j] - size)
        for share, value in zip(np.linspace(0, 0.85, _LEVELS), levels, strict=True):
            u = np.tile(system.mean_input, (steps, 1))
            u[:, j] = value
            starts = usual_states(system.members, u[0])
            before, after = (
                mean_output(
                    system.members,
                    [
                        m.loop.run(x[None], v)[:-1]
                        for m, x in zip(system.members, starts, strict=True)
                    ],
                )
                for v in (u, u + size * (np.arange(len(low)) == j))
            )
            own.plot(
                time,
                (after - before)[:, o] / size,
                color=colormaps["viridis"](share),
                label=f"{u[0, j]:.3g}",
            )
        own.set_title(label(system.inputs, j), fontsize="medium")
        own.set_xlabel(_time(model))
        own.legend(
            frameon=False,
            fontsize="x-small",
            title="From",
            title_fontsize="x-small",
            labelspacing=0.2,
        )
    axes[0].set_ylabel(f"{label(system.outputs, o, 24)}\nper unit of the input")
    return axes


def _curves(model: Any, u: Floats, y: Floats, warm_up: int, level: float) -> Floats:
    """(5, rows, outputs): measured, free run, its lower and upper end, and the linear baseline."""
    given = {"u": u} if u.shape[1] else {"steps": len(y)}
    band = [
        end.reshape(y.shape)
        for end in model.simulate_interval(**given, y0=y[:warm_up], level=level)
    ]
    baseline = [model.system_.baseline]
    return np.array(
        [
            y,
            np.mean(band, axis=0),
            *band,
            mean_output(baseline, free_runs(baseline, u, y[:warm_up])),
        ]
    )


def _time(model: Any) -> str:
    return "Time" if model.record_.has_dt else "Sample"
