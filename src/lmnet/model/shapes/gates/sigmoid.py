"""The logistic function."""

from numpy import exp

COLUMN = "gate"
REACH = 72.0


def sigmoid(argument: float) -> float:
    return 1 / (1 + exp(-argument))
