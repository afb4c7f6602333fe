"""Putting the page together."""

import base64
import io
import os
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jinja2
import matplotlib.style
import numpy as np
from matplotlib.figure import Figure

from lmnet import plot
from lmnet.estimation.data import Rows
from lmnet.explain.summary import first_rules
from lmnet.export.subject import Subject
from lmnet.io.atomic import write_atomically
from lmnet.model.features.bases import UserBasis
from lmnet.plot.canvas import FIGURE_MAKER
from lmnet.report.explorer import explorer
from lmnet.report.verdict import dynamic_verdict, static_verdict
from lmnet.version import __version__
from lmnet.views import DynamicView, view_of

_PICTURED_OUTPUTS = 4
_MOST_TREE_LEAVES = 60

Drawing = tuple[str, Callable[[], Any]]  # a caption, and what draws it


def write_report(model: Any, X: Any, y: Any, path: str | os.PathLike[str]) -> None:
    """Write one HTML file about a model and some measurements; for a dynamic model, X is u.

    The measurements may be the training data or new ones. If they are the training data of a
    static model that has not been assessed, copies of it are fitted to measure its error.
    """
    view = view_of(model, "write_report takes an lmnet model first, but got")
    if isinstance(view, DynamicView):
        verdict, drawings = dynamic_verdict(model, X, y), _dynamic(model, X, y)
        Y = np.vstack([outputs for _, outputs in view.read_runs(X, y)])
    else:
        rows = view.read_rows(X, y)
        verdict, Y = static_verdict(model, rows), rows.Y
        drawings = _static(model, rows, verdict.rows)
    is_live = not isinstance(view.network.features.basis, UserBasis)  # which no page can run
    code, facts = explorer(Subject.of(model), Y) if is_live else ("", {})
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("lmnet.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("report.html.jinja").render(
        title=", ".join(view.outputs.names),
        version=__version__,
        verdict=verdict,
        code=code,
        facts=facts,
        figures=[_figure(*drawing) for drawing in drawings],
        summary=model.summary(),
        rules=first_rules(model),
    )
    write_atomically(path, page.encode())


def _static(model: Any, rows: Rows, what: str) -> Iterator[Drawing]:
    network, (low, high) = model.network_, model.record_.ranges
    n_moving, shown = (
        np.count_nonzero(np.less(low, high)),
        range(min(len(network.outputs), _PICTURED_OUTPUTS)),
    )
    for o in shown:
        if isinstance(network.features.basis, UserBasis) and n_moving:
            yield "Slices through a central point.", partial(plot.slices, model, output=o)
        yield (
            f"Measured against predicted ({what}).",
            partial(plot.predictions, model, rows.X, rows.Y, output=o),
        )
        yield (
            "Residuals. A pattern here is something that the model has missed.",
            partial(plot.residuals, model, rows.X, rows.Y, output=o),
        )
    if n_moving > 1:
        for o in shown:
            yield (
                "The output over the two most relevant inputs, with any others where the "
                "sliders start.",
                partial(plot.surface, model, output=o),
            )
        yield (
            "The local model that counts most at each point of that plane.",
            partial(plot.partition, model),
        )
        yield "How much the model relies on each input.", partial(plot.relevance, model)
    elif n_moving:
        yield "The local models.", partial(plot.local_models, model)
        yield "Their validities.", partial(plot.validities, model)
    if len(model.history_) > 1:
        yield "The error as the network grew.", partial(plot.sizes, model)
    if (tree := network.members[0].partition.tree) and 1 < tree.n_leaves <= _MOST_TREE_LEAVES:
        yield (
            "The splits, by their main input; a plus marks further ones. A leaf's area is "
            "its share of the rows.",
            partial(plot.tree, model),
        )


def _dynamic(model: Any, u: Any, y: Any) -> Iterator[Drawing]:
    system = model.system_
    yield (
        "A free run: the model sees the inputs, and only the first outputs.",
        partial(plot.simulation, model, u, y),
    )
    for o in range(min(len(system.outputs), _PICTURED_OUTPUTS)):
        if np.ptp(system.input_ranges, axis=0).any():
            yield (
                "Responses to small steps from several levels. A linear plant's would coincide.",
                partial(plot.step_responses, model, output=o),
            )
        yield (
            "Correlations of the one-step residuals. Bars past the grey bound are more "
            "than chance.",
            partial(plot.correlations, model, u, y, output=o),
        )
    yield (
        "Poles at the local models' centres. Outside the circle, the plant is locally unstable.",
        partial(plot.poles, model),
    )
    yield "The best forms that were tried.", partial(plot.sizes, model)


def _figure(caption: str, draw: Callable[[], Any]) -> dict[str, Any]:
    """Apart from pyplot and the user's style. Text stays text, so the browser finds its glyphs."""
    token, image = FIGURE_MAKER.set(Figure), io.BytesIO()
    try:
        with (
            matplotlib.style.context(
                ["default", {"svg.fonttype": "none", "svg.hashsalt": "lmnet"}]
            ),
            warnings.catch_warnings(action="ignore", category=UserWarning),
        ):
            figure = np.ravel(draw())[0].figure
            figure.savefig(image, format="svg", dpi=130, metadata={"Date": None})
    finally:
        FIGURE_MAKER.reset(token)
    return {
        "caption": caption,
        "image": base64.b64encode(image.getvalue()).decode(),
        "is_wide": figure.get_figwidth() > 7,
    }
