"""Matérn's function of order 5/2, for functions with two derivatives."""

from numpy import exp, sqrt

REACH = 1000.0


def matern(square: float) -> float:
    distance = sqrt(5 * square + 1e-30)  # a root has no slope at zero
    return (1 + distance + distance * distance / 3) * exp(-distance)
