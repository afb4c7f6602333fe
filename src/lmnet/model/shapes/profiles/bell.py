"""The Gaussian bell, for very smooth functions."""

from numpy import exp

REACH = 1000.0


def bell(square: float) -> float:
    return exp(-0.5 * square)
