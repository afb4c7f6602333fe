"""One round of one chain in a race. Each is a job that holds all it needs, so it can run
anywhere."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lmnet.dynamic.identification.extrapolation import Stress, stressed
from lmnet.dynamic.identification.simulators import held_out_errors
from lmnet.dynamic.objective.loop_fit import Chain, Setting
from lmnet.growth.loop import BestShare, grow
from lmnet.model.arrays import Floats
from lmnet.runtime.progress import Progress
from lmnet.selection.sizes import Sizes

_GROWTH = 0.4
_LEAST_ROWS = 10  # of a local model

Starter = Callable[[Setting, np.random.Generator], Chain]
Job = Callable[[], Chain | None]


class Judged(NamedTuple):
    chain: Chain
    errors: Floats  # on held-out rows
    stress: Stress


def first_round(start: Starter, setting: Setting, seed: list[int], is_needed: bool) -> Chain | None:
    if (setting.halted() and not is_needed) or not setting.has_rows:
        return None
    return start(setting, np.random.default_rng(seed)).step()


def moved_round(chain: Chain, setting: Setting) -> Chain:
    """The same loop, refined on other rows."""
    return chain.moved(setting.runs, setting.trained, setting.halted).step()


def next_round(last: Chain, sizes: Sizes, progress: Progress) -> Chain | None:
    if last.n_models >= sizes.limit or progress.halted():
        return None
    chain = copy.copy(last)
    chain.rng, chain.setting = (
        copy.deepcopy(last.rng),
        replace(last.setting, halted=progress.halted),
    )
    choose = BestShare(chain, _GROWTH, sizes.limit, 0 if sizes.exact else _LEAST_ROWS)
    return next(grow(chain, choose, resumes=True), None)


def judged(reference: Chain | None, progress: Progress, job: Job) -> Judged | None:
    """`reference` is the linear chain that others should stay near."""
    if (chain := job()) is None:
        return None
    progress.update(f"{chain.setting.form.describe()}, size {chain.n_models}")
    return Judged(chain, held_out_errors(chain), stressed(chain, reference or chain))
