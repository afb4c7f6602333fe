"""The rule table: a whole network in the user's names and units, enough to reproduce it."""

from collections.abc import Iterator
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from lmnet.model.arrays import Floats
from lmnet.model.bases import Polynomial
from lmnet.model.gates import GateTree
from lmnet.model.gaussians import Gaussians
from lmnet.model.network import Member, Network
from lmnet.model.scaling import Scaling
from lmnet.regressors import formulas

Row = dict[str, Any]


class Rules(pd.DataFrame):
    """A data frame that prints as IF-THEN rules. Any frame derived from it is a plain one."""

    def __repr__(self) -> str:
        if not {"if", "then", "share", "activation"} <= set(self.columns):
            return super().__repr__()
        return "\n\n".join(
            f"Rule {number}: {rule['share']:.1%} of the rows, activation {rule['activation']:.2f}\n"
            f"  IF   {rule['if']}\n  THEN {rule['then']}".replace(" AND ", "\n  AND  ")
            for number, rule in self.iterrows()
        )

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"


def rule_table(network: Network) -> Rules:
    """The columns are described in the manual, under "Reading a model"."""
    features = network.features
    scaling = features.scaling_of(features.premise)
    names = [network.inputs.names[j] for j in features.premise]
    rows: list[Row] = []
    for number, member in enumerate(network.members):
        premises = _PREMISES[type(member.partition)](member.partition, scaling, names)
        shares = member.mass / member.mass.sum()
        for share, (conditions, premise), (equations, consequent) in zip(
            shares, premises, _consequents(network, member), strict=True
        ):
            text = {"if": " AND ".join(conditions) or "always", "then": " AND ".join(equations)}
            rows.append(
                text
                | {"member": number, "weight": member.weight, "share": share, "activation": 0.0}
                | consequent
                | premise
            )
    table = Rules(rows, index=pd.RangeIndex(len(rows), name="rule"))
    table["activation"] = network.activations()
    table.attrs["units"] = {
        name: unit
        for signals in (network.inputs, network.outputs)
        for name, unit in zip(signals.names, signals.units, strict=True)
        if unit
    }
    return table


def _consequents(network: Network, member: Member) -> Iterator[tuple[list[str], Row]]:
    features, outputs = network.features, network.outputs
    inputs = [formulas.quoted(name) for name in network.inputs.names]
    labels = features.basis.labels([inputs[j] for j in features.consequent])
    if not isinstance(features.basis, Polynomial):
        labels = [formulas.quoted(label) for label in labels]
    expansion = features.basis.expansion(features.scaling_of(features.consequent))
    raw = member.coefficients @ expansion.T * outputs.scaling.scale[:, None]
    raw[:, :, 0] += outputs.scaling.offset
    targets = [formulas.quoted(name) for name in outputs.names]
    prefixes = [""] if len(targets) == 1 else [f"{target}: " for target in targets]
    for coefficients, centre, slopes in zip(
        raw, member.centres, network.gradient(member.centres), strict=True
    ):
        row: Row = {}
        for prefix, own in zip(prefixes, coefficients, strict=True):
            row[f"{prefix}intercept"] = own[0]
            row |= _columns(f"{prefix}coef", labels, own[1:])
        row |= _columns("centre", inputs, centre)
        for prefix, own in zip(prefixes, slopes, strict=True):
            row |= _columns(f"{prefix}slope", inputs, own)
        equations = [
            f"{target} = {formulas.weighted_sum(own[1:], labels, own[0])}"
            for target, own in zip(targets, coefficients, strict=True)
        ]
        yield equations, row


def _gate_premises(
    partition: GateTree, scaling: Scaling, names: list[str]
) -> Iterator[tuple[list[str], Row]]:
    labels = [formulas.quoted(name) for name in names]
    raw = partition.gates @ Polynomial(len(names), 1).expansion(scaling).T
    for sides in partition.tree.sides.T:
        planes = (raw * sides[:, None])[sides != 0]  # from the root down
        row: Row = {}
        for depth, plane in enumerate(planes, 1):
            row[f"gate{depth}"] = plane[0]
            row |= _columns(f"gate{depth}", labels, plane[1:])
        yield formulas.half_spaces(planes, scaling.scale, labels), row


def _gaussian_premises(
    partition: Gaussians, scaling: Scaling, names: list[str]
) -> Iterator[tuple[list[str], Row]]:
    labels = [formulas.quoted(name) for name in names]
    low, high = partition.boxes
    # The outermost boxes reach to infinity.
    low = np.where(low < low.min(axis=0) + 1e-10, -np.inf, low)
    high = np.where(high > high.max(axis=0) - 1e-10, np.inf, high)
    for start, end, mean, sigma in zip(
        scaling.undo(low.T),
        scaling.undo(high.T),
        scaling.undo(partition.centres.T),
        partition.sigmas * scaling.scale,
        strict=True,
    ):
        row = _columns("mean", labels, mean) | _columns("sigma", labels, sigma)
        yield formulas.ranges(start, end, labels), row


def _columns(kind: str, labels: list[str], values: Floats) -> Row:
    return {f"{kind}[{label}]": value for label, value in zip(labels, values, strict=True)}


_PREMISES: dict[type, Any] = {GateTree: _gate_premises, Gaussians: _gaussian_premises}
