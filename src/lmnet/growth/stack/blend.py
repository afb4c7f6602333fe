"""How much of an output the trees of a stack give, and how much its radial units."""

import numpy as np
from msgspec.structs import replace

from lmnet.estimation.radial.evidence import MANY_ROWS, Observations
from lmnet.growth.stack.radial import fit_radial
from lmnet.growth.stack.tree_errors import TreeErrors
from lmnet.model.arrays import Floats
from lmnet.model.radial import Radial
from lmnet.selection.splitter import MOST_BLOCKS, Folds
from lmnet.selection.stacking import stacking_weights


def with_radial_units(
    trees: TreeErrors, output: int, folds: Folds
) -> tuple[float, Radial, Floats, Floats]:
    """The trees' share and the units; and the held-out rows' errors and posterior variances."""
    data, rows, weights, far = trees.data, trees.rows, trees.weights[output], trees.far[output]
    fit = fit_radial(Observations(data.z.T, data.y[output], weights, folds.group), folds, output)
    units, roots = fit.units, np.sqrt(weights)
    between = trees.between[:, output]
    of_units = fit.optimism(len(data)) * fit.far_errors[rows]
    # The trees' mean errs less than one of them, by their variance (Krogh and Vedelsby, 1995).
    gain = max(1 - between.var(axis=0).mean() / (np.square(far).mean() + 1e-300), 0.5)
    errors = np.array([np.sqrt(gain) * far, of_units]) * roots[rows]
    first = slice(trees.near.shape[1])
    near = np.array([trees.near[output], fit.near_errors[first]]) * roots[first]

    # Between the levels of a grid no hold-out can see. There the posterior is believed, but not
    # if it is surer than the trees and the units agree.
    open_variance = units.posterior_variance(trees.midpoints).mean()
    apart = np.square(between.mean(axis=0) - units.respond(trees.midpoints)).mean()
    factor = max((apart - np.square(errors).mean(axis=1).sum()) / (open_variance + 1e-30), 1.0)
    variances = factor * fit.far_variances[rows]
    unseen = max(factor * open_variance - variances.mean(), 0.0)

    near_if_grouped = None if folds.are_single else near
    share, rest = stacking_weights(errors, near_if_grouped, folds.group[rows], unseen)
    if len(data) > MANY_ROWS and rest < share:  # there the units cost most of the time, for little
        share, rest = 1.0, 0.0
    # The band allows for the optimism once more, now for the independent measurements alone.
    of_units *= fit.optimism(len(data) if folds.are_single else min(folds.n_groups, MOST_BLOCKS))
    units = replace(units, weights=rest * units.weights, variance=factor * units.variance)
    return share, units, share * far + rest * of_units, variances
