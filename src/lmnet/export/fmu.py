"""A co-simulation FMU, version 2.0, made of the C code."""

import io
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
import uuid
import zipfile
from pathlib import Path
from typing import Any

from lmnet.dynamic.running import one_row
from lmnet.export.c import sources
from lmnet.export.loops import template
from lmnet.export.subject import Subject, distinct, identifier
from lmnet.io.atomic import write_atomically
from lmnet.io.extras import extra
from lmnet.version import __version__

# In a process of its own, because the build prints as it goes.
_BUILD = "import sys; from fmpy.build import build_platform_binary as build; build(sys.argv[1])"


def to_fmu(
    model: Any,
    path: str | os.PathLike[str],
    name: str = "model",
    *,
    binary: bool = True,
    u0: Any = None,
    y0: Any = None,
) -> None:
    """Write an FMU that computes in float64. It holds the sources, and with `binary` also a library
    for this platform, which takes FMPy and a C compiler to build.

    A dynamic model's first state is a set of parameters, whose defaults `u0` and `y0` choose as in
    `to_c`.
    """
    subject, name = Subject.of(model), identifier(name)
    state = subject.first_state(u0, y0)
    usual = subject.view.usual_input if u0 is None else one_row(u0, model.system_.inputs, "u0")
    code = sources(subject, name, state)
    guid = str(uuid.uuid5(uuid.NAMESPACE_OID, "".join(code.values())))
    states = [f"first_state[{j}]" for j in range(len(state))]
    given = [*subject.inputs.names, *subject.outputs.names, *states, "in_domain"]
    context = {
        "name": name,
        "NAME": name.upper(),
        "guid": guid,
        "version": __version__,
        "subject": subject,
        "usual": usual.tolist(),
        "state": state.tolist(),
        "names": distinct(given, _text),
        "units": [unit and _text(unit) for unit in (*subject.inputs.units, *subject.outputs.units)],
    }
    code[f"{name}_fmi.c"] = template("fmi.c.jinja").render(context)
    files = {f"sources/{file}": text.encode() for file, text in code.items()}
    files["modelDescription.xml"] = template("description.xml.jinja").render(context).encode()
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as fmu:
        for file, content in (files | (_built(files) if binary else {})).items():
            fmu.writestr(file, content, zipfile.ZIP_DEFLATED)
    write_atomically(path, archive.getvalue())


def _built(files: dict[str, bytes]) -> dict[str, bytes]:
    """The files of the library that FMPy builds from the sources."""
    extra("fmpy", "fmu")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "sources").mkdir()
        for file, content in files.items():
            Path(folder, file).write_bytes(content)
        # FMPy installs CMake beside the interpreter, which need not be on the path.
        search = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
        command, env = [sys.executable, "-c", _BUILD, folder], os.environ | {"PATH": search}
        build = subprocess.run(command, env=env, capture_output=True, text=True, errors="replace")
        if build.returncode:
            cause = build.stderr.partition("Traceback")[0].strip() or build.stderr.strip()
            cure = "install a C compiler, or export only the sources"
            raise OSError(f"the FMU's library could not be built; {cure}:\n{cause[-600:]}")
        built = Path(folder).glob("binaries/*/*")
        return {file.relative_to(folder).as_posix(): file.read_bytes() for file in built}


def _text(text: str) -> str:
    """A name without the control characters, which XML or FMI forbid."""
    return re.sub(r"[\x00-\x1f\ufffe\uffff]", " ", text) or "unnamed"
