"""The examples of Hartmann and Nelles, "On the Smoothness in Local Model Networks".

Run as `python examples/smoothness_paper.py FOLDER`. It needs Matplotlib.
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from lmnet import ClusterRegressor, HilomotRegressor

VARIANTS = {"fixed widths": None, "adjusted": 0.95}


def nrmse(model, u, y):
    return np.sqrt(np.mean(np.square(model.predict(u) - y))) / y.std()


def draw_fit(top, bottom, model, u, y, title):
    fine = np.linspace(0, 1, 2000)[:, None]
    top.plot(u, y, color="0.75", linewidth=4, label="process")
    top.plot(fine, model.predict(fine), color="C3", linewidth=1.2, label="model")
    top.set(title=title, ylabel="y")
    bottom.plot(fine, model.validity(fine), linewidth=1)
    bottom.set(xlabel="u", ylabel="validity", ylim=(0, 1.03))


def reactivation():
    """Figures 4 and 5: normalised Gaussians of unlike width come back far from their centres."""
    figure = Figure((10, 4), layout="constrained")
    line, plane = figure.subplots(1, 2)
    u = np.append(np.linspace(0, 0.8, 200), np.linspace(0.85, 1, 200))[:, None]
    model = ClusterRegressor(2, clustering="gath-geva").fit(u, 5 * (u[:, 0] > 0.82) + u[:, 0])
    wide = np.linspace(0, 1.4, 600)[:, None]
    line.plot(wide, model.validity(wide))
    line.set(title="One input", xlabel="u", ylabel="validity")
    print(f"One input: {len(model.reactivation())} of 2 local models reactivate")

    rng = np.random.default_rng(0)
    shapes = [[[1, 0.9], [0, 0.15]], [[1, -0.8], [0, 0.15]], [[0.2, 0], [0, 0.2]]]
    centres = [[-1, 1], [2, 1.5], [0.5, -1.5]]
    U = np.vstack(
        [rng.normal(size=(200, 2)) @ s * 0.6 + c for s, c in zip(shapes, centres, strict=True)]
    )
    model = ClusterRegressor(3, clustering="gath-geva").fit(U, np.repeat([0.0, 1.0, 2.0], 200))
    grid = np.array(np.meshgrid(*[np.linspace(-5, 6, 300)] * 2))
    colours = model.validity(grid.reshape(2, -1).T).reshape(300, 300, 3)
    plane.imshow(np.clip(0.55 + 0.45 * colours, 0, 1), origin="lower", extent=(-5, 6, -5, 6))
    plane.plot(*U.T, "k.", markersize=1.5)
    plane.set(title="Two inputs: one colour a validity", xlabel="u1", ylabel="u2")
    print(f"Two inputs: {len(model.reactivation(margin=1))} of 3 local models reactivate")
    return figure


def smoothness():
    """Figure 7: the width of the transition between two local models."""
    figure, u = Figure((10, 5), layout="constrained"), np.linspace(0, 1, 200)[:, None]
    y = np.abs(u[:, 0] - 0.5) + 0.2 * (u[:, 0] > 0.5)
    for column, width in zip(
        figure.subplots(2, 3, sharex=True, sharey="row").T, (0.1, 1, 3), strict=True
    ):
        model = HilomotRegressor(2, min_activation=None, smoothness=width).fit(u, y)
        draw_fit(*column, model, u, y, f"smoothness {width}")
    return figure


def compare(axes, name, u, y, n_models):
    for column, (variant, threshold) in zip(axes.T, VARIANTS.items(), strict=True):
        model = HilomotRegressor(n_models, min_activation=threshold, sharpening="uniform").fit(u, y)
        error, least = nrmse(model, u, y), model.rules()["activation"].min()
        print(f"{name}, {variant}: NRMSE {error:.2%}, least activation {least:.2f}")
        draw_fit(*column, model, u, y, f"{variant}: NRMSE {error:.2%}")
        yield variant, model
    axes[0, 0].legend()


def hyperbola():
    """Figure 8."""
    figure, u = Figure((10, 5), layout="constrained"), np.linspace(0, 1, 100)[:, None]
    list(
        compare(
            figure.subplots(2, 2, sharex=True, sharey="row"), "Hyperbola", u, 1 / (0.1 + u[:, 0]), 5
        )
    )
    return figure


def step():
    """Figure 9. The paper gives no formula for its process, so this is one of like shape."""
    figure, u = Figure((12, 5), layout="constrained"), np.linspace(0, 1, 1000)[:, None]
    y = np.tanh(60 * (u[:, 0] - 0.5)) + u[:, 0] / 2
    fits, rest = figure.subfigures(1, 2, width_ratios=(2, 1))
    convergence = rest.subplots()
    for variant, model in compare(fits.subplots(2, 2, sharex=True, sharey="row"), "Step", u, y, 10):
        convergence.semilogy(
            model.history_["n_models"], model.history_["rmse"] / y.std(), "o-", label=variant
        )
    convergence.set(title="Convergence", xlabel="local models", ylabel="NRMSE")
    convergence.legend()
    return figure


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for example in (reactivation, smoothness, hyperbola, step):
        example().savefig(folder / f"{example.__name__}.png", dpi=80)
