"""The Gaussian bell."""


def gaussian(square: float) -> float:
    return -0.5 * square
