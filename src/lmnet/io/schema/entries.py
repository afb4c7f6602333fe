"""The entries of a model file, in the order in which they are written.

Any change here is a change of the format. The shapes of arrays are checked by the classes that
the entries become, and docs/model-file.md says what they hold.
"""

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType
from numpy import ndarray as Array  # nested lists in the file

from lmnet.model.arrays import require

Count = Annotated[int, Meta(ge=0)]


class Entry(Struct, forbid_unknown_fields=True):
    """A JSON object with these keys and no others."""


class Scaling(Entry):
    offset: Array
    scale: Array


class Signals(Entry):
    names: tuple[str, ...]
    units: tuple[str, ...]
    scaling: Scaling


class Polynomial(Entry, tag="polynomial", tag_field="kind"):
    n_inputs: int
    degree: int


class UserBasis(Entry, tag="user", tag_field="kind"):
    function: str  # its name
    names: tuple[str, ...]
    scaling: Scaling
    probe: Array
    answer: Array


class Warp(Entry):
    columns: Array
    origin: Array
    width: Array
    scaling: Scaling


class Features(Entry):
    inputs: Signals
    premise: Array
    consequent: Array
    basis: Polynomial | UserBasis
    warp: Warp | None = None


class Tree(Entry):
    splits: Array


class GateTree(Entry, tag="gate_tree", tag_field="kind"):
    tree: Tree
    n_axes: int
    gates: Array
    shape: str = "sigmoid"  # any name, so that a new gate is no new format


class Gaussians(Entry, tag="gaussians", tag_field="kind"):
    centres: Array
    widths: Array
    smoothness: float
    tree: Tree | None = None
    axes: Array | None = None
    unit: str | UnsetType = UNSET  # any name; left out for Gaussian units


class Lattice(Entry, tag="lattice", tag_field="kind"):
    origin: Array
    spacing: Array
    counts: Array
    layout: Literal["grid", "offset"]
    cells: Array


class Member(Entry, omit_defaults=True):
    weight: float
    partition: GateTree | Gaussians | Lattice
    coefficients: Array
    centres: Array
    moments: Array
    limits: Array | None = None
    worst: Array | None = None


class Radial(Entry):
    output: int
    profile: str
    centres: Array
    widths: Array
    shares: Array
    weights: Array
    variance: float
    root: Array


class BareNetwork(Entry):
    features: Features
    outputs: Signals
    members: tuple[Member, ...]
    correction: Member | None
    radial: tuple[Radial, ...] = ()


class Domain(Entry):
    low: Array
    high: Array
    whitener: Array
    centres: Array
    radii: Array
    pairs: Array
    maps: Array


class Band(Entry):
    variances: Array
    leverages: Array
    trend: Array
    drift: Array
    scores: Array
    levels: Array
    spare_rows: Annotated[int, Meta(lt=2**53)]
    growth: Array


class Network(BareNetwork, kw_only=True):
    domain: Domain
    band: Band


class Assessment(Entry):
    n_rows: Count
    rmse: tuple[float, ...]
    linear_rmse: tuple[float, ...]
    spread: tuple[float, ...]
    coverage: tuple[float, ...]
    n_gross: Count = 0


class Suspect(Entry):
    row: Count
    label: int | str
    column: str
    measured: float
    expected: float
    score: float


class FitRecord(Entry):
    is_named: bool
    is_flat: bool
    ranges: Annotated[list[list[float]], Meta(min_length=2, max_length=2)]
    sketch: list[int]
    history: dict[str, list[float | None]]
    stopped: str
    relevance: dict[str, list[float]]
    suspects: list[Suspect]
    statuses: list[str]
    row_word: str
    assessment: Assessment | None = None
    pending: list[list[float]] = []
    held_out: str = ""


class Wiring(Entry):
    n_inputs: int
    n_outputs: int
    n_fed: int
    taps: Array
    sources: Array


class Loop(Entry):
    wiring: Wiring
    network: BareNetwork


class Simulator(Entry):
    loop: Loop
    mean: Array
    covariance: Array
    low: Array
    high: Array
    noise: Array
    gain: Array


class Channels(Entry):
    names: tuple[str, ...]
    units: tuple[str, ...]
    is_named: bool


class System(Entry):
    inputs: Channels
    outputs: Channels
    dt: float
    members: tuple[Simulator, ...]
    baseline: Simulator
    errors: Array
    levels: Array


class SearchRecord(Entry):
    is_flat: bool
    has_dt: bool
    form: str
    data: str
    stopped: str
    rmse: list[float]
    linear_form: str
    linear_rmse: list[float]
    history: list[tuple[str, Count, float]]


class Stamp(Struct):
    """What every version of the format begins with."""

    format: Literal["lmnet"]
    version: int


class Header(Stamp):
    method: str


class StaticFile(Header, forbid_unknown_fields=True):
    options: dict[str, Any]
    record: FitRecord
    network: Network

    def __post_init__(self) -> None:
        record, assessment = self.record, self.record.assessment
        n_inputs = len(self.network.features.inputs.names)
        n_outputs = len(self.network.outputs.names)
        sizes = record.history.get("n_models")
        require(sizes and all(sizes), "'history' should list the sizes, as 'n_models'")
        require("total" in record.relevance, "'relevance' should hold 'total'")
        _check_lengths(len(sizes or ()), history=list(record.history.values()))
        _check_lengths(n_inputs, ranges=record.ranges, relevance=list(record.relevance.values()))
        _check_lengths(n_inputs + n_outputs + 1, pending=record.pending)
        if assessment:
            figures = assessment.rmse, assessment.linear_rmse, assessment.spread
            _check_lengths(n_outputs, assessment=[*figures, assessment.coverage])


class DynamicFile(Header, forbid_unknown_fields=True):
    options: dict[str, Any]
    record: SearchRecord
    system: System

    def __post_init__(self) -> None:
        errors = [self.record.rmse, self.record.linear_rmse]
        _check_lengths(len(self.system.outputs.names), record=errors)


def _check_lengths(length: int, **tables: list[Any]) -> None:
    for name, lists in tables.items():
        require(
            all(len(values) == length for values in lists),
            f"the lists in '{name}' should have {length} entries each",
        )
