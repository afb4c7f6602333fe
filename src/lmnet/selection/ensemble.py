"""The rule by which fits are combined: an equal average, without those that have failed."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

AnyFit = TypeVar("AnyFit")
FAILURE = np.log(2.5)  # an RMSE this many times the usual one is no longer bad luck


def ensemble(fits: Sequence[AnyFit], errors: Sequence[float]) -> list[AnyFit]:
    """The fits to average, given the logarithm of each one's estimated RMSE on new data.

    One failure would take the average with it, while the others' errors partly cancel.
    """
    usual = np.quantile(errors, 0.5, method="lower")
    return [fit for fit, error in zip(fits, errors, strict=True) if error <= usual + FAILURE]
