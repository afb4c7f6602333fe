"""Test plans that need no model: designs for static measurements, and signals for dynamic ones."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lmnet.active import choice
from lmnet.active.space import Space
from lmnet.arguments.options import check_options, seed_of, whole
from lmnet.model.arrays import Floats, require
from lmnet.model.limits import MAX_DESIGN, MAX_SIGNAL

_CREST_STEPS = 60
_CREST_CLIP = 0.85  # of the peak


def generator(random_state: Any) -> np.random.Generator:
    return np.random.default_rng(seed_of(random_state))


def space_filling(
    bounds: Any,
    n: int,
    *,
    feasible: Callable[[Any], Any] | None = None,
    existing: Any = None,
    random_state: Any = 0,
) -> Any:
    """n points, each in the largest hole that the `existing` and the earlier ones leave.

    So a plan that is cut short still fills the space. `bounds` and `feasible` are as in
    `ActiveLearner`.
    """
    whole(1, MAX_DESIGN).check("n", n)
    space = Space.of(bounds, feasible)
    known = np.empty((0, len(space))) if existing is None else space.places(space.read(existing))
    candidates = choice.spread_candidates(space, known, n, generator(random_state))
    return space.framed(space.values(choice.choose(candidates, known, n)))


def aprbs(
    bounds: Any,
    n_samples: int,
    *,
    hold: Any = (5, 25),
    rate: Any = None,
    dt: float = 1.0,
    random_state: Any = 0,
) -> Any:
    """Steps of random height and length, as (n_samples, inputs).

    Each input's levels cover its bounds evenly. `hold` is the least and the greatest number of
    samples of a step; let the greatest be about the plant's settling time. `rate` limits each
    input's change per unit of time, in which a sample takes `dt`.
    """
    space, rng = Space.of(bounds), generator(random_state)
    (shortest, longest), slews = hold_range(hold), slew_limits(space, n_samples, rate, dt)
    places = np.empty((n_samples, len(space)))
    for j, slew in enumerate(slews):
        lengths = rng.integers(shortest, longest + 1, n_samples // shortest + 1)
        lengths = lengths[: np.searchsorted(lengths.cumsum(), n_samples) + 1]
        levels = rng.permutation(np.linspace(0, 1, len(lengths)))
        starts, reaches = np.full(len(levels), levels[0]), lengths * slew
        for k in range(len(levels) - 1):  # a slow input may not reach a level before the next step
            starts[k + 1] = min(max(levels[k], starts[k] - reaches[k]), starts[k] + reaches[k])
        ages = np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths) + 1
        moves = np.clip(np.repeat(levels - starts, lengths), -ages * slew, ages * slew)
        places[:, j] = (np.repeat(starts, lengths) + moves)[:n_samples]
    return space.framed(space.values(places))


def multisine(
    bounds: Any,
    n_samples: int,
    *,
    band: Any = None,
    rate: Any = None,
    dt: float = 1.0,
    random_state: Any = 0,
) -> Any:
    """One period of a sum of equal sines, as (n_samples, inputs), as large as the limits allow.

    `band` is the lowest and the highest frequency, in cycles per unit of time; by default it ends
    at a tenth of the sampling rate. Inputs take turns at the frequencies, so they are uncorrelated.
    Phases are chosen for a low peak. `rate` and `dt` are as in `aprbs`.
    """
    space, rng = Space.of(bounds), generator(random_state)
    slews = slew_limits(space, n_samples, rate, dt)
    band = (0.0, 0.1 / dt) if band is None else band
    refusal = f"band should be (low, high) from 0 to half the sampling rate, {0.5 / dt:g}"
    is_valid = np.shape(band) == (2,) and 0 <= band[0] <= band[1] <= 0.5 / dt
    require(is_valid, f"{refusal}, but is {band!r}")
    lines, (low, high) = np.arange(1, (n_samples + 1) // 2), np.multiply(band, n_samples * dt)
    lines = lines[(lines >= low - 1e-9) & (lines <= high + 1e-9)]
    held = f"the band holds {len(lines)} frequencies for {len(space)} inputs"
    require(len(lines) >= len(space), f"{held}; widen it or take more samples")
    places = np.empty((n_samples, len(space)))
    for j, slew in enumerate(slews):
        wave = _low_crest_wave(lines[j :: len(space)], n_samples, rng)
        wave = (wave - (wave.max() + wave.min()) / 2) / np.ptp(wave)
        places[:, j] = 0.5 + wave * min(slew / np.abs(wave - np.roll(wave, 1)).max(), 1.0)
    return space.framed(space.values(places))


def hold_range(hold: Any) -> tuple[int, int]:
    """The checked least and greatest length of a step, in samples."""
    if np.shape(hold) not in ((), (2,)):
        raise ValueError(f"hold should be a number of samples, or (least, greatest), not {hold!r}")
    shortest, longest = (hold, hold) if np.ndim(hold) == 0 else hold
    whole(1, MAX_SIGNAL).check("hold", shortest)
    whole(shortest, MAX_SIGNAL).check("the greatest hold", longest)
    return int(shortest), int(longest)


def slew_limits(space: Space, n_samples: int, rate: Any, dt: float) -> Floats:
    """The most that each input may move in a sample, as a share of its range, (inputs,)."""
    whole(2, MAX_SIGNAL // len(space)).check("n_samples", n_samples)
    check_options({"dt": dt})
    if hasattr(rate, "keys"):
        if unknown := set(rate.keys()) - set(space.names):
            raise ValueError(f"rate names {sorted(unknown)}, but the inputs are {[*space.names]}")
        rate = [rate.get(name, np.inf) for name in space.names]
    rates = np.array(np.inf if rate is None else rate, dtype=float, ndmin=1)
    refusal = f"rate should be a number above 0, or one for each input, but is {rate!r}"
    require(rates.shape in ((1,), (len(space),)) and (rates > 0).all(), refusal)
    return np.minimum(rates * dt / np.maximum(space.high - space.low, 1e-150), 1.0)


def _low_crest_wave(lines: Any, n_samples: int, rng: np.random.Generator) -> Floats:
    """A multisine (samples,) with a low peak, by repeated clipping from random phases."""
    spectrum, phases = np.zeros(n_samples // 2 + 1, complex), rng.uniform(0, 2 * np.pi, len(lines))
    best = np.array([0, np.inf])
    for _ in range(_CREST_STEPS):
        spectrum[lines] = np.exp(1j * phases)
        wave = np.fft.irfft(spectrum, n_samples)
        best = min(best, wave, key=np.ptp)
        peak = _CREST_CLIP * np.abs(wave).max()
        phases = np.angle(np.fft.rfft(np.clip(wave, -peak, peak))[lines])
    return best
