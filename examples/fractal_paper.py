"""The examples of Murray-Smith, "A Fractal Radial Basis Function Neural Net for Modelling".

Run as `python examples/fractal_paper.py FOLDER`. It needs Matplotlib.
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.base import clone

from lmnet import FractalRegressor, LatticeRegressor


def wave(x):
    return np.sin(10 * np.pi * np.sin(np.pi * x[:, 0] ** 3) * (x[:, 0] + 0.5))


def units():
    """Figures 2 to 4, and 7: cos² units, their two layouts, and the splitting of one."""
    figure = Figure((12, 3.4), layout="constrained")
    split, *layouts = figure.subplots(1, 3)
    x = np.linspace(0, 1, 400)[:, None]
    split.plot(x, FractalRegressor(n_models=5, n_children=3).fit(x, x[:, 0] ** 6).validity(x))
    split.set(title="Three children, and three in the last", xlabel="x", ylabel="validity")
    grid = np.array(np.meshgrid(x, x))
    points = grid.reshape(2, -1).T
    for axes, layout in zip(layouts, ("grid", "offset"), strict=True):
        model = LatticeRegressor(5, layout=layout).fit(points, points.sum(axis=1))
        axes.contourf(*grid, model.validity(points).max(axis=1).reshape(400, 400), cmap="Blues")
        axes.set(title=f"{layout}: the highest validity", xlabel="x1", ylabel="x2", aspect="equal")
    return figure


def fractal():
    """Figures 9 to 11: with the paper's hard limits, splitting the worst unit under each parent."""
    x = np.linspace(-0.5, 0.5, 1000)[:, None]
    unseen = np.sort(np.random.default_rng(0).uniform(-0.5, 0.5, (5000, 1)), axis=0)
    final = FractalRegressor(0.1, min_size=0.026, select="siblings", hard_limits=True).fit(
        x, wave(x)
    )
    stages = {
        f"after {k} iterations": clone(final)
        .set_params(max_models=final.history_["n_models"][k])
        .fit(x, wave(x))
        for k in (2, 4)
    }
    figure = Figure((13, 5), layout="constrained")
    panels = figure.subplots(2, 3, sharex=True, sharey="row").T
    for (top, bottom), (name, model) in zip(
        panels, (stages | {"final": final}).items(), strict=True
    ):
        errors, (lower, upper) = (
            np.abs(model.predict(unseen) - wave(unseen)),
            model.predict_band(unseen),
        )
        inside = np.mean((lower <= wave(unseen)) & (wave(unseen) <= upper))
        print(
            f"{name}: {model.n_models_} units, mean error {errors.mean():.4f}, "
            f"worst {errors.max():.3f}, {inside:.1%} inside the band"
        )
        top.plot(unseen, model.validity(unseen), linewidth=1)
        top.set(title=f"{name}: {model.n_models_} units", ylabel="validity")
        bottom.fill_between(unseen[:, 0], lower, upper, color="C0", alpha=0.25, label="band")
        bottom.plot(unseen, wave(unseen), color="0.4", linewidth=2, label="function")
        bottom.plot(unseen, model.predict(unseen), color="C3", linewidth=1, label="model")
        bottom.axvline(unseen[errors.argmax(), 0], color="k", linestyle=":", label="worst error")
        bottom.set(xlabel="x", ylabel="y")
    panels[-1, 1].legend(loc="upper left")
    return figure


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for example in (units, fractal):
        example().savefig(folder / f"{example.__name__}.png", dpi=80)
