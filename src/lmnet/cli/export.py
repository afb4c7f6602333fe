"""`lmnet export`."""

import tempfile
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import lmnet
from lmnet.cli import files
from lmnet.cli.messages import note


class Target(StrEnum):
    c = "c"
    onnx = "onnx"
    casadi = "casadi"
    fmu = "fmu"
    table = "table"


class Precision(StrEnum):
    float32 = "float32"
    float64 = "float64"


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
    model_file: files.ModelFile,
    to: Annotated[Target, Option(help="The target.")],
    out: Annotated[Path, Option(metavar="PATH", help="The file to write; for C, the folder.")],
    name: Annotated[
        str | None, Option(metavar="WORD", help="Of the functions and files. [default: model]")
    ] = None,
    dtype: Annotated[
        Precision | None, Option(help="[default: float32 for C, float64 for ONNX]")
    ] = None,
    u0: Annotated[
        list[float] | None,
        Option(
            metavar="X", help="A dynamic model starts under this input. Once for each, in order."
        ),
    ] = None,
    y0: Annotated[
        list[float] | None,
        Option(metavar="X", help="It starts at this output. Once for each, in order."),
    ] = None,
    axis: Annotated[
        list[str] | None,
        Option(
            metavar="COL[=N|=A,B,..]",
            help="A table's axis, with its breakpoints or their number. Repeats.",
        ),
    ] = None,
    fixed: Annotated[
        list[str] | None,
        Option(metavar="COL=X", help="An input that a table holds fixed. Repeats."),
    ] = None,
    sources_only: Annotated[
        bool, Option("--sources-only", help="An FMU without a compiled library.")
    ] = False,
) -> None:
    """Write a model as C, ONNX, a CasADi function, an FMU or a lookup table."""
    given = {
        "name": name,
        "dtype": dtype and dtype.value,
        "u0": u0,
        "y0": y0,
        "axis": axis,
        "fixed": fixed,
        "sources_only": sources_only,
    }
    options: dict[str, Any] = {
        key: value for key, value in given.items() if value not in (None, False)
    }
    for key in options:
        if to not in _TAKEN_BY[key]:
            raise ValueError(f"--{key.replace('_', '-')} does not apply to --to {to}")
    written = [out / f"{name or 'model'}.{kind}" for kind in "hc"] if to == Target.c else [out]
    for path in written if to != Target.c or out.is_dir() else [out]:
        files.check_writable(path, model_file)
    model = lmnet.load(model_file)

    from lmnet import export as targets
    from lmnet.io.atomic import write_atomically

    match to:
        case Target.c:
            targets.to_c(model, out, **options)
        case Target.onnx:
            targets.to_onnx(model, out, **options)
        case Target.fmu:
            targets.to_fmu(model, out, binary=not options.pop("sources_only", False), **options)
        case Target.casadi:
            with tempfile.TemporaryDirectory() as folder:
                targets.to_casadi(model, **options).save(draft := str(Path(folder, "function")))
                write_atomically(out, Path(draft).read_bytes())
        case Target.table:
            _table(model, out, axis, fixed)
    note(f"Wrote {' and '.join(map(str, written))}.")


def _table(model: Any, out: Path, axis: list[str] | None, fixed: list[str] | None) -> None:
    from lmnet.export import to_table

    names = model.view().inputs.names
    axes = {
        name: None
        if text is None
        else int(text)
        if text.isdigit()
        else files.numbers_in(text, "--axis")
        for name, text in files.settings(axis or [], names)
    }
    held = {
        name: files.numbers_in(text or "", "--fixed", 1)[0]
        for name, text in files.settings(fixed or [], names)
    }
    table = to_table(model, out, axes or None, fixed=held)
    for name in names:
        if table[name].nunique() == 1:
            note(f"'{name}' is held at {table[name].iloc[0]:.6g}.")
    for name, worst in table.attrs["worst_error"].items():
        unit = f" {table.attrs['units'].get(name, '')}".rstrip()
        known = table.attrs["worst_error_in_domain"][name]
        print(
            f"{name}: interpolation is off by at most {worst:.3g}{unit}, and "
            f"{known:.3g}{unit} in the domain"
        )
