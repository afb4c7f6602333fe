"""In plain words: how good a model is on unseen data, and where not to trust it."""

import copy
import warnings
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from lmnet.dynamic.data.runs import LEAD
from lmnet.dynamic.fitted import RangeWarning
from lmnet.estimation.data import Rows
from lmnet.explain.summary import counted, labels
from lmnet.model.arrays import Floats
from lmnet.model.features.features import Signals
from lmnet.model.system import Channels
from lmnet.trust.assessment import MIN_POINTS, linear_prediction
from lmnet.trust.record import row_hashes

_CLEAR = 1.1  # a smaller ratio of two errors is not worth a word
_POOR = 0.5  # of the variance is left
_ROUGH = 1.6  # times the overall error, in a fifth of the rows
_WORSE = 1.5  # times the held-out error
_LOW_COVERAGE = 0.8
_SAMPLE_ROWS = 100_000
_LISTED = 6


class Score(NamedTuple):
    output: str
    rows: str
    rmse: float
    linear_rmse: float
    explained: float | None  # the share of the variance
    coverage: float | None  # of the 90% band


@dataclass
class Verdict:
    findings: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)
    rows: str = ""  # what the given rows are to the model

    def score(
        self,
        outputs: Signals | Channels,
        rows: str,
        rmse: Any,
        linear: Any,
        spread: Any = None,
        coverage: Any = None,
    ) -> list[Score]:
        new = [
            Score(
                name,
                rows,
                rmse[o],
                linear[o],
                None if spread is None or not spread[o] else 1 - (rmse[o] / spread[o]) ** 2,
                None if coverage is None else coverage[o],
            )
            for o, name in enumerate(labels(outputs))
        ]
        self.scores += new
        return new

    def find(self, outputs: Signals | Channels, scores: list[Score], where: str) -> None:
        for name, unit, score in zip(outputs.names, outputs.units, scores, strict=True):
            suffix, ratio = (
                f" {unit}".rstrip(),
                (score.linear_rmse + 1e-300) / (score.rmse + 1e-300),
            )
            comparison = (
                f"{ratio:.3g} times as much"
                if ratio > _CLEAR
                else "which is better"
                if ratio < 1 / _CLEAR
                else "about the same"
            )
            self.findings.append(
                f"{where}, {name} is typically off by {score.rmse:.3g}{suffix}. A linear "
                f"model is off by {score.linear_rmse:.3g}{suffix}, {comparison}."
            )
            if score.explained is not None and score.explained < 1 - _POOR:
                self.cautions.append(
                    f"The model explains only {max(score.explained, 0):.0%} of the "
                    f"variation in {name}. An input may be missing, or the noise large."
                )
            if score.coverage is not None and score.coverage < _LOW_COVERAGE:
                self.cautions.append(
                    f"The 90% band of {name} is too narrow: it held {score.coverage:.0%} of "
                    "the rows."
                )

    def compare(self, held_out: list[Score], given: list[Score]) -> None:
        for before, now in zip(held_out, given, strict=True):
            if now.rmse > _WORSE * before.rmse > 0:
                self.cautions.append(
                    f"On the data given, the error of {now.output} is {now.rmse:.3g}, which "
                    f"is {now.rmse / before.rmse:.2g} times that on held-out rows."
                )


def static_verdict(model: Any, rows: Rows) -> Verdict:
    network, record, verdict = model.network_, model.record_, Verdict()
    outputs, seen = network.outputs, np.isin(record.sketch, row_hashes(rows)).mean()
    verdict.rows = "training rows" if seen == 1 else "partly training rows" if seen else "new rows"
    assessment = record.assessment
    if assessment is None and seen == 1 and len(np.unique(rows.X[:1000], axis=0)) >= MIN_POINTS:
        assessment = copy.copy(model).assess(rows.X, rows.Y)

    rows = model.view().without_gross_errors(rows) if seen else rows
    count = len(rows.X)
    rows = rows.take(np.random.default_rng(0).permutation(count)[:_SAMPLE_ROWS])
    errors = rows.Y - network.predict(rows.X)
    reach = network.std(rows.X) * network.band.multiples(0.9)
    held_out = []
    if assessment:
        held_out = verdict.score(
            outputs,
            f"{assessment.n_rows:,} held out of the fit",
            assessment.rmse,
            assessment.linear_rmse,
            assessment.spread,
            assessment.coverage,
        )
    given = verdict.score(
        outputs,
        f"{count:,} {verdict.rows}",
        _rms(errors),
        _rms(rows.Y - linear_prediction(rows, rows.X)),
        rows.Y.std(axis=0),
        (np.abs(errors) <= reach).mean(axis=0),
    )
    if not seen and (count >= 30 or not assessment):
        verdict.find(outputs, given, f"On {counted(count, 'new row')}")
    elif assessment:
        verdict.find(
            outputs,
            held_out,
            "On rows held out of the fit" + ", gross errors apart" * bool(assessment.n_gross),
        )
    else:
        verdict.findings.append(
            "The error on unseen data is unknown. The figures below include training rows, "
            "so they flatter the model."
        )
    if held_out:
        verdict.compare(held_out, given)

    verdict.cautions.append(
        _ranges(network.inputs, np.array(record.ranges))
        + " Some combinations within those ranges may be unknown too; the slices below mark them."
    )
    if (outside := 1 - network.in_domain(rows.X).mean()) > 0.03:
        verdict.cautions.append(f"Of the rows given, {outside:.0%} lie outside the known domain.")
    verdict.cautions += _rough_places(network.inputs, outputs, rows.X, errors)
    if record.suspects:
        places = ", ".join(
            dict.fromkeys(str(suspect.label) for suspect in record.suspects[:_LISTED])
        )
        verdict.cautions.append(
            "The other rows contradict "
            f"{counted(len(record.suspects), 'training measurement')}. Check "
            f"{record.row_word} {places}."
        )
    return verdict


def dynamic_verdict(model: Any, u: Any, y: Any) -> Verdict:
    system, report, verdict = model.system_, model.record_, Verdict(rows="the runs given")
    outputs, table = system.outputs, model.evaluate(u, y)
    held_out = verdict.score(
        outputs, "free run, held out of the fit", report.rmse, report.linear_rmse
    )
    for kind in ("free-run", "one-step"):
        rmse, linear, nrmse = table.loc[kind].to_numpy().T
        given = verdict.score(
            outputs,
            f"{kind.replace('-', ' ')}, the runs given",
            rmse,
            linear,
            np.nan_to_num(rmse / np.maximum(nrmse, 1e-300)),
        )
        if kind == "free-run":
            # The runs may be the training runs, so they lead only where they are the bad news.
            if any(now.rmse > _WORSE * old.rmse for old, now in zip(held_out, given, strict=True)):
                verdict.find(outputs, given, "In a free run through the runs given")
            else:
                verdict.find(outputs, held_out, "In a free run through rows held out of the fit")
            verdict.compare(held_out, given)
    verdict.cautions.append(
        "The held-out rows also chose the model, so that figure is a little optimistic. A "
        "separate run is the real test."
    )
    if len(system.inputs):
        verdict.cautions.append(
            _ranges(system.inputs, system.input_ranges)
            + " Nor trust it for much faster or slower signals than in training."
        )
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RangeWarning)
        for inputs, measured in model.view().read_complete_runs(u, y) if len(system.inputs) else ():
            model.simulate(inputs, measured[:LEAD])
    verdict.cautions += [f"On the runs given, {warning.message}." for warning in caught[:1]]
    tests = model.residual_correlations(u, y).query("against != 'itself'")
    failed = (
        tests.assign(fails=tests["correlation"].abs() > 2 * tests["bound"])
        .groupby(["output", "against"])["fails"]
        .mean()
    )
    for output, name in failed[failed > 0.2].index[:_LISTED]:
        verdict.cautions.append(
            f"The one-step errors of {output} still follow {name}, so some of its effect is "
            "missing."
        )
    return verdict


def _rms(errors: Floats) -> Floats:
    return np.sqrt(np.square(errors).mean(axis=0))


def _ranges(inputs: Signals | Channels, ranges: Floats) -> str:
    spans = [
        f"{name} from {low:.4g} to {high:.4g} {unit}".rstrip()
        for name, unit, low, high in zip(inputs.names, inputs.units, *ranges, strict=True)
    ]
    listed = f": {'; '.join(spans)}" if len(spans) <= _LISTED else ", which the sliders below span"
    return f"Do not trust it outside the training ranges{listed}."


def _rough_places(inputs: Signals, outputs: Signals, X: Floats, errors: Floats) -> list[str]:
    """For each output, the end of an input's range at which it is worst, if that stands out."""
    if len(X) < 100:
        return []
    sizes, (low, high) = np.abs(errors), np.quantile(X, [0.2, 0.8], axis=0)
    sides = np.hstack([low > X, high < X])
    ratios = (
        (sides.T @ sizes)
        / np.maximum(sides.sum(axis=0), 20)[:, None]
        / (sizes.mean(axis=0) + 1e-9 * outputs.scaling.scale)
    )
    found = []
    for name, own in zip(outputs.names, ratios.T, strict=True):
        is_high, j = divmod(int(own.argmax()), len(inputs))
        if own.max() > _ROUGH:
            side = f"above {high[j]:.4g}" if is_high else f"below {low[j]:.4g}"
            place = f"{inputs.names[j]} is {side} {inputs.units[j]}".rstrip()
            found.append(
                f"Errors of {name} are {own.max():.1f} times their usual size where {place}."
            )
    return found[:_LISTED]
