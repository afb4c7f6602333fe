"""The report: one HTML page with a verdict, live slices, figures and rules."""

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

# A caption says what to look for in a figure.
_CAPTIONS: dict[Callable[..., Any], str] = {
    plot.slices: "Slices through a central point.",
    plot.predictions: "Measured against predicted ({rows}).",
    plot.residuals: "Residuals. A pattern here is something that the model has missed.",
    plot.surface: "The output over the two most relevant inputs, with any others where the "
    "sliders start.",
    plot.partition: "The local model that counts most at each point of that plane.",
    plot.relevance: "How much the model relies on each input.",
    plot.local_models: "The local models.",
    plot.validities: "Their validities.",
    plot.sizes: "The error against the number of local models.",
    plot.tree: "The splits, by their main input; a plus marks further ones. A leaf's area is its "
    "share of the rows.",
    plot.simulation: "A free run: the model sees the inputs, and only the first outputs.",
    plot.step_responses: "Responses to small steps from several levels. A linear plant's would "
    "coincide.",
    plot.correlations: "Correlations of the one-step residuals. Bars past the grey bound are more "
    "than chance.",
    plot.poles: "Poles at the local models' centres. Outside the circle, the plant is locally "
    "unstable.",
}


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
        drawings = _static(model, rows)
    is_live = not isinstance(view.network.features.basis, UserBasis)  # which no page can run
    code, facts = explorer(Subject.of(model), Y) if is_live else ("", {})
    loader = jinja2.PackageLoader("lmnet.report")
    pages = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    page = pages.get_template("report.html.jinja").render(
        title=", ".join(view.outputs.names),
        version=__version__,
        verdict=verdict,
        code=code,
        facts=facts,
        figures=[_figure(draw, verdict.rows) for draw in drawings],
        summary=model.summary(),
        rules=first_rules(model),
    )
    write_atomically(path, page.encode())


def _static(model: Any, rows: Rows) -> Iterator[partial[Any]]:
    """The calls that draw a static model's figures."""
    view = model.view()
    n_moving = np.count_nonzero(np.less(*view.ranges))
    shown = range(min(len(view.outputs), _PICTURED_OUTPUTS))
    for o in shown:
        if isinstance(view.network.features.basis, UserBasis) and n_moving:
            yield partial(plot.slices, model, output=o)
        yield partial(plot.predictions, model, rows.X, rows.Y, output=o)
        yield partial(plot.residuals, model, rows.X, rows.Y, output=o)
    if n_moving > 1:
        yield from (partial(plot.surface, model, output=o) for o in shown)
        yield partial(plot.partition, model)
        yield partial(plot.relevance, model)
    elif n_moving:
        yield partial(plot.local_models, model)
        yield partial(plot.validities, model)
    if len(model.history_) > 1:
        yield partial(plot.sizes, model)
    if (tree := view.network.members[0].partition.tree) and 1 < tree.n_leaves <= _MOST_TREE_LEAVES:
        yield partial(plot.tree, model)


def _dynamic(model: Any, u: Any, y: Any) -> Iterator[partial[Any]]:
    """The calls that draw a dynamic model's figures."""
    view = model.view()
    yield partial(plot.simulation, model, u, y)
    for o in range(min(len(view.outputs), _PICTURED_OUTPUTS)):
        if np.less(*view.ranges).any():
            yield partial(plot.step_responses, model, output=o)
        yield partial(plot.correlations, model, u, y, output=o)
    yield partial(plot.poles, model)
    yield partial(plot.sizes, model)


def _figure(draw: partial[Any], rows: str) -> dict[str, Any]:
    """A figure as SVG with its caption, drawn apart from pyplot and the user's style."""
    # Text stays text, so that the browser finds its glyphs.
    style: Any = {"svg.fonttype": "none", "svg.hashsalt": "lmnet"}
    token, image = FIGURE_MAKER.set(Figure), io.BytesIO()
    quiet = warnings.catch_warnings(action="ignore", category=UserWarning)
    try:
        with matplotlib.style.context(["default", style]), quiet:
            figure = np.ravel(draw())[0].figure
            figure.savefig(image, format="svg", dpi=130, metadata={"Date": None})
    finally:
        FIGURE_MAKER.reset(token)
    caption, svg = _CAPTIONS[draw.func].format(rows=rows), base64.b64encode(image.getvalue())
    return {"caption": caption, "image": svg.decode(), "is_wide": figure.get_figwidth() > 7}
