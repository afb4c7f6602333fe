"""The flank of a cos² bump."""

from numpy import pi, sin

REACH = 0.5


def ramp(argument: float) -> float:
    return 0.5 + 0.5 * sin(pi * argument)
