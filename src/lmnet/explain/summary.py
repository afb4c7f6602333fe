"""A fitted model in a few lines of plain words."""

from html import escape
from typing import Any

import numpy as np

from lmnet.explain import formulas
from lmnet.explain.rules import Rules, is_local
from lmnet.model.features.bases import Polynomial
from lmnet.model.features.features import Signals
from lmnet.model.lowering.graphs import count_numbers
from lmnet.model.network import Network
from lmnet.model.system import Channels
from lmnet.trust.record import Assessment, FitRecord, Suspect

_LISTED_SUSPECTS = 5
_LISTED_RULES, _PRINTABLE_RULES = 30, 2000
_MOSTLY = 0.75  # of the rows


class Text(str):
    """A string that a prompt or a notebook shows without quotes."""

    def __repr__(self) -> str:
        return str(self)


def notebook_view(model: Any, otherwise: dict[str, str]) -> dict[str, str]:
    """A fitted model as its summary, with its first rules folded away."""
    if not model.__sklearn_is_fitted__():
        return otherwise
    html = (
        f"<pre>{escape(model.summary())}</pre>"
        f"<details><summary>Rules</summary><pre>{escape(first_rules(model))}</pre></details>"
    )
    return otherwise | {"text/html": html}


def first_rules(model: Any) -> str:
    """The first rules as text, and where to find the others."""
    if model.n_models_ > _PRINTABLE_RULES:
        return f"There are {model.n_models_:,} rules; rules() gives them as a table."
    rules = model.rules()
    head = Rules(rules.head(_LISTED_RULES))
    head.attrs = rules.attrs
    n_others = len(rules) - len(head)
    return repr(head) + (f"\n\nrules() gives the other {n_others}." if n_others else "")


def summarise(title: str, network: Network, record: FitRecord, advice: str) -> Text:
    """The summary of a static model. `advice` says how to get local models that can be read."""
    features, inputs, members = network.features, network.inputs, network.members
    committee = f" in {len(members)} members" if len(members) > 1 else ""
    if n_units := sum(len(units.centres) for units in network.added_units):
        committee += f" and {counted(n_units, 'radial unit')}"
    relevance = zip(labels(inputs), record.relevance["total"], strict=True)
    shares = (f"{label} {share:.0%}" for label, share in relevance)
    lines = [
        f"{title} with {counted(network.n_models, _kind(network) + ' local model')}{committee}, "
        f"fitted to {counted(round((network.correction or members[0]).mass.sum()), 'row')}",
        f"Outputs: {', '.join(labels(network.outputs))}",
        f"Inputs and their relevance: {', '.join(shares)}",
        *formulas.warps(features)[0],
    ]
    used = {*features.premise, *features.consequent}
    if unused := [name for j, name in enumerate(inputs.names) if j not in used]:
        reasons = "constant, a copy of other inputs or not asked for"
        lines.append(f"Not used, as {reasons}: {', '.join(unused)}")
    for role, columns in (("Premise", features.premise), ("Consequent", features.consequent)):
        if len(columns) < len(used):
            lines.append(f"{role}: {', '.join(inputs.names[j] for j in columns) or 'none'}")
    lines += [f"Growth ended because {record.stopped}.", *_locality(network, advice)]
    if record.held_out:
        lines.append(f"For its size and band, rows were held out {record.held_out}.")
    if numbers := count_numbers(network):
        size = f"{numbers / 250:.3g} kB"
        lines.append(f"As C it takes about {size} in float32, or twice that in float64.")
    if record.suspects:
        lines += ["", *_suspects(record.suspects, record.row_word)]
    else:
        lines.append("No measurement is suspect.")
    if record.assessment:
        lines += ["", *_errors(record.assessment, network.outputs)]
    return Text("\n".join(lines))


def _locality(network: Network, advice: str) -> list[str]:
    activations = np.concatenate([network.activations(member) for member in network.members])
    local = sum(m.weight * m.mass @ is_local(network, m) / m.mass.sum() for m in network.members)
    verdict = (
        f"The coefficients are local slopes for {local:.0%} of the rows; the rules mark the rest."
        if local >= _MOSTLY
        else "The coefficients are not local slopes, because the local models overlap. "
        f"Read the true slopes from the rules, or {advice}."
    )
    return [
        f"Activations: least {activations.min():.2f}, median {np.median(activations):.2f}",
        "The coefficients are local slopes." if local > 0.995 else verdict,
    ]


def _suspects(suspects: list[Suspect], row_word: str) -> list[str]:
    lines = [f"{counted(len(suspects), 'suspect measurement')}, worst first:"]
    return lines + [
        f"  {row_word} {s.label}: {s.column} is {s.measured:.5g} "
        f"where {s.expected:.5g} is expected "
        f"({abs(s.score):.3g} standard deviations)"
        for s in suspects[:_LISTED_SUSPECTS]
    ]


def _errors(assessment: Assessment, outputs: Signals) -> list[str]:
    gross = f", apart from {counted(assessment.n_gross, 'gross error')}" * bool(assessment.n_gross)
    lines = [f"Error on {assessment.n_rows:,} held-out rows, which the fit did not see{gross}:"]
    for o, (name, unit) in enumerate(zip(outputs.names, outputs.units, strict=True)):
        rmse, std, suffix = assessment.rmse[o], assessment.spread[o], f" {unit}".rstrip()
        explained = f", R² {1 - (rmse / std) ** 2:.4f}" if std > 0 else ""
        lines.append(
            f"  {name}: RMSE {rmse:.4g}{suffix}{explained} (a linear model's RMSE: "
            f"{assessment.linear_rmse[o]:.4g}{suffix}); "
            f"{assessment.coverage[o]:.0%} inside the 90% band"
        )
    return lines


def _kind(network: Network) -> str:
    basis = network.features.basis
    if not isinstance(basis, Polynomial):
        return f"'{basis.function.name}'"
    return {0: "constant", 1: "linear", 2: "quadratic"}.get(basis.degree, f"degree-{basis.degree}")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def labels(signals: Signals | Channels) -> list[str]:
    """Each signal's name, with its unit in brackets."""
    pairs = zip(signals.names, signals.units, strict=True)
    return [f"{name} [{unit}]" if unit else name for name, unit in pairs]
