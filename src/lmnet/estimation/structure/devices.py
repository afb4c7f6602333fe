"""Where the heavy part of refinement runs: in NumPy, or on a GPU library's arrays."""

import functools
import importlib.util
from dataclasses import dataclass
from typing import Any

import numpy as np

from lmnet.model.arrays import Floats, chunks
from lmnet.model.partitions.gates import GateTree

_ROOMY = 5  # times the usual chunk, so that threads seldom wait for the interpreter
_DEVICE_CELLS = 2**25  # of a work array. A GPU wants few, large operations.


class Host:
    """NumPy, with compiled walks through the tree."""

    xp: Any = np

    def put(self, values: Floats) -> Any:
        return values

    def get(self, values: Any) -> Floats:
        return values

    def inner(self, first: Any, second: Any) -> Any:
        """`first @ second.T`. Unlike `@`, `dot` lets other threads run even if the result is
        small."""
        return np.dot(first, second.T)

    def chunks(self, n_rows: int, height: int) -> list[slice]:
        return list(chunks(n_rows, -(-height // _ROOMY)))

    def walker(self, partition: GateTree) -> Any:
        """Something with a sigmoid tree's `flow` and `by_argument`."""
        return partition


@dataclass(frozen=True)
class Device(Host):
    """Any library that follows the array API standard."""

    library: str  # its namespace's module
    place: Any = None

    @property
    def xp(self) -> Any:
        return importlib.import_module(self.library)

    def put(self, values: Floats) -> Any:
        return self.xp.asarray(np.array(values, order="C"), device=self.place)

    def get(self, values: Any) -> Floats:
        if self.library.startswith("array_api_compat"):
            values = importlib.import_module("array_api_compat").to_device(values, "cpu")
        return np.asarray(values)

    def inner(self, first: Any, second: Any) -> Any:
        return first @ second.T

    def chunks(self, n_rows: int, height: int) -> list[slice]:
        size = max(_DEVICE_CELLS // height, 1)
        return [slice(first, min(first + size, n_rows)) for first in range(0, n_rows, size)]

    def walker(self, partition: GateTree) -> Any:
        sides = partition.tree.sides
        tables = partition.gates, 1.0 * (sides > 0), 1.0 * (sides < 0)
        return _Products(self.xp, *map(self.put, tables))


@dataclass(frozen=True)
class _Products:
    """The walks as matrix products. `right` and `left` (splits, leaves) mark each split's sides."""

    xp: Any
    gates: Any
    right: Any
    left: Any

    def flow(self, z: Any) -> tuple[Any, Any]:
        xp, arguments = self.xp, self.gates[:, :1] + self.gates[:, 1:] @ z
        log_right = -xp.logaddexp(xp.zeros_like(arguments), -arguments)
        log_validity = self.right.T @ log_right + self.left.T @ (log_right - arguments)
        return xp.exp(log_validity), xp.exp(log_right)

    def by_argument(self, shares: Any, psi: Any) -> Any:
        return (1 - psi) * (self.right @ shares) - psi * (self.left @ shares)


HOST = Host()


@functools.cache
def device_named(name: str) -> Host:
    """For "cpu", or for "cuda" with or without a number."""
    if name == "cpu":
        return HOST
    modules = "array_api_compat", "torch", "cupy"
    has = {module: importlib.util.find_spec(module) for module in modules}
    if not has["array_api_compat"] or not (has["torch"] or has["cupy"]):
        raise ModuleNotFoundError(
            "device='cuda' needs PyTorch or CuPy; in a clone of lmnet, run: pip install '.[gpu]'"
        )
    number = int(name.partition(":")[2] or 0)
    if has["torch"] and importlib.import_module("torch").cuda.device_count() > number:
        return Device("array_api_compat.torch", name)
    if has["cupy"] and importlib.import_module("cupy").cuda.is_available() and number == 0:
        return Device("array_api_compat.cupy")
    raise ValueError(f"device is '{name}', but neither PyTorch nor CuPy finds such a GPU")
