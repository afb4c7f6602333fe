"""From the parts of a model to the entries of its file, and back.

A field goes to the one of the same name. Where a class and its entry differ, `to_entry` and
`to_part` each get a case.
"""

from collections.abc import Callable
from typing import Any

from msgspec import UNSET
from msgspec.structs import asdict

from lmnet.dynamic.identification.record import SearchRecord
from lmnet.io.schema import entries
from lmnet.model.arrays import Floats
from lmnet.model.band import Band
from lmnet.model.domain import Domain
from lmnet.model.features.bases import BasisFunction, Polynomial, UserBasis
from lmnet.model.features.features import Features, Signals
from lmnet.model.features.scaling import Scaling
from lmnet.model.features.warp import Warp
from lmnet.model.loop import Loop, Wiring
from lmnet.model.member import Member
from lmnet.model.network import BareNetwork, Network
from lmnet.model.partitions.gates import GateTree
from lmnet.model.partitions.gaussians import Gaussians
from lmnet.model.partitions.lattice import Lattice
from lmnet.model.partitions.tree import Tree
from lmnet.model.radial import Radial
from lmnet.model.system import Channels, Simulator, System
from lmnet.trust.record import Assessment, FitRecord, Suspect

PARTS: dict[type[entries.Entry], type] = {
    entries.Assessment: Assessment,
    entries.Band: Band,
    entries.BareNetwork: BareNetwork,
    entries.Channels: Channels,
    entries.Domain: Domain,
    entries.Features: Features,
    entries.FitRecord: FitRecord,
    entries.GateTree: GateTree,
    entries.Gaussians: Gaussians,
    entries.Lattice: Lattice,
    entries.Loop: Loop,
    entries.Member: Member,
    entries.Network: Network,
    entries.Polynomial: Polynomial,
    entries.Radial: Radial,
    entries.Scaling: Scaling,
    entries.SearchRecord: SearchRecord,
    entries.Signals: Signals,
    entries.Simulator: Simulator,
    entries.Suspect: Suspect,
    entries.System: System,
    entries.Tree: Tree,
    entries.UserBasis: UserBasis,
    entries.Warp: Warp,
    entries.Wiring: Wiring,
}
_ENTRIES = {part: entry for entry, part in PARTS.items()}


class BasisNeededError(Exception):
    """A file names a user's basis function, and none was given. That is no damage."""


def to_entry(part: Any) -> Any:
    """A part of a model as the file holds it. Arrays and plain values stay as they are."""
    if _is_sequence_of(part, _ENTRIES):
        return type(part)(map(to_entry, part))
    if (kind := _ENTRIES.get(type(part))) is None:
        return part
    fields = {name: to_entry(getattr(part, name)) for name in kind.__struct_fields__}
    if isinstance(part, UserBasis):
        fields["function"] = part.function.name
    if isinstance(part, Gaussians) and part.unit == "gaussian":
        del fields["unit"]
    return kind(**fields)


def to_part(entry: Any, place: str, basis: Callable[[Floats], Any] | None = None) -> Any:
    """The part that an entry describes. A ValueError names its `place`, such as `$.network`."""
    if _is_sequence_of(entry, PARTS):
        return type(entry)(to_part(item, f"{place}[{k}]", basis) for k, item in enumerate(entry))
    if (kind := PARTS.get(type(entry))) is None:
        return entry
    fields = {key: to_part(value, f"{place}.{key}", basis) for key, value in asdict(entry).items()}
    if isinstance(entry, entries.Gaussians) and entry.unit is UNSET:
        del fields["unit"]
    if isinstance(entry, entries.UserBasis):
        if basis is None:
            raise BasisNeededError(entry.function)
        fields["function"] = BasisFunction(basis, entry.function)
    try:
        return kind(**fields)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{error} - at `{place}`") from None


def _is_sequence_of(value: Any, kinds: dict[Any, Any]) -> bool:
    return isinstance(value, list | tuple) and len(value) > 0 and type(value[0]) in kinds
