"""The model file: strict JSON that round-trips bit for bit, and runs no code when loaded."""

import codecs
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from lmnet.dynamic.models import DynamicModel
from lmnet.io.atomic import write_atomically
from lmnet.io.bounded import check_nesting, read_at_most
from lmnet.io.schema.convert import BasisNeededError, to_entry, to_part
from lmnet.io.schema.entries import DynamicFile, Header, Stamp, StaticFile
from lmnet.io.schema.migrations import migrated, present_version
from lmnet.io.schema.options import DYNAMIC, construct, describe
from lmnet.model.arrays import Floats, require
from lmnet.model.features.bases import UserBasis
from lmnet.model.limits import MAX_FILE_BYTES
from lmnet.regressors.base import NetworkRegressor
from lmnet.views import DynamicView


def save(model: NetworkRegressor | DynamicModel, path: str | os.PathLike[str]) -> None:
    """Write a fitted model as JSON. If that fails, a file already at `path` stays whole."""
    method, options = describe(model)
    view = model.view()
    version, record = present_version(), to_entry(view.record)
    file: Header
    if isinstance(view, DynamicView):
        file = DynamicFile("lmnet", version, method, options, record, to_entry(view.system))
    else:
        file = StaticFile("lmnet", version, method, options, record, to_entry(view.network))
    content = msgspec.json.encode(file, enc_hook=lambda array: array.tolist()) + b"\n"
    require(len(content) <= MAX_FILE_BYTES, f"a model file may have {MAX_FILE_BYTES:,} bytes")
    write_atomically(path, content)


def load(path: str | os.PathLike[str], basis: Callable[[Floats], Any] | None = None) -> Any:
    """Read a model that `save` wrote. One with a user's `basis` needs that function again."""
    content, version = _read(path)
    try:
        model = _build(migrated(content, version), basis)
    except BasisNeededError as error:
        cause = f"{path} uses the basis function '{error}', and a file holds no code"
        raise ValueError(f"{cause}; pass it in Python, as lmnet.load(path, basis=...)") from None
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    if isinstance(used := model.view().network.features.basis, UserBasis):
        mismatch = f"the basis given does not compute what '{used.function.name}' did for {path}"
        try:
            is_same = used.is_recognised()
        except ValueError as error:
            raise ValueError(f"{mismatch}: {error}") from None
        require(is_same, mismatch)
        is_static = isinstance(model, NetworkRegressor)
        regressor = model if is_static else model.get_params().get("regressor")
        require(regressor is not None, f"{path} is damaged: its options lack the basis's regressor")
        regressor.basis = basis
    return model


def _read(path: str | os.PathLike[str]) -> tuple[bytes, int]:
    """The JSON of a model file, and its format's version."""
    with Path(path).open("rb") as stream:
        refusal = f"{path} is larger than a model file may be ({MAX_FILE_BYTES:,} bytes)"
        require(os.fstat(stream.fileno()).st_size <= MAX_FILE_BYTES, refusal)
        content = read_at_most(stream, MAX_FILE_BYTES).removeprefix(codecs.BOM_UTF8)
    try:
        check_nesting(content)
        version = msgspec.json.decode(content, type=Stamp).version
    except ValueError as error:
        raise ValueError(f"{path} is not an lmnet model file, or is damaged: {error}") from None
    newer = f"newer than this lmnet reads ({present_version()}); upgrade lmnet"
    require(version <= present_version(), f"{path} has format version {version}, which is {newer}")
    return content, version


def _build(content: bytes, basis: Callable[[Floats], Any] | None) -> Any:
    """The fitted estimator that a file of the present version describes."""
    is_dynamic = msgspec.json.decode(content, type=Header).method in DYNAMIC
    kind, key = (DynamicFile, "system") if is_dynamic else (StaticFile, "network")
    file: Any = msgspec.json.decode(content, type=kind, dec_hook=lambda _, lists: np.array(lists))
    fitted = to_part(getattr(file, key), f"$.{key}", basis)
    return construct(file.method, file.options).adopt(fitted, to_part(file.record, "$.record"))
