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
from lmnet.model.arrays import Floats, rms
from lmnet.model.features.features import Signals
from lmnet.model.system import Channels
from lmnet.selection.splitter import N_FOLDS
from lmnet.trust.assessment import linear_prediction
from lmnet.trust.record import row_hashes

_CLEAR = 1.1  # a smaller ratio of two errors is not worth a word
_POOR = 0.5  # of the variance is left
_ROUGH = 1.6  # times the overall error, in a fifth of the rows
_WORSE = 1.5  # times the held-out error
_LOW_COVERAGE = 0.8
_SAMPLE_ROWS = 100_000
_LISTED = 6


class Score(NamedTuple):
    """The errors of one output on some rows."""

    output: str
    rows: str
    rmse: float
    linear_rmse: float
    explained: float | None  # the share of the variance
    coverage: float | None  # of the 90% band


@dataclass
class Verdict:
    """The sentences and the table of errors at the top of a report."""

    outputs: Signals | Channels
    rows: str  # what the given rows are to the model
    findings: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)

    def add_scores(
        self, rows: str, rmse: Any, linear: Any, std: Any = None, coverage: Any = None
    ) -> list[Score]:
        """Add and return a score for each output. The figures are each (outputs,)."""
        for o, name in enumerate(labels(self.outputs)):
            explained = None if std is None or not std[o] else 1 - (rmse[o] / std[o]) ** 2
            held = None if coverage is None else coverage[o]
            self.scores.append(Score(name, rows, rmse[o], linear[o], explained, held))
        return self.scores[-len(self.outputs) :]

    def describe(self, scores: list[Score], where: str) -> None:
        """Add a finding on each output's score, and a caution where it is poor."""
        for name, unit, score in zip(self.outputs.names, self.outputs.units, scores, strict=True):
            suffix = f" {unit}".rstrip()
            ratio = (score.linear_rmse + 1e-300) / (score.rmse + 1e-300)
            comparison = "which is better" if ratio < 1 / _CLEAR else "about the same"
            if ratio > _CLEAR:
                comparison = f"{ratio:.3g} times as much"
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
        """Add a caution for each output that does clearly worse on the given rows."""
        for before, now in zip(held_out, given, strict=True):
            if now.rmse > _WORSE * before.rmse > 0:
                self.cautions.append(
                    f"On the data given, the error of {now.output} is {now.rmse:.3g}, which "
                    f"is {now.rmse / before.rmse:.2g} times that on held-out rows."
                )


def static_verdict(model: Any, rows: Rows) -> Verdict:
    """The verdict on a static model, from its held-out error and the rows given."""
    view = model.view()
    network, record = view.network, view.record
    seen = np.isin(record.sketch, row_hashes(rows)).mean()
    kind = "training rows" if seen == 1 else "partly training rows" if seen else "new rows"
    verdict = Verdict(view.outputs, kind)
    assessment = record.assessment
    if assessment is None and seen == 1 and len(np.unique(rows.X[:1000], axis=0)) >= N_FOLDS:
        assessment = copy.copy(model).assess(rows.X, rows.Y)

    rows = rows.take(np.flatnonzero(view.is_sound(rows))) if seen else rows
    count = len(rows.X)
    rows = rows.take(np.random.default_rng(0).permutation(count)[:_SAMPLE_ROWS])
    errors = rows.Y - network.predict(rows.X)
    coverage = (np.abs(errors) <= network.std(rows.X) * network.band.multiples(0.9)).mean(axis=0)
    held_out = []
    if assessment:
        figures = assessment.rmse, assessment.linear_rmse, assessment.spread, assessment.coverage
        held_out = verdict.add_scores(f"{assessment.n_rows:,} held out of the fit", *figures)
    linear, std = rms(rows.Y - linear_prediction(rows, rows.X)), rows.Y.std(axis=0)
    given = verdict.add_scores(f"{count:,} {kind}", rms(errors), linear, std, coverage)
    if not seen and (count >= 30 or not assessment):
        verdict.describe(given, f"On {counted(count, 'new row')}")
    elif assessment:
        apart = ", gross errors apart" if assessment.n_gross else ""
        verdict.describe(held_out, f"On rows held out of the fit{apart}")
    else:
        verdict.findings.append(
            "The error on unseen data is unknown. The figures below include training rows, "
            "so they flatter the model."
        )
    if held_out:
        verdict.compare(held_out, given)

    verdict.cautions.append(
        _ranges(view.inputs, view.ranges)
        + " Some combinations within those ranges may be unknown too; the slices below mark them."
    )
    if (outside := 1 - network.in_domain(rows.X).mean()) > 0.03:
        verdict.cautions.append(f"Of the rows given, {outside:.0%} lie outside the known domain.")
    verdict.cautions += _rough_places(view.inputs, view.outputs, rows.X, errors)
    if record.suspects:
        places = ", ".join(dict.fromkeys(str(each.label) for each in record.suspects[:_LISTED]))
        what = counted(len(record.suspects), "training measurement")
        verdict.cautions.append(
            f"The other rows contradict {what}. Check {record.row_word} {places}."
        )
    return verdict


def dynamic_verdict(model: Any, u: Any, y: Any) -> Verdict:
    """The verdict on a dynamic model, from its held-out error and the runs given."""
    view, table = model.view(), model.evaluate(u, y)
    record, verdict = view.record, Verdict(view.outputs, "the runs given")

    def scores_of(kind: str) -> list[Score]:
        rmse, linear, nrmse = table.loc[kind.replace(" ", "-")].to_numpy().T
        std = np.nan_to_num(rmse / np.maximum(nrmse, 1e-300))
        return verdict.add_scores(f"{kind}, the runs given", rmse, linear, std)

    held_out = verdict.add_scores("free run, held out of the fit", record.rmse, record.linear_rmse)
    given, _ = scores_of("free run"), scores_of("one step")
    # The runs may be the training runs, so they lead only where they are the bad news.
    if any(now.rmse > _WORSE * old.rmse for old, now in zip(held_out, given, strict=True)):
        verdict.describe(given, "In a free run through the runs given")
    else:
        verdict.describe(held_out, "In a free run through rows held out of the fit")
    verdict.compare(held_out, given)
    verdict.cautions.append(
        "The held-out rows also chose the model, so that figure is a little optimistic. A "
        "separate run is the real test."
    )
    if len(view.inputs):
        verdict.cautions.append(
            _ranges(view.inputs, view.ranges)
            + " Nor trust it for much faster or slower signals than in training."
        )
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RangeWarning)
        for inputs, measured in view.read_complete_runs(u, y) if len(view.inputs) else ():
            model.simulate(inputs, measured[:LEAD])
    verdict.cautions += [f"On the runs given, {warning.message}." for warning in caught[:1]]
    tests = model.residual_correlations(u, y).query("against != 'itself'")
    fails = tests["correlation"].abs() > 2 * tests["bound"]
    failed = fails.groupby([tests["output"], tests["against"]]).mean()
    for output, name in failed[failed > 0.2].index[:_LISTED]:
        verdict.cautions.append(
            f"The one-step errors of {output} still follow {name}, so some of its effect is "
            "missing."
        )
    return verdict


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
    means = (sides.T @ sizes) / np.maximum(sides.sum(axis=0), 20)[:, None]
    ratios, found = means / (sizes.mean(axis=0) + 1e-9 * outputs.scaling.scale), []
    for name, ratio in zip(outputs.names, ratios.T, strict=True):
        is_high, j = divmod(int(ratio.argmax()), len(inputs))
        if ratio.max() > _ROUGH:
            side = f"above {high[j]:.4g}" if is_high else f"below {low[j]:.4g}"
            place = f"{inputs.names[j]} is {side} {inputs.units[j]}".rstrip()
            found.append(
                f"Errors of {name} are {ratio.max():.1f} times their usual size where {place}."
            )
    return found[:_LISTED]
