"""Graphs as source code with loops over constant tables, in C or in JavaScript."""

import functools
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import jinja2
import numpy as np

from lmnet.export.printer import Printer
from lmnet.model.arrays import require
from lmnet.model.compiler import callees
from lmnet.model.lowering.graph import Graph
from lmnet.model.lowering.operations import Bits

_LONG_TABLE = 5000
_C_TYPES = {"uint16": "unsigned short", "uint32": "unsigned long"}


@functools.cache
def template(name: str) -> jinja2.Template:
    """A file in `templates/`."""
    return jinja2.Environment(
        loader=jinja2.PackageLoader("lmnet.export"),
        autoescape=jinja2.select_autoescape(["xml.jinja"]),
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
    _tables: dict[tuple[Any, bytes], str] = field(default_factory=dict)

    def function(self, name: str, graph: Graph) -> str:
        """The source of a function that takes the graph's inputs, and arrays for its outputs."""
        kernels, tables, body = list[str](), [], []
        self.table_bytes[name] = 0
        for number, (result, operation, values) in enumerate(graph.steps):
            kernels += self._new_kernels(operation.kernel)
            arguments = [result]
            for (label, kind), value in zip(operation.parameters.items(), values, strict=True):
                if not isinstance(value, np.ndarray):
                    arguments.append(self.number(value) if kind is float else str(value))
                    continue
                key = kind, value.tobytes()
                if value.size and key not in self._tables:
                    self._tables[key] = f"{result}_{label}_{len(self._tables) + 1}"
                    tables.append(self.table(self._tables[key], value, name, kind is Bits))
                arguments.append(self._tables.get(key, "0"))
            body += ["", f"/* {remark} */"] if (remark := graph.remarks.get(number)) else []
            body.append(f"{operation.kernel.__name__}({', '.join(arguments)});")
        context = {"name": name, "graph": graph, "body": body, "work": work_vectors(graph)}
        code = template("function.jinja").render(context, is_c=self.is_c)
        return "\n".join([*kernels, *tables, code])

    def table(self, name: str, values: Any, owner: str, is_wide: bool = False) -> str:
        """The source of a flat constant array, with a line or a paragraph for each row."""
        is_whole = values.dtype.kind == "i"
        refusal = "the model is too large to export: an index passes 65,535"
        require(is_wide or not (is_whole and self.is_c) or values.max() < 2**16, refusal)
        kind = np.dtype(("uint32" if is_wide else "uint16") if is_whole else self.dtype)
        self.table_bytes[owner] = self.table_bytes.get(owner, 0) + values.size * kind.itemsize
        write: Callable[[Any], str] = str if is_whole else self.number
        if self.digits and not is_whole and values.size > _LONG_TABLE:
            write = f"{{:.{self.digits}g}}".format
        if not self.is_c:
            numbers = ",".join(map(write, values.ravel().tolist()))
            return f"const {name} = new {'Int32' if is_whole else 'Float64'}Array([{numbers}]);"
        rows = values.reshape(-1, values.shape[-1] if values.shape[-1] > 2 else values.size)
        texts = (", ".join(map(write, row)) + "," for row in rows.tolist())
        lines = (line for text in texts for line in textwrap.wrap(text, 96, break_on_hyphens=False))
        body = "".join(f"    {line}\n" for line in lines)
        size = " * ".join(map(str, values.shape))
        return f"static const {_C_TYPES.get(kind.name, 'real')} {name}[{size}] = {{\n{body}}};\n"

    def number(self, value: float) -> str:
        """A literal of the number type."""
        if self.dtype == "float64":
            return repr(float(value))
        refusal = f"the model holds {value:g}, which float32 cannot; export it as float64"
        require(abs(value) < float(np.finfo(np.float32).max), refusal)
        return f"{np.float32(value)!s}f"

    def _new_kernels(self, kernel: Any) -> list[str]:
        """The source of a kernel and of what it calls, as far as the file lacks them."""
        if kernel.__name__ in self._kernels:
            return []
        self._kernels.add(kernel.__name__)
        called = [text for callee in callees(kernel).values() for text in self._new_kernels(callee)]
        return [*called, _source(kernel, self.is_c, "f" if self.dtype == "float32" else "")]


@functools.cache
def _source(kernel: Any, is_c: bool, suffix: str) -> str:
    return Printer(kernel, is_c, suffix).source()


def work_vectors(graph: Graph) -> dict[str, int]:
    """The lengths of the vectors between inputs and outputs. C has no empty arrays."""
    given = (*graph.inputs, *graph.outputs)
    return {name: max(size, 1) for name, size in graph.sizes.items() if name not in given}
