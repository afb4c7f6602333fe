"""The rule table: a whole network in the user's names and units, enough to reproduce it."""

from collections.abc import Iterator, Sequence
from html import escape

import numpy as np
import pandas as pd

from lmnet.explain import formulas
from lmnet.explain.formulas import Row, columns
from lmnet.explain.premises import premises
from lmnet.model.arrays import Flags, Floats
from lmnet.model.features.bases import Polynomial
from lmnet.model.member import Member
from lmnet.model.network import BareNetwork
from lmnet.model.radial import Radial

RADIAL = -2  # what the `member` column holds for a radial unit
# A local model's coefficients can be read as slopes if it has this activation, and its gradient is
# within this share of the network's.
_LOCAL_ACTIVATION = 0.7
_LOCAL_MISMATCH = 0.3


class Rules(pd.DataFrame):
    """A data frame that prints as IF-THEN rules. Any frame derived from it is a plain one."""

    def __repr__(self) -> str:
        if not {"if", "then", "member", "share", "activation", "is_local"} <= set(self.columns):
            return super().__repr__()
        units = ", ".join(f"{name} in {unit}" for name, unit in self.attrs.get("units", {}).items())
        blocks = [
            *self.attrs.get("notes", ()),
            *([f"Units: {units}"] if units else []),
            *(_printed(number, rule) for number, rule in self[self["member"] != RADIAL].iterrows()),
        ]
        if count := (self["member"] == RADIAL).sum():
            hint = "pd.DataFrame(rules) lists them."
            blocks.append(f"{count} radial units are added to these. {hint}")
        return "\n\n".join(blocks)

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"


def _printed(number: object, rule: "pd.Series[float]") -> str:
    remarks = [f"{rule['share']:.1%} of the rows", f"activation {rule['activation']:.2f}"]
    if rule["member"] < 0:
        remarks.insert(0, "online correction")
    elif rule["weight"] < 1:
        remarks.insert(0, f"member {rule['member']}")
    if isinstance(status := rule.get("status"), str):
        remarks.append(status)
    text = f"Rule {number}: {', '.join(remarks)}\n  IF   {rule['if']}\n  THEN {rule['then']}"
    if not rule["is_local"] and rule["member"] >= 0:
        slopes = (f"{key} = {value:.4g}" for key, value in rule.items() if "slope[" in str(key))
        text += "\n  These are not local slopes. "
        text += f"At its centre the network has {', '.join(slopes)}."
    return text.replace(" AND ", "\n  AND  ")


def is_local(network: BareNetwork, member: Member) -> Flags:
    """Which local models describe the network's behaviour at their own centres."""
    units = network.inputs.scaling.scale / network.outputs.scaling.scale[:, None]
    consequent = network.features.consequent
    # Along the other inputs a local model has no coefficient that could mislead.
    true = (network.gradient(member.centres) * units)[..., consequent]
    local = (network.local_slopes(member) * units)[..., consequent]
    sizes, mismatch = np.square([true, local - true]).sum(axis=(2, 3))
    agrees = mismatch <= _LOCAL_MISMATCH**2 * (sizes + np.median(sizes)) + 1e-12
    is_constant = network.features.basis.n_terms == 1
    return (network.activations(member) >= _LOCAL_ACTIVATION) & (agrees | is_constant)


def rule_table(network: BareNetwork, statuses: Sequence[str]) -> Rules:
    """A row for each local model. The manual describes the columns, under "Reading a model"."""
    features = network.features
    definitions, warps = formulas.warps(features)
    variables = formulas.variables(features)
    scaling = features.scaling_of(features.premise)
    rows: list[Row] = []
    for number, member in enumerate(network.parts):
        about = {"member": -1 if member is network.correction else number, "weight": member.weight}
        for share, activation, local, (conditions, premise), (equations, consequent) in zip(
            member.mass / member.mass.sum(),
            network.activations(member),
            is_local(network, member),
            premises(member.partition, scaling, [variables[j] for j in features.premise]),
            _consequents(network, member, [variables[j] for j in features.consequent]),
            strict=True,
        ):
            row: Row = {"if": " AND ".join(conditions) or "always"}
            row |= {"then": " AND ".join(equations)} | about
            row |= {"share": share, "activation": activation, "is_local": local}
            if len(rows) < len(statuses):
                row["status"] = statuses[len(rows)]
            rows.append(row | consequent | premise | warps)
    rows += [row | warps for units in network.added_units for row in _radial_rules(network, units)]
    table = Rules(rows, index=pd.RangeIndex(len(rows), name="rule"))
    table.attrs["notes"] = definitions
    table.attrs["units"] = formulas.known_units(network.inputs, network.outputs)
    return table


def _radial_rules(network: BareNetwork, units: Radial) -> Iterator[Row]:
    features, outputs = network.features, network.outputs
    scaling = features.scaling_of(features.premise)
    labels = [formulas.variables(features)[j] for j in features.premise]
    targets = [formulas.quoted(name) for name in outputs.names]
    digits = formulas.digits_for(scaling)
    common: Row = {"member": RADIAL, "weight": 1.0, "is_local": False, "profile": units.profile}
    for k, (share, widths) in enumerate(zip(units.shares, units.widths, strict=True), 1):
        common |= {f"part{k}": share} | columns(f"sigma{k}", labels, widths * scaling.scale)
    prefix = f"{targets[units.output]}: " * (len(targets) > 1)
    heights = units.weights * outputs.scaling.scale[units.output]
    for mean, height in zip(scaling.undo(units.centres.T), heights, strict=True):
        near = (f"{label} is near {x:.{digits}g}" for label, x in zip(labels, mean, strict=True))
        text = {"if": " AND ".join(near), "then": f"{targets[units.output]} += {height:.5g}"}
        yield text | common | {f"{prefix}intercept": height} | columns("mean", labels, mean)


def _consequents(
    network: BareNetwork, member: Member, variables: list[str]
) -> Iterator[tuple[list[str], Row]]:
    features, outputs = network.features, network.outputs
    inputs = [formulas.quoted(name) for name in network.inputs.names]
    labels = features.basis.labels(variables)
    if not isinstance(features.basis, Polynomial):
        labels = [formulas.quoted(label) for label in labels]
    expansion = features.basis.expansion(features.scaling_of(features.consequent))
    raw: Floats = member.coefficients @ expansion.T * outputs.scaling.scale[:, None]
    if member is not network.correction:
        raw[:, :, 0] += outputs.scaling.offset
    targets = [formulas.quoted(name) for name in outputs.names]
    prefixes = [""] if len(targets) == 1 else [f"{target}: " for target in targets]
    digits = formulas.digits_for(features.inputs.scaling, outputs.scaling)
    sign = "+=" if member is network.correction else "="
    for i, slopes in enumerate(network.gradient(member.centres)):
        row, equations = columns("centre", inputs, member.centres[i]), []
        for o, (target, prefix) in enumerate(zip(targets, prefixes, strict=True)):
            intercept, factors = raw[i, o, 0], raw[i, o, 1:]
            side = formulas.weighted_sum(factors, labels, digits, intercept)
            equations.append(f"{target} {sign} {side}")
            row |= {f"{prefix}intercept": intercept} | columns(f"{prefix}coef", labels, factors)
            row |= columns(f"{prefix}slope", inputs, slopes[o])
            if member.limits is not None:
                low, high = outputs.scaling.undo(member.limits[:, i].T)[:, o]
                equations[-1] += f", held between {low:.6g} and {high:.6g}"
                row |= {f"{prefix}lowest": low, f"{prefix}highest": high}
        yield equations, row
