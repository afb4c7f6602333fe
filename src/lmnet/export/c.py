"""C99 for microcontrollers."""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from lmnet.explain.summary import labels
from lmnet.export.loops import Listing, template, work_vectors
from lmnet.export.subject import Subject, distinct, identifier
from lmnet.io.atomic import write_atomically
from lmnet.model.arrays import Floats
from lmnet.version import __version__

_TEST_VECTORS = 8
_NO_WORD = re.compile(r"[^A-Za-z0-9_]+")


def to_c(
    model: Any,
    folder: str | os.PathLike[str],
    name: str = "model",
    dtype: Any = None,
    *,
    u0: Any = None,
    y0: Any = None,
) -> tuple[Path, Path]:
    """Write `NAME.h` and `NAME.c`, and give their paths.

    The `dtype` is float32 by default, or float64 for a model that needs its digits.
    A dynamic model's `NAME_init` starts as `runner(u0, y0)` does; by default at rest under the mean
    training input.
    """
    subject = Subject.of(model, dtype)
    files = sources(subject, identifier(name), subject.first_state(u0, y0))
    Path(folder).mkdir(parents=True, exist_ok=True)
    for file, text in files.items():
        write_atomically(Path(folder, file), text.encode())
    return Path(folder, f"{name}.h"), Path(folder, f"{name}.c")


def sources(subject: Subject, name: str, state: Floats) -> dict[str, str]:
    """The text of the header and of the source, by file name. `state` (states,) is the first."""
    listing, domain = Listing(subject.dtype), subject.domain()
    size = np.dtype(subject.dtype).itemsize
    arguments, y, allowed = subject.examples(_TEST_VECTORS)
    roles = {"input": subject.inputs, "output": subject.outputs}
    context: dict[str, Any] = {
        "subject": subject,
        "version": __version__,
        "name": name,
        "NAME": name.upper(),
        "n_states": len(state),
        "n_tests": len(y),
        "dt": listing.number(subject.dt or 0.0),
        "evaluate": listing.function("evaluate", subject.graph),
        "check_domain": listing.function("check_domain", domain),
        "test_vectors": listing.table("test_vectors", np.hstack([*arguments, y, allowed]), "test"),
        "first_state": subject.is_dynamic
        and listing.table("first_state", state if len(state) else np.zeros(1), "evaluate"),
        "groups": [
            {"role": role, "prefix": role[:-3].upper(), "signals": _constants(signals)}
            for role, signals in roles.items()
        ],
        "texts": [
            _strings(f"{role}_{kind}", texts)
            for role, signals in roles.items()
            for kind, texts in (("names", signals.names), ("units", signals.units))
            if texts
        ],
    }
    owners = {"tables": "evaluate", "domain": "check_domain", "test": "test"}
    memory = {key: listing.table_bytes[owner] for key, owner in owners.items()}
    stack = max(sum(work_vectors(graph).values()) for graph in (subject.graph, domain))
    context["memory"] = memory | {"stack": size * stack, "state": size * len(state)}
    return {f"{name}.{kind}": template(f"model.{kind}.jinja").render(context) for kind in "hc"}


def literal(text: str) -> str:
    """A C string in ASCII, with nothing that could end it or a comment, or make a trigraph."""
    unsafe = rb'[^ -~]|["\\?]|(?<=\*)/|(?<=/)\*'
    escaped = re.sub(unsafe, lambda found: b"\\%03o" % found[0][0], text.encode())
    return f'"{escaped.decode()}"'


def _strings(label: str, texts: tuple[str, ...]) -> dict[str, Any]:
    width = 1 + max(len(text.encode()) for text in texts)
    return {"label": label, "literals": list(map(literal, texts)), "width": width}


def _constants(signals: Any) -> list[dict[str, str]]:
    words = distinct(signals.names, lambda x: _NO_WORD.sub("_", x).strip("_")[:40] or "unnamed")
    pairs = zip(words, labels(signals), strict=True)
    return [{"constant": word, "comment": literal(label)} for word, label in pairs]
