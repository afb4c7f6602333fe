"""The shapes of validity functions. Each file in a folder here holds one, as a function
with the file's name, made of `+ - * /` and NumPy's exp, log, sqrt, sin, tanh and arcsinh."""

import functools
import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from lmnet.model.arrays import Floats
from lmnet.model.tracing import Duals, Vector

Folder = Literal["gates", "units", "profiles"]


@dataclass(frozen=True)
class Shape:
    """A gate or a unit. Calling it applies the formula to each entry of an array or `Vector`."""

    formula: Callable[[Any], Any]
    column: str  # its name in the rule table
    reach: float  # the formula's argument is held within this

    def __call__(self, x: Any) -> Any:
        return self.formula(x if self.reach == np.inf else x.clip(-self.reach, self.reach))

    def slope(self, x: Floats) -> Floats:
        """The derivative at each entry, or one number if they are all the same."""
        slope = self.formula(Vector(Duals(), (x.clip(-self.reach, self.reach), 1.0))).value[1]
        return slope if self.reach == np.inf else slope * (np.abs(x) < self.reach)

    @functools.cached_property
    def is_compact(self) -> bool:
        """Whether a gate closes fully, so that few local models are active at a point."""
        return bool(self.formula(-self.reach) == 0)

    @functools.cached_property
    def is_separable(self) -> bool:
        """Whether a unit's activation is a product over the axes."""
        return bool(self.formula(3.0) == self.formula(1.0) + self.formula(2.0))


@functools.cache
def catalogue(folder: Folder) -> dict[str, Shape]:
    """The shapes in a folder, by name."""
    package, shapes = importlib.import_module(f"{__name__}.{folder}"), {}
    for _, name, _ in pkgutil.iter_modules(package.__path__):
        file = vars(importlib.import_module(f"{package.__name__}.{name}"))
        shapes[name] = Shape(file[name], file.get("COLUMN", name), file.get("REACH", np.inf))
    return shapes


def find(folder: Folder, name: str) -> Shape:
    """The shape of a given name."""
    if name not in (shapes := catalogue(folder)):
        raise ValueError(f"'{name}' is not among the {folder}: {', '.join(shapes)}")
    return shapes[name]


ramp, sigmoid = find("gates", "ramp"), find("gates", "sigmoid")
