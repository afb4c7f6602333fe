"""How a static model is built, and what it relies on."""

from typing import Any

import numpy as np
from matplotlib.ticker import PercentFormatter

from lmnet.model.arrays import require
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
    inputs, shares = static_view(model).network.inputs, model.relevance_["total"].to_numpy()
    order = np.argsort(-shares, kind="stable")[:_MOST_BARS][::-1]
    ax = canvas.single(ax, (5.6, 0.36 * len(order) + 0.8))
    ax.bar_label(
        ax.barh(np.arange(len(order)), shares[order], 0.7, color=MODEL), fmt="{:.0%}", padding=3
    )
    ax.set_yticks(np.arange(len(order)), [label(inputs, j) for j in order])
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.set_xlabel(
        "Relevance" + f" ({len(order)} of {len(shares)} inputs)" * (len(order) < len(shares))
    )
    return ax


def tree(model: Any, *, member: int = 0, ax: Any = None) -> Any:
    """The splits from the root down, the largest named after the input that matters most in them.
    A plus marks an oblique one. A leaf has its rule's number, and an area that shows its share of
    the rows."""
    own, first = canvas.member_of(model, member)
    partition: Any = own.partition
    shape, features = partition.tree, model.network_.features
    require(shape is not None, "this model's partition is not a tree")
    ax = canvas.single(ax, (float(np.clip(0.45 * shape.n_leaves, 6, 13)), 4.2))
    x, depth = shape.spans.mean(axis=1), np.zeros(len(shape.spans))
    for k in reversed(range(len(shape.splits))):
        x[shape.splits[k]] = x[list(children(k))].mean()
    widths = np.diff(shape.spans[shape.splits], axis=1).ravel()
    for k, node in enumerate(shape.splits):
        left, right = children(k)
        depth[[left, right]] = depth[node] + 1
        ax.plot(
            x[[left, left, right, right]],
            -depth[[left, node, node, right]],
            color=FAINT,
            linewidth=1,
        )
        if len(widths) <= _MOST_LABELS or widths[k] > shape.n_leaves / 6:
            if isinstance(partition, GateTree):
                pull = np.abs(partition.gates[k, 1:])
            else:
                pull = np.abs(
                    np.subtract(
                        *(
                            partition.centres[slice(*shape.spans[side])].mean(axis=0)
                            for side in (left, right)
                        )
                    )
                )
            name = features.inputs.names[features.premise[pull.argmax()]]
            name = canvas.plain(
                name if len(name) <= _LETTERS else name[: _LETTERS - 1].rstrip() + "…"
            )
            others = " +" * bool(
                isinstance(partition, GateTree) and np.count_nonzero(pull > 0.3 * pull.max()) > 1
            )
            ax.text(
                x[node],
                -depth[node],
                name + others,
                ha="center",
                va="center",
                fontsize="small",
                bbox={"fc": "white", "ec": FAINT, "boxstyle": "round"},
            )
    is_numbered, leaves = shape.n_leaves <= _MOST_NUMBERS, shape.leaves
    ax.scatter(
        x[leaves],
        -depth[leaves],
        10 + 240 * own.mass / own.mass.max(),
        MODEL,
        linewidths=0,
        zorder=3,
    )
    for i, node in enumerate(leaves if is_numbered else ()):
        ax.annotate(
            str(first + i),
            (x[node], -depth[node]),
            (0, -19),
            textcoords="offset points",
            ha="center",
            fontsize="small",
        )
    ax.margins(0.06, 0.12)
    ax.set_axis_off()
    return ax
