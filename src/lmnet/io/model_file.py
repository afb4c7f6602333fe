"""The model file: strict JSON that round-trips bit for bit, and runs no code when loaded."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
from sklearn.utils.validation import check_is_fitted

from lmnet.io.atomic import write_atomically
from lmnet.model.arrays import Floats, require
from lmnet.model.bases import BasisFunction, UserBasis
from lmnet.model.limits import MAX_FILE_BYTES
from lmnet.model.network import Network
from lmnet.regressors.base import NetworkRegressor
from lmnet.regressors.catalogue import REGRESSORS
from lmnet.regressors.record import Record

VERSION = 1

Option = bool | int | float | str | list[int | float | str] | None


class _Header(msgspec.Struct):
    format: Literal["lmnet"]
    version: int


class _File(_Header, forbid_unknown_fields=True):
    method: str
    options: dict[str, Option]
    record: Record
    network: Network


class _BasisNeededError(Exception):
    """Not a ValueError, which the decoder would report as damage."""


def save(model: NetworkRegressor, path: str | os.PathLike[str]) -> None:
    """Write a fitted model as JSON. If that fails, a file already at `path` stays whole."""
    if not isinstance(model, NetworkRegressor):
        raise TypeError(
            f"save takes an lmnet model and then a path, but got a {type(model).__name__} first"
        )
    check_is_fitted(model)
    method, regressor = next(item for item in REGRESSORS.items() if isinstance(model, item[1]))
    options = {name: _plain(getattr(model, name)) for name in regressor().get_params()}
    model._check_options()
    file = _File("lmnet", VERSION, method, options, model.record_, model.network_)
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
        content = stream.read(MAX_FILE_BYTES).removeprefix(b"\xef\xbb\xbf")  # an editor's BOM
    try:
        version = msgspec.json.decode(content, type=_Header).version
    except (ValueError, RecursionError) as error:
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
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    used = model.network_.features.basis
    if isinstance(used, UserBasis):
        require(
            used.is_recognised(),
            f"the basis given does not compute what '{used.function.name}' did for {path}",
        )
        model.basis = basis
    return model


def _build(content: bytes, basis: Callable[[Floats], Any] | None) -> NetworkRegressor:
    def decode(kind: type, value: Any) -> Any:
        if kind is not BasisFunction:
            return np.array(value)
        if basis is None:
            raise _BasisNeededError(value)
        return BasisFunction(basis, str(value))

    file = msgspec.json.decode(content, type=_File, dec_hook=decode)
    require(file.version >= 1, f"there is no format version {file.version}")
    require(file.method in REGRESSORS, f"there is no method '{file.method}'")
    model = REGRESSORS[file.method]().set_params(**file.options)
    model._check_options()
    return model._adopt(file.network, file.record)


def _encode(value: Any) -> Any:
    return value.name if isinstance(value, BasisFunction) else value.tolist()


def _plain(option: Any) -> Option:
    """An option as JSON. A function or a random generator is not stored."""
    if callable(option) or isinstance(option, np.random.RandomState):
        return None
    if isinstance(option, np.generic | np.ndarray) and option.ndim == 0:
        return option.item()
    if option is None or isinstance(option, str | int | float):
        return option
    return [item.item() if isinstance(item, np.generic) else item for item in option]
