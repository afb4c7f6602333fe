"""MATLAB files. Arrays with as many rows make one table, whatever struct they are in."""

import io
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import scipy

from lmnet.io.extras import extra
from lmnet.io.tables.binary.channels import Channel, to_table
from lmnet.io.tables.request import Request, check_cells, listed

_DEEPEST = 10  # of structs in structs


def read_matlab(data: bytes, request: Request) -> pd.DataFrame:
    """The table that the `sheet` option names, or else the dominant one."""
    variables, notes = dict(_flattened(_variables(data))), request.notes
    arrays = {name: _upright(value) for name, value in variables.items() if _is_numbers(value)}
    if not arrays:
        cure = "save a MATLAB table with writetable, or as table2struct(T, 'ToScalar', true)"
        raise ValueError(f"it holds no vector or matrix of numbers; {cure}")
    tables = _tables(arrays, request.sheet is not None)
    sizes = {key: sum(arrays[name].size for name in tables[key]) for key in tables}
    names = tables[request.chosen(sizes, "variable")]

    channels: list[Channel] = []
    others = [name for name in variables if name not in arrays]
    name_lists = [name for name in others if _is_names(variables[name])]
    widths = [arrays[name].shape[1] for name in names]
    for name, width in zip(names, widths, strict=True):
        if arrays[name].shape != variables[name].shape and variables[name].ndim == 2:
            notes.append(f"Took the rows of {name!r} as columns, since it is wider than long.")
        labels = [name] if width == 1 else [f"{name}_{j + 1}" for j in range(width)]
        fitting = [key for key in name_lists if len(variables[key]) == width > 1]
        if len(fitting) == 1 and widths.count(width) == 1:
            labels = list(variables[fitting[0]])
            others.remove(fitting[0])
            notes.append(f"Named the columns of {name!r} by {fitting[0]!r}.")
        channels += map(Channel, labels, arrays[name].T)
    if others:
        notes.append(f"Left out what is no vector or matrix of real numbers: {listed(others)}.")
    return to_table(channels, request)


def _tables(arrays: dict[str, Any], is_asked: bool) -> dict[str, list[str]]:
    """The arrays of each table, by a name that stands for it."""
    by_rows: dict[int, list[str]] = {}
    for name, array in arrays.items():
        by_rows.setdefault(len(array), []).append(name)
    if not is_asked:
        return {names[0]: names for names in by_rows.values()}
    # A vector stands for all of its length, a matrix for itself, and a struct for its longest.
    tables = {name: by_rows[len(a)] if a.shape[1] == 1 else [name] for name, a in arrays.items()}
    for struct in {name.rpartition(".")[0] for name in arrays} - {""}:
        inside = [name for name in arrays if name.startswith(f"{struct}.")]
        longest = max(len(arrays[name]) for name in inside)
        tables[struct] = [name for name in inside if len(arrays[name]) == longest]
    return tables


def _variables(data: bytes) -> Mapping[str, Any]:
    if data.startswith(b"MATLAB 7.3"):
        with extra("h5py", "hdf5").File(io.BytesIO(data)) as file:
            return _hdf5_variables(file, 0)
    check_cells(sum(math.prod(shape) for _, shape, _ in scipy.io.whosmat(io.BytesIO(data))))
    return scipy.io.loadmat(io.BytesIO(data), simplify_cells=True)


def _hdf5_variables(group: Any, depth: int) -> dict[str, Any]:
    """The structs and numeric arrays in a group, with None for any other variable."""
    h5py = extra("h5py", "hdf5")
    found: dict[str, Any] = dict.fromkeys(name for name in group if not name.startswith("#"))
    for name in found:
        item = group[name] if isinstance(group.get(name, getlink=True), h5py.HardLink) else None
        if isinstance(item, h5py.Group) and depth < _DEEPEST and "MATLAB_sparse" not in item.attrs:
            found[name] = _hdf5_variables(item, depth + 1)
        elif isinstance(item, h5py.Dataset) and item.attrs.get("MATLAB_class") != b"char":
            if item.external or {"MATLAB_object_decode", "MATLAB_empty"} & set(item.attrs):
                continue
            check_cells(item.size)
            found[name] = np.squeeze(item[()].T)  # MATLAB's order is by columns
    return found


def _flattened(variables: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in variables.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}.")
        elif not name.startswith("__"):
            yield prefix + name, value


def _is_numbers(value: Any) -> bool:
    is_real = isinstance(value, np.ndarray) and value.dtype.kind in "fiub"
    return is_real and value.ndim in (1, 2) and value.size > 1


def _is_names(value: Any) -> bool:
    is_vector = isinstance(value, np.ndarray) and value.ndim == 1
    return is_vector and all(isinstance(item, str) for item in value)


def _upright(values: Any) -> Any:
    """An array as (rows, columns), with no more columns than rows."""
    values = values.reshape(len(values), -1)
    return values.T if values.shape[1] > len(values) else values
