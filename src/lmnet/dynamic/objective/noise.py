"""What free-run errors are taken to be: white noise, plus a drift that fades.

Least squares would explain a drift by slow modes that the plant does not have. So only the part of
each error counts that a Kalman filter cannot foresee from the earlier ones.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from lmnet.dynamic.data.runs import Runs
from lmnet.model.arrays import Flags, Floats, Ints
from lmnet.model.compiler import kernel, reads, writes

# The drifts that are tried: time constants, as shares of the longest run,
_TIMES = (1 / 64, 1 / 16, 1 / 4)
_DEPTHS = (4, 16, 64, 256, 1024)  # and their power at zero frequency, against the white noise's
_SHORTEST = 8  # steps
_SIGNIFICANT = 6.0  # a drift must lower the deviance by this much
CORRELATION_ROWS = 8192  # are enough to tell how errors are correlated
_LEAST_NOISE = 1e-14  # of an output's variance
_INDEPENDENT_ROWS = 15  # however smooth its residuals, a record is worth this many


@dataclass(frozen=True)
class Noise:
    """A filter that turns errors into standard ones. Its arrays are (rows, outputs)."""

    carries: Floats  # the share of the drift that lasts from the row before
    gains: Floats  # the share of a surprise that is drift
    roots: Floats  # one over the size of a surprise; 0 in a row that does not count

    @classmethod
    def of(cls, errors: Floats, counted: Flags, runs: Runs) -> "Noise":
        """With the most likely drift for each output.

        What is left is still correlated, so a record says less than its length suggests. The
        variance is raised by the correlation time to allow for that.
        """
        times, depths = np.array([(0, 0), *product(_TIMES, _DEPTHS)], dtype=float).T.copy()
        times, flags = np.maximum(times * runs.age.max(), _SHORTEST), counted.astype(float)
        rows = slice(first := int(counted.argmax()), first + CORRELATION_ROWS)
        trials, seen = cls(*_schedule(times, depths, flags[rows], runs.age[rows])), counted[rows]
        deviances = _SIGNIFICANT * (depths > 0) - 2 * np.log(trials.roots[seen]).sum(axis=0)
        best = []
        for of_output in errors[rows].T:
            copies = np.outer(of_output, np.ones(len(times)))
            squares = np.square(trials.whitened(copies)).sum(axis=0)
            best.append(np.argmin(deviances + seen.sum() * np.log(squares + 1e-300)))
        noise = cls(*_schedule(times[best], depths[best], flags, runs.age))
        left = noise.whitened(errors)[counted]
        repeats = np.clip(correlation_times(left), 1, max(len(left) / _INDEPENDENT_ROWS, 1))
        variance = np.maximum(np.square(left).mean(axis=0), _LEAST_NOISE * runs.scale**2)
        return replace(noise, roots=noise.roots / np.sqrt(variance * repeats))

    def whitened(self, errors: Floats) -> Floats:
        values = np.array(errors[..., None], order="C")
        self.whiten(values, slice(None), np.zeros(values.shape[1:]))
        return values[..., 0]

    def whiten(self, values: Floats, rows: slice, drifts: Floats) -> None:
        """`values` (rows, outputs, n) change in place, and `drifts` (outputs, n) move on."""
        _whiten(values, self.carries[rows], self.gains[rows], self.roots[rows], drifts)

    def pull_back(self, by_whitened: Floats) -> Floats:
        """A gradient by the errors, from that by the whitened ones."""
        return _pull_back(self.roots * by_whitened, self.carries, self.gains)


def correlation_times(errors: Floats) -> Floats:
    """(outputs,): one plus twice the sum of the autocorrelations, up to their first zero."""
    errors = errors[:CORRELATION_ROWS]
    spectrum = np.abs(np.fft.rfft(errors, 2 * len(errors), axis=0)) ** 2
    sums = np.fft.irfft(spectrum, axis=0)[: len(errors)]
    correlations = sums[1:] / (sums[0] + 1e-300)
    return 1 + 2 * (correlations * np.minimum.accumulate(correlations > 0)).sum(axis=0)


@kernel(reads(1), reads(1), reads(1), reads(1, "i8"))
def _schedule(
    times: Floats, depths: Floats, counted: Floats, age: Ints
) -> tuple[Floats, Floats, Floats]:
    """The Kalman filters of some drifts, beside white noise of variance 1."""
    shape = len(age), len(times)
    carries, gains, roots = np.empty(shape), np.empty(shape), np.empty(shape)
    variances = np.empty(len(times))
    for n in range(len(age)):
        for o in range(len(times)):
            carry, variance = 0.0, depths[o] / (2 * times[o])
            if n and age[n]:
                carry = 1 - 1 / times[o]
                variance += carry * carry * (variances[o] - variance)
            weight = counted[n] / (1 + variance)
            carries[n, o], gains[n, o], roots[n, o] = carry, variance * weight, np.sqrt(weight)
            variances[o] = variance * (1 - variance * weight)
    return carries, gains, roots


@kernel(writes(3), reads(2), reads(2), reads(2), writes(2))
def _whiten(values: Floats, carries: Floats, gains: Floats, roots: Floats, drifts: Floats) -> None:
    for n in range(len(values)):
        for o in range(values.shape[1]):
            row, drift = values[n, o], drifts[o]
            carry, gain, root = carries[n, o], gains[n, o], roots[n, o]
            for p in range(len(row)):
                surprise = row[p] - carry * drift[p]
                moved, value = carry * drift[p] + gain * surprise, root * surprise
                # Numbers that fade away would become subnormal, and slow.
                drift[p] = moved if abs(moved) > 1e-200 else 0.0
                row[p] = value if abs(value) > 1e-100 else 0.0


@kernel(reads(2), reads(2), reads(2))
def _pull_back(by_surprises: Floats, carries: Floats, gains: Floats) -> Floats:
    result, by_drift = np.empty(carries.shape), np.zeros(carries.shape[1])
    for n in range(len(result) - 1, -1, -1):
        for o in range(len(by_drift)):
            result[n, o] = by_surprises[n, o] + gains[n, o] * by_drift[o]
            by_drift[o] = carries[n, o] * (by_drift[o] - result[n, o])
    return result
