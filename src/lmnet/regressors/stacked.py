"""The default model as one network: a stack for each output, side by side."""

from dataclasses import replace
from functools import reduce

import numpy as np
from msgspec import structs

from lmnet.estimation.data import Problem, Rows
from lmnet.estimation.linear.local_models import member_of
from lmnet.estimation.linear.online import blank_correction
from lmnet.growth.stack.stacker import Stack, Stacker
from lmnet.model.arrays import Floats, Ints
from lmnet.model.features.features import Signals
from lmnet.model.features.scaling import Scaling
from lmnet.model.member import Partition
from lmnet.model.network import BareNetwork
from lmnet.model.partitions.gates import GateTree
from lmnet.runtime.progress import Progress
from lmnet.selection.scores import HeldOut
from lmnet.selection.sizes import History
from lmnet.trust.band_calibration import Fit

_SEPARATE_OUTPUTS = 8  # more share their trees, since each member has room for every output


def fit_stacked(problem: Problem, stacker: Stacker, progress: Progress) -> tuple[Fit, History]:
    """Each output is fitted as if it were alone, so that none pays for another's shape or noise."""
    n_outputs = len(problem.outputs)
    is_shared = problem.remote or n_outputs > _SEPARATE_OUTPUTS
    batches = np.split(np.arange(n_outputs), 1 if is_shared else n_outputs)
    stacks = []
    for k, outputs in enumerate(batches):
        turn = progress.part(problem.outputs.names[outputs[0]], len(batches) - k)
        stacks.append(stacker.grow(_only(problem, outputs), turn))
    pairs = list(zip(stacks, batches, strict=True))
    steps = [tree.step for stack in stacks if stack.shares.any() for tree in stack.trees]
    used = [step.estimate.objective.structure.features for step in steps]
    features = max([problem.features, *used], key=lambda features: features.basis.n_terms)
    problem = replace(problem, features=features)
    shape = n_outputs, features.basis.n_terms
    parts = [part for pair in pairs for part in _parts(*pair, shape)]
    # Trees of one local model add up to one.
    plane = sum((part for _, part in parts if len(part) == 1), np.zeros((1, *shape)))
    parts = [(tree, part) for tree, part in parts if len(part) > 1]
    parts = parts or [(GateTree.root(len(features.premise)), 0 * plane)]
    members = (member_of(tree, len(parts) * part + plane, problem) for tree, part in parts)
    weighted = tuple(structs.replace(member, weight=1 / len(parts)) for member in members)
    placed = [(units, outputs[units.output]) for stack, outputs in pairs for units in stack.radial]
    radial = tuple(structs.replace(units, output=int(output)) for units, output in placed)
    network = BareNetwork(features, problem.outputs, weighted, blank_correction(problem), radial)
    first = stacks[0].trees[0]
    fit = Fit(problem, network, held_out=_joined(stacks), posterior=first.step.tree_posterior)
    return fit, first.history


def _only(problem: Problem, outputs: Ints) -> Problem:
    """The problem with only these outputs."""

    def narrowed(rows: Rows) -> Rows:
        return rows._replace(Y=rows.Y[:, outputs])

    whole = problem.outputs
    names, units = (tuple(texts[o] for o in outputs) for texts in (whole.names, whole.units))
    scaling = Scaling(whole.scaling.offset[outputs], whole.scaling.scale[outputs])
    signals = Signals(names, units, scaling)
    validation = problem.validation and narrowed(problem.validation)
    return replace(problem, rows=narrowed(problem.rows), outputs=signals, validation=validation)


def _parts(stack: Stack, outputs: Ints, shape: tuple[int, int]) -> list[tuple[Partition, Floats]]:
    """Each tree with what it adds: coefficients (models, outputs, terms) for the whole network."""
    parts = list[tuple[Partition, Floats]]()
    for tree in stack.trees if stack.shares.any() else ():
        given = tree.step.coefficients
        padded = np.zeros((len(given), *shape))
        padded[:, outputs, : given.shape[2]] = given * stack.shares[:, None] / len(stack.trees)
        parts.append((tree.step.partition, padded))
    return parts


def _joined(stacks: list[Stack]) -> HeldOut:
    """For the rows that every stack has held out."""
    held = [stack.held_out for stack in stacks]
    rows = reduce(np.intersect1d, (each.rows for each in held))
    places = [(each, np.searchsorted(each.rows, rows)) for each in held]
    errors = np.vstack([each.errors[:, place] for each, place in places])
    return HeldOut(rows, errors, np.vstack([each.variances[:, place] for each, place in places]))
