"""What all figures share: axes, colours and labels."""

import importlib
import math
import textwrap
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import numpy as np

from lmnet.arguments.options import whole
from lmnet.arguments.tables import select
from lmnet.dynamic.fitted import FittedSystem
from lmnet.explain.summary import labels
from lmnet.model.arrays import require
from lmnet.model.features.features import Signals
from lmnet.model.member import Member
from lmnet.model.system import Channels
from lmnet.regressors.fitted import FittedNetwork
from lmnet.views import DynamicView, StaticView

MODEL, MEASURED, ALERT, FAINT = "#1763a6", "#30343a", "#d1571c", "#9aa1a9"
MOST_PANELS = 12

# Makes a figure from its options, in place of pyplot.
FIGURE_MAKER: ContextVar[Callable[..., Any] | None] = ContextVar("figure_maker", default=None)


def panels(
    ax: Any, count: int, columns: int = 4, size: tuple[float, float] = (2.7, 2.4), **shared: Any
) -> Any:
    """An array of axes, (count,): those given in `ax`, or else those of a new figure."""
    if ax is not None:
        given = np.ravel(ax)
        require(len(given) >= count, f"ax should hold {count} axes, but holds {len(given)}")
        return given[:count]
    make = FIGURE_MAKER.get() or importlib.import_module("matplotlib.pyplot").figure
    rows = math.ceil(count / columns)
    columns = math.ceil(count / rows)
    inches = max(size[0] * columns, 4.4), max(size[1] * rows, 3.2)
    figure = make(figsize=inches, layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **shared).ravel()
    for spare in axes[count:]:
        spare.remove()
    for panel in axes[:count]:
        panel.spines[["top", "right"]].set_visible(False)
    return axes[:count]


def single(ax: Any, size: tuple[float, float] = (5.6, 4.0)) -> Any:
    """`ax`, or else the axes of a new figure."""
    return panels(ax, 1, size=size)[0]


def plain(text: str, width: int = 34) -> str:
    """A user's text, wrapped, and with no dollar sign starting mathematics."""
    return textwrap.fill(text, width, max_lines=3, placeholder="…").replace("$", r"\$")


def label(signals: Signals | Channels, position: int, width: int = 34) -> str:
    """The name and unit of a signal, for an axis."""
    return plain(labels(signals)[position], width)


def position(signals: Signals | Channels, given: Any, option: str) -> int:
    """The position of the signal that an option gives by name or position."""
    return int(select([given], signals.names, option)[0])


def static_view(model: Any) -> StaticView:
    if not isinstance(model, FittedNetwork):
        raise ValueError(f"this figure is of a static model, not of a {type(model).__name__}")
    return model.view()


def dynamic_view(model: Any) -> DynamicView:
    if not isinstance(model, FittedSystem):
        raise ValueError(f"this figure is of a dynamic model, not of a {type(model).__name__}")
    return model.view()


def member_of(view: StaticView, number: int) -> tuple[Member, int]:
    """A member of a static model's committee, and the number of its first rule."""
    members = view.network.members
    whole(0, len(members) - 1).check("member", number)
    return members[number], sum(member.partition.n_models for member in members[:number])
