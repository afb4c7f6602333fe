"""What all figures share: axes, colours and labels."""

import importlib
import math
import textwrap
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import numpy as np

from lmnet.arguments.options import check_options, whole
from lmnet.arguments.tables import select
from lmnet.dynamic.fitted import FittedSystem
from lmnet.explain.summary import labels
from lmnet.model.arrays import Ints, require
from lmnet.model.features.features import Signals
from lmnet.model.member import Member
from lmnet.model.system import Channels
from lmnet.regressors.fitted import FittedNetwork
from lmnet.views import DynamicView, StaticView

MODEL, MEASURED, ALERT, FAINT = "#1763a6", "#30343a", "#d1571c", "#9aa1a9"
MOST_PANELS = 12
_MOST_POINTS = 4000

# Makes a figure from its options, in place of pyplot.
FIGURE_MAKER: ContextVar[Callable[..., Any] | None] = ContextVar("figure_maker", default=None)


def panels(
    ax: Any, count: int, columns: int = 4, size: tuple[float, float] = (2.7, 2.4), **shared: Any
) -> Any:
    """A flat array of so many axes."""
    if ax is not None:
        given = np.ravel(ax)
        require(len(given) >= count, f"ax should hold {count} axes, but holds {len(given)}")
        return given[:count]
    make = FIGURE_MAKER.get() or importlib.import_module("matplotlib.pyplot").figure
    rows = math.ceil(count / columns)
    columns = math.ceil(count / rows)
    figure = make(
        figsize=(max(size[0] * columns, 4.4), max(size[1] * rows, 3.2)), layout="constrained"
    )
    axes = figure.subplots(rows, columns, squeeze=False, **shared).ravel()
    for spare in axes[count:]:
        spare.remove()
    for own in axes[:count]:
        own.spines[["top", "right"]].set_visible(False)
    return axes[:count]


def single(ax: Any, size: tuple[float, float] = (5.6, 4.0)) -> Any:
    return panels(ax, 1, size=size)[0]


def plain(text: str, width: int = 34) -> str:
    """A user's text, wrapped, and with no dollar sign starting mathematics."""
    return textwrap.fill(text, width, max_lines=3, placeholder="…").replace("$", r"\$")


def label(signals: Signals | Channels, position: int, width: int = 34) -> str:
    return plain(labels(signals)[position], width)


def position(signals: Signals | Channels, given: Any, option: str) -> int:
    return int(select([given], signals.names, option)[0])


def thinned(n_rows: int) -> Ints:
    """A random sample of rows that a scatter plot can show."""
    return np.sort(
        np.random.default_rng(0).choice(n_rows, min(n_rows, _MOST_POINTS), replace=False)
    )


def dots(ax: Any, x: Any, y: Any, color: str = MODEL, **options: Any) -> None:
    crowded = len(x) > 500
    ax.scatter(
        x,
        y,
        6 if crowded else 14,
        color,
        alpha=0.35 if crowded else 0.7,
        linewidths=0,
        rasterized=crowded,
        **options,
    )


def static_view(model: Any) -> StaticView:
    if not isinstance(model, FittedNetwork):
        raise ValueError(f"this figure is of a static model, not of a {type(model).__name__}")
    return model.view()


def dynamic_view(model: Any) -> DynamicView:
    if not isinstance(model, FittedSystem):
        raise ValueError(f"this figure is of a dynamic model, not of a {type(model).__name__}")
    return model.view()


def member_of(model: Any, number: int) -> tuple[Member, int]:
    """Also gives the number of its first rule."""
    members = static_view(model).network.members
    check_options({"member": number}, {"member": whole(0, len(members) - 1)})
    return members[number], sum(own.partition.n_models for own in members[:number])
