"""The model file: strict JSON that round-trips bit for bit, and runs no code when loaded."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
from sklearn.utils.validation import check_is_fitted

from lmnet.dynamic.identification.final import SearchRecord
from lmnet.dynamic.models import DynamicModel
from lmnet.io.atomic import write_atomically
from lmnet.io.bounded import check_nesting, read_at_most
from lmnet.io.options import DYNAMIC, construct, describe
from lmnet.model.arrays import Floats, require
from lmnet.model.features.bases import BasisFunction, UserBasis
from lmnet.model.limits import MAX_FILE_BYTES
from lmnet.model.network import Network
from lmnet.model.system import System
from lmnet.regressors.base import NetworkRegressor
from lmnet.trust.record import FitRecord

VERSION = 1


class _Stamp(msgspec.Struct):
    """What every version of the format begins with."""

    format: Literal["lmnet"]
    version: int


class _Header(_Stamp):
    method: str


class _StaticFile(_Header, forbid_unknown_fields=True):
    options: dict[str, Any]
    record: FitRecord
    network: Network


class _DynamicFile(_Header, forbid_unknown_fields=True):
    options: dict[str, Any]
    record: SearchRecord
    system: System


class _BasisNeededError(Exception):
    """Not a ValueError, which the decoder would report as damage."""


def save(model: NetworkRegressor | DynamicModel, path: str | os.PathLike[str]) -> None:
    """Write a fitted model as JSON. If that fails, a file already at `path` stays whole."""
    method, options = describe(model)
    check_is_fitted(model)
    if isinstance(model, NetworkRegressor):
        file: _Header = _StaticFile(
            "lmnet", VERSION, method, options, model.record_, model.network_
        )
    else:
        file = _DynamicFile("lmnet", VERSION, method, options, model.record_, model.system_)
    content = msgspec.json.encode(file, enc_hook=_encode) + b"\n"
    require(len(content) <= MAX_FILE_BYTES, f"a model file may have {MAX_FILE_BYTES:,} bytes")
    write_atomically(path, content)


def load(path: str | os.PathLike[str], basis: Callable[[Floats], Any] | None = None) -> Any:
    """Read a model that `save` wrote. One with a user's `basis` needs that function again."""
    with Path(path).open("rb") as stream:
        too_large = os.fstat(stream.fileno()).st_size > MAX_FILE_BYTES
        require(
            not too_large, f"{path} is larger than a model file may be ({MAX_FILE_BYTES:,} bytes)"
        )
        content = read_at_most(stream, MAX_FILE_BYTES).removeprefix(
            b"\xef\xbb\xbf"
        )  # an editor's BOM
    try:
        check_nesting(content)
        version = msgspec.json.decode(content, type=_Stamp).version
    except ValueError as error:
        raise ValueError(f"{path} is not an lmnet model file, or is damaged: {error}") from None
    require(
        version <= VERSION,
        f"{path} has format version {version}, which is newer than this lmnet reads ({VERSION}); "
        "upgrade lmnet",
    )
    try:
        model = _build(content, basis)
    except _BasisNeededError as error:
        raise ValueError(
            f"{path} uses the basis function '{error}', and a file holds no code; "
            f"pass it in Python, as lmnet.load(path, basis=...)"
        ) from None
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    is_static = isinstance(model, NetworkRegressor)
    used = (model.network_ if is_static else model.system_.members[0].loop.network).features.basis
    if isinstance(used, UserBasis):
        require(
            used.is_recognised(),
            f"the basis given does not compute what '{used.function.name}' did for {path}",
        )
        (model if is_static else model.regressor).basis = basis
    return model


def _build(content: bytes, basis: Callable[[Floats], Any] | None) -> Any:
    def decode(kind: type, value: Any) -> Any:
        if kind is not BasisFunction:
            return np.array(value)
        if basis is None:
            raise _BasisNeededError(value)
        return BasisFunction(basis, str(value))

    header = msgspec.json.decode(content, type=_Header)
    require(header.version >= 1, f"there is no format version {header.version}")
    if header.method in DYNAMIC:
        dynamic = msgspec.json.decode(content, type=_DynamicFile, dec_hook=decode)
        return construct(header.method, dynamic.options).adopt(dynamic.system, dynamic.record)
    static = msgspec.json.decode(content, type=_StaticFile, dec_hook=decode)
    return construct(header.method, static.options).adopt(static.network, static.record)


def _encode(value: Any) -> Any:
    return value.name if isinstance(value, BasisFunction) else value.tolist()
