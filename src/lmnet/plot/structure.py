"""Figures of a static model's tree, and of the relevance of its inputs."""

from typing import Any

import numpy as np
from matplotlib.ticker import PercentFormatter

from lmnet.model.partitions.gates import GateTree
from lmnet.model.partitions.tree import children
from lmnet.plot import canvas
from lmnet.plot.canvas import FAINT, MODEL, label, static_view

_LETTERS = 14
_MOST_BARS = 20
_MOST_LABELS = 14
_MOST_NUMBERS = 50


def relevance(model: Any, *, ax: Any = None) -> Any:
    """The share of the model's sensitivity that each of the 20 most relevant inputs has."""
    view = static_view(model)
    inputs, shares = view.inputs, view.relevance
    order = np.argsort(-shares, kind="stable")[:_MOST_BARS][::-1]
    ax = canvas.single(ax, (5.6, 0.36 * len(order) + 0.8))
    bars = ax.barh(np.arange(len(order)), shares[order], 0.7, color=MODEL)
    ax.bar_label(bars, fmt="{:.0%}", padding=3)
    ax.set_yticks(np.arange(len(order)), [label(inputs, j) for j in order])
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    which = f" ({len(order)} of {len(shares)} inputs)" if len(order) < len(shares) else ""
    ax.set_xlabel(f"Relevance{which}")
    return ax


def tree(model: Any, *, member: int = 0, ax: Any = None) -> Any:
    """The tree of splits, the largest of which are named after their main input.

    A plus marks an oblique split. A leaf has its rule's number, and its area shows its share of
    the rows.
    """
    view = static_view(model)
    chosen, first = canvas.member_of(view, member)
    shape = chosen.partition.tree
    if shape is None:
        raise ValueError("this model's partition is not a tree")
    names = [view.inputs.names[j] for j in view.network.features.premise]
    ax = canvas.single(ax, (float(np.clip(0.45 * shape.n_leaves, 6, 13)), 4.2))
    x, y = shape.spans.mean(axis=1), np.zeros(len(shape.spans))
    for k in reversed(range(len(shape.splits))):
        x[shape.splits[k]] = x[list(children(k))].mean()
    font, box = {"ha": "center", "fontsize": "small"}, {"fc": "w", "ec": FAINT, "boxstyle": "round"}
    for k, node in enumerate(shape.splits):
        left, right = children(k)
        y[[left, right]] = y[node] - 1
        ax.plot(x[[left, left, right, right]], y[[left, node, node, right]], color=FAINT, lw=1)
        if len(shape.splits) <= _MOST_LABELS or np.ptp(shape.spans[node]) > shape.n_leaves / 6:
            text = _split_label(chosen.partition, k, names)
            ax.text(x[node], y[node], text, va="center", bbox=box, **font)
    leaves, areas = shape.leaves, 10 + 240 * chosen.mass / chosen.mass.max()
    ax.scatter(x[leaves], y[leaves], areas, MODEL, linewidths=0, zorder=3)
    for number, node in enumerate(leaves if len(leaves) <= _MOST_NUMBERS else (), first):
        ax.annotate(str(number), (x[node], y[node]), (0, -19), textcoords="offset points", **font)
    ax.margins(0.06, 0.12)
    ax.set_axis_off()
    return ax


def _split_label(partition: Any, k: int, names: list[str]) -> str:
    """The name of the premise input that weighs most in split k, with a plus if others count."""
    if isinstance(partition, GateTree):
        weights = np.abs(partition.gates[k, 1:])
        is_oblique = bool(np.count_nonzero(weights > 0.3 * weights.max()) > 1)
    else:
        left, right = (partition.centres[slice(*partition.tree.spans[c])] for c in children(k))
        weights, is_oblique = np.abs(left.mean(axis=0) - right.mean(axis=0)), False
    name = names[weights.argmax()]
    name = name if len(name) <= _LETTERS else name[: _LETTERS - 1].rstrip() + "…"
    return canvas.plain(name) + (" +" if is_oblique else "")
