"""Predictions from a rule table alone, as the manual describes it."""

import re

import numpy as np
from scipy.special import expit, softmax


def value(term, X):
    """A term such as "`T [K]`*speed^2", on the rows of a data frame."""
    result = 1.0
    for name, power in re.findall(r"(`[^`]+`|\w+)(?:\^(\d+))?", term):
        result = result * X[name.strip("`")].to_numpy() ** int(power or 1)
    return result


def entries(rule, kind):
    return {key[len(kind) + 1 : -1]: x for key, x in rule.items() if key.startswith(f"{kind}[")}


def weighted_sum(rule, kind, X):
    return sum((x * value(term, X) for term, x in entries(rule, kind).items()), np.zeros(len(X)))


def validities(rules, X):
    rules = [rule.dropna() for _, rule in rules.iterrows()]
    if entries(rules[0], "sigma"):
        distances = [
            sum(
                ((value(name, X) - mean) / rule[f"sigma[{name}]"]) ** 2
                for name, mean in entries(rule, "mean").items()
            )
            for rule in rules
        ]
        return softmax(-0.5 * np.array(distances), axis=0)
    result = np.ones((len(rules), len(X)))
    for validity, rule in zip(result, rules, strict=True):
        for gate in (key for key in rule.index if re.fullmatch(r"gate\d+", key)):
            validity *= expit(rule[gate] + weighted_sum(rule, gate, X))
    return result


def predict_from_rules(rules, X, output=""):
    total = 0.0
    for _, member in rules.groupby("member"):
        for validity, (_, rule) in zip(validities(member, X), member.iterrows(), strict=True):
            local = rule[f"{output}intercept"] + weighted_sum(rule, f"{output}coef", X)
            total = total + rule["weight"] * validity * local
    return total
