"""What each option may be. One word means one thing in every class, so there is one table."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from lmnet.arguments.tables import Columns
from lmnet.model.arrays import Floats, require
from lmnet.model.limits import MAX_CHILDREN, MAX_DEGREE, MAX_MEMBERS, MAX_MODELS, MAX_STEPS


@dataclass(kw_only=True, repr=False, eq=False)
class CommonOptions:
    """The options of every regressor. `HilomotRegressor` describes them."""

    degree: int = 1
    basis: Callable[[Floats], Any] | None = None
    premise: Columns = None
    consequent: Columns = None
    random_state: Any = 0
    n_jobs: int | None = -1
    verbose: bool = False


class Allowed(NamedTuple):
    """The values that an option may take, in words and as a test."""

    text: str
    test: Callable[[Any], bool]

    def or_none(self) -> "Allowed":
        return Allowed(f"{self.text}, or None", lambda value: value is None or self.test(value))

    def check(self, name: str, value: Any) -> None:
        if not self.test(value):
            raise ValueError(f"{name} should be {self.text}, but is {value!r}")


def is_whole(value: Any) -> bool:
    return isinstance(value, Integral)


def whole(low: int, high: int) -> Allowed:
    text = f"a whole number from {low} to {high:,}"
    return Allowed(text, lambda value: is_whole(value) and low <= int(value) <= high)


def number(text: str, test: Callable[[float], bool]) -> Allowed:
    text = f"a number {text}"
    return Allowed(text, lambda v: isinstance(v, Real) and math.isfinite(v) and test(float(v)))


def one_of(*choices: str) -> Allowed:
    return Allowed(" or ".join(map(repr, choices)), lambda v: isinstance(v, str) and v in choices)


def _are_positive(value: Any) -> bool:
    values = np.asarray(list(value.values()) if isinstance(value, Mapping) else value)
    is_list = values.dtype.kind in "fiu" and values.ndim < 2 and values.size > 0
    return is_list and bool(np.all(np.isfinite(values) & (values > 0)))


def tolerances(given: Any, outputs: Sequence[str]) -> Floats:
    """The tolerances (outputs,), from a number, a list, or a dict or series by name."""
    if hasattr(given, "keys"):
        named = {str(name): value for name, value in given.items()}
        if set(named) != set(outputs):
            raise ValueError(f"tolerance names {list(named)}, but the outputs are {list(outputs)}")
        given = [named[name] for name in outputs]
    values = np.array(given, dtype=float, ndmin=1)
    refusal = f"tolerance has {len(values)} entries, but there are {len(outputs)} outputs"
    require(len(values) in (1, len(outputs)), refusal)
    return np.resize(values, len(outputs))


FLAG = Allowed("True or False", lambda value: isinstance(value, Integral | np.bool_))
_SHARE = number("above 0 and below 1", lambda value: 0 < value < 1)
_is_device = re.compile(r"cpu|cuda(:\d+)?").fullmatch

OPTIONS = {
    "n_models": whole(1, MAX_MODELS).or_none(),
    "max_models": whole(1, MAX_MODELS),
    "degree": whole(0, MAX_DEGREE),
    "basis": Allowed("a function of the consequent inputs", callable).or_none(),
    "estimation": one_of("local", "global", "hybrid"),
    "ridge": number("of at least 0", lambda value: value >= 0),
    "smoothness": number("from 0.01 to 100", lambda value: 0.01 <= value <= 100),
    "min_activation": _SHARE.or_none(),
    "sharpening": one_of("softest", "uniform"),
    "n_members": whole(1, MAX_MEMBERS),
    "locality": number("from 0 to 1,000", lambda value: 0 <= value <= 1000),
    "time_limit": number("of seconds above 0", lambda value: value > 0).or_none(),
    "n_jobs": Allowed("a whole number other than 0", lambda v: is_whole(v) and v != 0).or_none(),
    "level": _SHARE,
    "forgetting": number("above 0 and at most 1", lambda value: 0 < value <= 1),
    "dt": number("above 0", lambda value: value > 0).or_none(),
    "horizon": whole(1, MAX_STEPS),
    "steps": whole(1, MAX_STEPS),
    "warm_up": whole(1, MAX_STEPS),
    "max_lag": whole(1, 10_000),
    "margin": number("from 0 to 1,000", lambda value: 0 <= value <= 1000),
    "rise": _SHARE,
    "tolerance": Allowed("a number above 0, or one for each output", _are_positive).or_none(),
    "min_size": number("from 1e-9 to 1", lambda value: 1e-9 <= value <= 1),
    "n_children": whole(2, MAX_CHILDREN),
    "select": one_of("worst", "siblings", "all", "random"),
    "axis": one_of("gain", "weights", "all"),
    "hard_limits": FLAG,
    "resolution": whole(1, 10**9).or_none(),
    "layout": one_of("grid", "offset"),
    "clustering": one_of("gustafson-kessel", "gath-geva", "k-means"),
    "device": Allowed("'cpu' or 'cuda'", lambda v: isinstance(v, str) and bool(_is_device(v))),
    "robust": FLAG,
    "warp": FLAG,
    "oblique": FLAG,
    "warm_start": FLAG,
    "verbose": FLAG,
}


def check_options(options: dict[str, Any], allowed: dict[str, Allowed] = OPTIONS) -> None:
    for name, value in options.items():
        if name in allowed:
            allowed[name].check(name, value)


def seed_of(random_state: Any) -> int:
    """A seed from a number, a `RandomState` or None, as in scikit-learn."""
    return int(check_random_state(random_state).randint(2**31))
