"""Graphs as source code with loops over constant tables, in C or in JavaScript."""

import functools
import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any

import jinja2
import numpy as np

from lmnet.export.graph import Graph
from lmnet.export.operations import Operation
from lmnet.model.arrays import require

_LONG_TABLE = 5000
_C_TYPES = {"uint16": "unsigned short", "uint32": "unsigned long"}


@functools.cache
def template(name: str) -> jinja2.Template:
    loader = jinja2.PackageLoader("lmnet.export")
    return jinja2.Environment(
        loader=loader,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    ).get_template(name)


@dataclass
class Listing:
    """One source file's functions. Each kernel and table is written before its first use."""

    dtype: str
    is_c: bool = True
    digits: int | None = None  # of long tables; by default, all that the type holds
    table_bytes: dict[str, int] = field(default_factory=dict)  # by function
    _kernels: set[str] = field(default_factory=set)
    _tables: dict[tuple[str, bytes], str] = field(default_factory=dict)

    def function(self, name: str, graph: Graph) -> str:
        """It takes the graph's inputs, and then arrays to fill with its outputs."""
        kernels, tables, body = [], [], []
        self.table_bytes[name] = 0
        for result, operation, remark in graph.steps:
            kernel = re.sub(r"(?<!^)(?=[A-Z])", "_", type(operation).__name__).lower()
            if kernel not in self._kernels:
                self._kernels.add(kernel)
                kernels.append(self._kernel(kernel))
            arguments = []
            for label, value in _arguments(operation):
                if not isinstance(value, np.ndarray):
                    arguments.append(self.number(value) if isinstance(value, float) else str(value))
                    continue
                key = value.dtype.kind + "wide" * (label == "maps"), value.tobytes()
                if value.size and key not in self._tables:
                    self._tables[key] = f"{result}_{label}_{len(self._tables) + 1}"
                    tables.append(self.table(self._tables[key], value, name, label == "maps"))
                arguments.append(self._tables.get(key, "0"))
            body += ["", f"/* {remark} */"] * bool(remark) + [
                f"{kernel}({', '.join([result, *arguments])});"
            ]
        code = template("function.jinja").render(
            name=name, graph=graph, body=body, is_c=self.is_c, work=work_vectors(graph)
        )
        return "\n".join([*kernels, *tables, code])

    def table(self, name: str, values: Any, owner: str, is_wide: bool = False) -> str:
        """Flat, with a line or a paragraph for each row."""
        is_whole = values.dtype.kind == "i"
        require(
            is_wide or not (is_whole and self.is_c) or values.max() < 2**16,
            "the model is too large to export: an index passes 65,535",
        )
        kind = np.dtype(("uint32" if is_wide else "uint16") if is_whole else self.dtype)
        self.table_bytes[owner] = self.table_bytes.get(owner, 0) + values.size * kind.itemsize
        write: Callable[[Any], str] = str if is_whole else self.number
        if self.digits and not is_whole and values.size > _LONG_TABLE:
            write = f"{{:.{self.digits}g}}".format
        if not self.is_c:
            numbers = ",".join(map(write, values.ravel().tolist()))
            return f"const {name} = new {'Int32' if is_whole else 'Float64'}Array([{numbers}]);"
        rows = values.reshape(
            -1, values.shape[-1] if values.shape[-1] > 2 else values.size
        ).tolist()
        lines = (
            line
            for row in rows
            for line in textwrap.wrap(", ".join(map(write, row)) + ",", 96, break_on_hyphens=False)
        )
        body = "".join(f"    {line}\n" for line in lines)
        return (
            f"static const {_C_TYPES.get(kind.name, 'real')} "
            f"{name}[{' * '.join(map(str, values.shape))}] = {{\n{body}}};\n"
        )

    def number(self, value: float) -> str:
        if self.dtype == "float64":
            return repr(float(value))
        require(
            abs(value) < float(np.finfo(np.float32).max),
            f"the model holds {value:g}, which float32 cannot; export it as float64",
        )
        return f"{np.float32(value)!s}f"

    def _kernel(self, name: str) -> str:
        module: Any = template("kernels.jinja").make_module(
            {"is_c": self.is_c, "is_single": self.dtype == "float32"}
        )
        return str(getattr(module, name)())


def work_vectors(graph: Graph) -> dict[str, int]:
    """C has no empty arrays."""
    return {
        name: max(size, 1)
        for name, size in graph.sizes.items()
        if name not in (*graph.inputs, *graph.outputs)
    }


def _arguments(operation: Operation) -> list[tuple[str, Any]]:
    return [(own.name, getattr(operation, own.name)) for own in fields(operation)]
