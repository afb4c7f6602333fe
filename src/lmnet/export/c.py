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


def to_c(
    model: Any,
    folder: str | os.PathLike[str],
    name: str = "model",
    dtype: Any = "float32",
    *,
    u0: Any = None,
    y0: Any = None,
) -> tuple[Path, Path]:
    """Write `NAME.h` and `NAME.c`, and give their paths.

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
            {
                "label": f"{role}_{kind}",
                "literals": list(map(literal, texts)),
                "width": 1 + max(len(text.encode()) for text in texts),
            }
            for role, signals in roles.items()
            for kind, texts in (("names", signals.names), ("units", signals.units))
            if texts
        ],
    }
    context["memory"] = {
        "tables": listing.table_bytes["evaluate"],
        "domain": listing.table_bytes["check_domain"],
        "test": listing.table_bytes["test"],
        "stack": size * max(sum(work_vectors(graph).values()) for graph in (subject.graph, domain)),
        "state": size * len(state),
    }
    return {f"{name}.{kind}": template(f"model.{kind}.jinja").render(context) for kind in "hc"}


def literal(text: str) -> str:
    """A C string in ASCII, with nothing that could end it or a comment, or make a trigraph."""
    escaped = re.sub(
        rb'[^ -~]|["\\?]|(?<=\*)/|(?<=/)\*', lambda found: b"\\%03o" % found[0][0], text.encode()
    )
    return f'"{escaped.decode()}"'


def _constants(signals: Any) -> list[dict[str, str]]:
    words = distinct(
        signals.names,
        lambda name: re.sub(r"[^A-Za-z0-9_]+", "_", name).strip("_")[:40] or "unnamed",
    )
    return [
        {"constant": word, "comment": literal(label)}
        for word, label in zip(words, labels(signals), strict=True)
    ]
