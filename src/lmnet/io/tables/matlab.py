"""MATLAB files. Vectors and matrices with as many rows make one table, whatever struct they are
in."""

import io
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import scipy.io

from lmnet.io.extras import extra
from lmnet.io.tables.channels import Channel, to_table
from lmnet.io.tables.request import Request, check_cells, listed

_DEEPEST = 10  # of structs in structs


def read_matlab(data: bytes, request: Request) -> pd.DataFrame:
    variables = dict(_flattened(_variables(data)))
    arrays = {name: _upright(own) for name, own in variables.items() if _is_numbers(own)}
    if not arrays:
        raise ValueError(
            "it holds no vector or matrix of numbers; save a MATLAB table with writetable, "
            "or as table2struct(T, 'ToScalar', true)"
        )
    by_rows: dict[int, list[str]] = {}
    for name, own in arrays.items():
        by_rows.setdefault(len(own), []).append(name)
    if request.sheet is None:
        tables = {names[0]: names for names in by_rows.values()}
    else:  # a variable with those of its length, or a struct's longest
        tables = {
            name: by_rows[len(own)] if own.shape[1] == 1 else [name] for name, own in arrays.items()
        }
        for struct in {name.rpartition(".")[0] for name in arrays} - {""}:
            inside = (
                [name for name in names if name.startswith(f"{struct}.")]
                for _, names in sorted(by_rows.items(), reverse=True)
            )
            tables[struct] = next(filter(None, inside))
    names = tables[
        request.chosen(
            {key: sum(arrays[name].size for name in own) for key, own in tables.items()}, "variable"
        )
    ]

    channels, used = [], set(names)
    for name in names:
        if arrays[name].shape != variables[name].shape and variables[name].ndim == 2:
            request.notes.append(
                f"Took the rows of {name!r} as columns, since it is wider than long."
            )
        width = arrays[name].shape[1]
        labels = [name] if width == 1 else [f"{name}_{j + 1}" for j in range(width)]
        lists = [key for key, own in variables.items() if _is_names(own) and len(own) == width > 1]
        if len(lists) == 1 and sum(arrays[own].shape[1] == width for own in names) == 1:
            labels = list(variables[lists[0]])
            used.add(lists[0])
            request.notes.append(f"Named the columns of {name!r} by {lists[0]!r}.")
        channels += [
            Channel(label, column) for label, column in zip(labels, arrays[name].T, strict=True)
        ]
    if others := [name for name in variables if name not in used and name not in arrays]:
        request.notes.append(
            f"Left out what is no vector or matrix of real numbers: {listed(others)}."
        )
    return to_table(channels, request)


def _variables(data: bytes) -> Mapping[str, Any]:
    if not data.startswith(b"MATLAB 7.3"):
        check_cells(
            sum(
                int(np.prod(shape, dtype=float))
                for _, shape, _ in scipy.io.whosmat(io.BytesIO(data))
            )
        )
        return scipy.io.loadmat(io.BytesIO(data), simplify_cells=True)
    h5py = extra("h5py", "hdf5")

    def contents(group: Any, depth: int) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name in (name for name in group if not name.startswith("#")):
            item = group[name] if isinstance(group.get(name, getlink=True), h5py.HardLink) else None
            if (
                isinstance(item, h5py.Group)
                and depth < _DEEPEST
                and "MATLAB_sparse" not in item.attrs
            ):
                found[name] = contents(item, depth + 1)
            elif (
                isinstance(item, h5py.Dataset)
                and item.attrs.get("MATLAB_class") != b"char"
                and not (
                    item.external or {"MATLAB_object_decode", "MATLAB_empty"} & set(item.attrs)
                )
            ):
                check_cells(item.size)
                found[name] = np.squeeze(item[()].T)  # MATLAB's order is by columns
            else:
                found[name] = None
        return found

    with h5py.File(io.BytesIO(data)) as file:
        return contents(file, 0)


def _flattened(variables: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, own in variables.items():
        if isinstance(own, Mapping):
            yield from _flattened(own, f"{prefix}{name}.")
        elif not name.startswith("__"):
            yield prefix + name, own


def _is_numbers(value: Any) -> bool:
    return (
        isinstance(value, np.ndarray)
        and value.dtype.kind in "fiub"
        and value.ndim in (1, 2)
        and value.size > 1
    )


def _is_names(value: Any) -> bool:
    return (
        isinstance(value, np.ndarray)
        and value.ndim == 1
        and all(isinstance(item, str) for item in value)
    )


def _upright(values: Any) -> Any:
    values = values.reshape(len(values), -1)
    return values.T if values.shape[1] > len(values) else values
