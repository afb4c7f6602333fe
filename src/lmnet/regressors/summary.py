"""A fitted model in a few lines of plain words."""

import numpy as np

from lmnet.model.bases import Polynomial
from lmnet.model.features import Signals
from lmnet.model.network import Network
from lmnet.regressors.record import Assessment, Record


class Text(str):
    """A string that a prompt or a notebook shows without quotes."""

    def __repr__(self) -> str:
        return str(self)


def summarise(title: str, network: Network, record: Record) -> Text:
    features, inputs = network.features, network.inputs
    activations = network.activations()
    lines = [
        f"{title} with {_count(network.n_models, _kind(network) + ' local model')}, "
        f"fitted to {network.members[0].mass.sum():,.0f} rows",
        f"Outputs: {_listed(network.outputs)}",
        f"Inputs: {_listed(inputs)}",
    ]
    for role, columns in (("Premise", features.premise), ("Consequent", features.consequent)):
        if len(columns) < len(inputs):
            lines.append(f"{role}: {', '.join(inputs.names[j] for j in columns) or 'none'}")
    lines.append(f"Growth stopped because {record.stopped}.")
    lines.append(f"Activations: least {activations.min():.2f}, median {np.median(activations):.2f}")
    if record.assessment:
        lines += ["", *_errors(record.assessment, network.outputs)]
    return Text("\n".join(lines))


def _errors(assessment: Assessment, outputs: Signals) -> list[str]:
    lines = [f"Error on {assessment.n_rows:,} held-out rows, which the fit did not see:"]
    for name, unit, rmse, linear, spread in zip(
        outputs.names,
        outputs.units,
        assessment.rmse,
        assessment.linear_rmse,
        assessment.spread,
        strict=True,
    ):
        explained = f", R² {1 - (rmse / spread) ** 2:.4f}" if spread > 0 else ""
        suffix = f" {unit}" if unit else ""
        lines.append(
            f"  {name}: RMSE {rmse:.4g}{suffix}{explained} (a linear model: {linear:.4g}{suffix})"
        )
    return lines


def _kind(network: Network) -> str:
    basis = network.features.basis
    if not isinstance(basis, Polynomial):
        return f"'{basis.function.name}'"
    return {0: "constant", 1: "linear", 2: "quadratic"}.get(basis.degree, f"degree-{basis.degree}")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _listed(signals: Signals) -> str:
    return ", ".join(
        f"{name} [{unit}]" if unit else name
        for name, unit in zip(signals.names, signals.units, strict=True)
    )
