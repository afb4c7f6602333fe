"""Finding validities that rise again far from their centres, a side effect of normalising."""

import numpy as np
import pandas as pd

from lmnet.model.arrays import Floats
from lmnet.model.network import Network
from lmnet.model.partitions.gaussians import Gaussians

_RAYS = 200
_STEPS = 48


def find_reactivation(network: Network, margin: float, rise: float) -> pd.DataFrame:
    """A row for each rule whose validity falls and then rises again by `rise`.

    Rays run from each centre to the walls of the domain's box, widened by `margin` ranges.
    A product of sigmoids, ramps or bumps is log-concave, so along a line it has one peak. Only
    normalised Gaussians can have a second, and only they need to be searched.
    """
    inputs, premise, (member, *_) = network.inputs, network.features.premise, network.members
    found = []
    if isinstance(partition := member.partition, Gaussians):
        low, high = network.domain.low[premise], network.domain.high[premise]
        walls = _walls(low - margin * (high - low), high + margin * (high - low))
        along = np.linspace(0, 1, _STEPS)[:, None, None]
        for rule, centre in enumerate(inputs.scaling.apply(member.centres).T):
            points = centre[premise] + along * (walls - centre[premise])
            z = points.reshape(-1, len(premise)).T.copy()
            validity = partition.validity(z)[rule].reshape(_STEPS, -1)
            has_fallen = validity < np.maximum.accumulate(validity) - rise / 2
            dips = np.minimum.accumulate(np.where(has_fallen, validity, np.inf))
            step, ray = np.unravel_index((validity - dips).round(2).argmax(), validity.shape)
            dip, peak = dips[step, ray], validity[step, ray]
            if peak - dip >= rise:
                centre[premise] = points[step, ray]
                place = inputs.scaling.undo(centre[:, None])
                found.append([rule, dip, peak, network.in_domain(place)[0], *place[0]])
    places = [f"at[{name}]" for name in inputs.names]
    return pd.DataFrame(found, columns=["rule", "dip", "peak", "in_domain", *places])


def _walls(low: Floats, high: Floats) -> Floats:
    """Random points (rays, axes) on the surface of a box."""
    directions = np.random.default_rng(0).uniform(-1, 1, (_RAYS, len(low)))
    directions = np.unique(directions / np.abs(directions).max(axis=1, keepdims=True), axis=0)
    return (low + high) / 2 + directions * (high - low) / 2
