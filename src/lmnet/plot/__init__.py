"""Matplotlib figures of models.

Each function draws on `ax`, or on a new figure, and returns the axes. One with several panels takes
and returns an array of them. Inputs and outputs are given by name or position.
"""

from lmnet.plot.dynamics import correlations, poles, simulation, step_responses
from lmnet.plot.errors import predictions, progress, residuals, sizes
from lmnet.plot.sections import local_models, partition, slices, surface, validities
from lmnet.plot.structure import relevance, tree

__all__ = [
    "correlations",
    "local_models",
    "partition",
    "poles",
    "predictions",
    "progress",
    "relevance",
    "residuals",
    "simulation",
    "sizes",
    "slices",
    "step_responses",
    "surface",
    "tree",
    "validities",
]
