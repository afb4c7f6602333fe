"""Predictions from a rule table alone, as the manual describes it."""

import re

import numpy as np
from scipy.special import softmax

from kinds import GATES, UNITS


def value(term, rule, X):
    """A term such as "`T [K]`*warp(speed)^2", on the rows of a data frame."""
    result = 1.0
    for is_warped, name, power in re.findall(r"(warp\()?(`[^`]+`|\w+)\)?(?:\^(\d+))?", term):
        x = X[name.strip("`")].to_numpy()
        if is_warped:
            x = np.arcsinh((x - rule[f"origin[{name}]"]) / rule[f"width[{name}]"])
        result = result * x ** int(power or 1)
    return result


def entries(rule, kind):
    return {key[len(kind) + 1 : -1]: x for key, x in rule.items() if key.startswith(f"{kind}[")}


def numbered(rule, kind):
    return {found[0] for key in rule.index if (found := re.match(rf"{kind}\d+", key))}


def weighted_sum(rule, kind, X):
    terms = (x * value(term, rule, X) for term, x in entries(rule, kind).items())
    return sum(terms, np.zeros(len(X)))


def squared_distance(rule, X):
    centred = X.assign(
        **{n.strip("`"): X[n.strip("`")] - m for n, m in entries(rule, "mean").items()}
    )
    along_inputs = (
        value(name, rule, centred) / sigma for name, sigma in entries(rule, "sigma").items()
    )
    along_axes = (weighted_sum(rule, axis, centred) for axis in numbered(rule, "axis"))
    return sum(distance**2 for distance in (*along_inputs, *along_axes))


def product(rule, X):
    result = np.ones(len(X))
    for name, shape in GATES.items():
        for gate in numbered(rule, "gate" if name == "sigmoid" else name):
            result *= shape(rule[gate] + weighted_sum(rule, gate, X))
    for name, peak in entries(rule, "peak").items():
        x = value(name, rule, X)
        reach = np.where(x < peak, rule[f"from[{name}]"], rule[f"to[{name}]"]) - peak
        result *= GATES["ramp"](0.5 - (x - peak) / reach)
    return result


def validities(rules, X):
    rules = [rule.dropna() for _, rule in rules.iterrows()]
    if entries(rules[0], "mean"):
        unit = UNITS[rules[0].get("unit", "gaussian")]
        return softmax([unit(np.sqrt(squared_distance(rule, X))) for rule in rules], axis=0)
    result = np.array([product(rule, X) for rule in rules])
    if rules[-1]["if"] == "no other rule applies":
        result[-1] = 1 - result[:-1].sum(axis=0)
    return result


def radial_unit(rule, X):
    total = 0.0
    for part in numbered(rule, "part"):
        sigmas = entries(rule, part.replace("part", "sigma"))
        gaps = ((value(x, rule, X) - rule[f"mean[{x}]"]) / sigma for x, sigma in sigmas.items())
        r = np.sqrt(sum(gap**2 for gap in gaps))
        matern = (1 + 5**0.5 * r + 5 / 3 * r**2) * np.exp(-(5**0.5) * r)
        total += rule[part] * {"bell": np.exp(-(r**2) / 2), "matern": matern}[rule["profile"]]
    return total


def predict_from_rules(rules, X, output=""):
    units = [rule.dropna() for _, rule in rules[rules["member"] == -2].iterrows()]
    total = sum(rule.get(f"{output}intercept", 0) * radial_unit(rule, X) for rule in units)
    for _, member in rules[rules["member"] != -2].groupby("member"):
        for validity, (_, rule) in zip(validities(member, X), member.iterrows(), strict=True):
            local = rule[f"{output}intercept"] + weighted_sum(rule, f"{output}coef", X)
            if f"{output}lowest" in rule.dropna():
                local = np.clip(local, rule[f"{output}lowest"], rule[f"{output}highest"])
            total = total + rule["weight"] * validity * local
    return total
