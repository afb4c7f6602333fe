"""`lmnet export`."""

import tempfile
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import lmnet
from lmnet.cli import options
from lmnet.cli.console import check_writable, note
from lmnet.cli.options import Texts, given, numbers_in, option, settings
from lmnet.io.atomic import write_atomically

Target = StrEnum("Target", ["c", "onnx", "casadi", "fmu", "table"])
Precision = StrEnum("Precision", ["float32", "float64"])

_DTYPE = "[default: for C float32 if that is enough, else float64]"
_U0 = "A dynamic model starts under this input. Once for each, in order."
_Y0 = "It starts at this output. Once for each, in order."
_AXIS = "A table's axis, with its breakpoints or their number. Repeats."
_SOURCES_ONLY = "An FMU without a compiled library."
_NAME = "Of the functions and files. [default: model]"
_TAKEN_BY = {
    "name": ("c", "casadi", "fmu"),
    "dtype": ("c", "onnx"),
    "u0": ("c", "onnx", "fmu"),
    "y0": ("c", "onnx", "fmu"),
    "axis": ("table",),
    "fixed": ("table",),
    "sources_only": ("fmu",),
}


def export(
    model_file: options.ModelFile,
    to: Annotated[Target, Option(help="The target.")],
    out: Annotated[Path, option("PATH", "The file to write; for C, the folder.")],
    name: Annotated[str | None, option("WORD", _NAME)] = None,
    dtype: Annotated[Precision | None, Option(help=_DTYPE)] = None,
    u0: Annotated[list[float] | None, option("X", _U0)] = None,
    y0: Annotated[list[float] | None, option("X", _Y0)] = None,
    axis: Annotated[Texts, option("COL[=N|=A,B,..]", _AXIS)] = None,
    fixed: Annotated[Texts, option("COL=X", "An input that a table holds fixed. Repeats.")] = None,
    sources_only: Annotated[bool, Option("--sources-only", help=_SOURCES_ONLY)] = False,
) -> None:
    """Write a model as C, ONNX, a CasADi function, an FMU or a lookup table."""
    chosen = given(name=name, dtype=dtype and dtype.value, u0=u0, y0=y0)
    for key in chosen | given(axis=axis, fixed=fixed, sources_only=sources_only or None):
        if to not in _TAKEN_BY[key]:
            raise ValueError(f"--{key.replace('_', '-')} does not apply to --to {to}")
    written = [out / f"{name or 'model'}.{kind}" for kind in "hc"] if to == Target.c else [out]
    for path in written if to != Target.c or out.is_dir() else [out]:
        check_writable(path, model_file)
    model = lmnet.load(model_file)
    match to:
        case Target.c:
            lmnet.export.to_c(model, out, **chosen)
        case Target.onnx:
            lmnet.export.to_onnx(model, out, **chosen)
        case Target.fmu:
            lmnet.export.to_fmu(model, out, binary=not sources_only, **chosen)
        case Target.casadi:
            with tempfile.TemporaryDirectory() as folder:
                lmnet.export.to_casadi(model, **chosen).save(draft := str(Path(folder, "function")))
                write_atomically(out, Path(draft).read_bytes())
        case Target.table:
            _table(model, out, axis, fixed)
    note(f"Wrote {' and '.join(map(str, written))}.")


def _table(model: Any, out: Path, axis: list[str] | None, fixed: list[str] | None) -> None:
    """Write a lookup table, and print its worst errors."""
    names = model.view().inputs.names
    axes = {name: _breakpoints(text) for name, text in settings(axis, names).items()}
    held = {key: numbers_in(text, "--fixed", 1)[0] for key, text in settings(fixed, names).items()}
    table = lmnet.export.to_table(model, out, axes or None, fixed=held)
    for name in names:
        if table[name].nunique() == 1:
            note(f"'{name}' is held at {table[name].iloc[0]:.6g}.")
    for name, worst in table.attrs["worst_error"].items():
        unit = f" {table.attrs['units'].get(name, '')}".rstrip()
        known = table.attrs["worst_error_in_domain"][name]
        errors = f"{worst:.3g}{unit}, and {known:.3g}{unit} in the domain"
        print(f"{name}: interpolation is off by at most {errors}")


def _breakpoints(text: str | None) -> int | list[float] | None:
    if text is None:
        return None
    return int(text) if text.isdigit() else numbers_in(text, "--axis")
