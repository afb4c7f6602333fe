"""The checkpoint file: lines of JSON that are only ever added, so a kill loses no finished one."""

import os
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from lmnet.io.atomic import write_atomically
from lmnet.io.bounded import check_nesting
from lmnet.model.arrays import require
from lmnet.model.limits import MAX_FILE_BYTES

VERSION = 1
Points = list[list[float]]


class _Stamp(Struct):
    format: Literal["lmnet-learner"]
    version: int


class _Header(_Stamp, forbid_unknown_fields=True):
    inputs: list[str]


class _Event(Struct, frozen=True, forbid_unknown_fields=True, tag_field="event", tag=str.lower):
    pass


class Asked(_Event, frozen=True):
    """Points that are now pending."""

    X: Points


class Told(_Event, frozen=True):
    """Points with their results."""

    X: Points
    y: list[list[float | None]]  # a point that failed may have no values at all
    outputs: list[str]  # if the user named them
    is_flat: bool
    error: str = ""  # what the function raised


class Forgot(_Event, frozen=True):
    """Pending and failed points that no longer count."""

    X: Points


class Checked(_Event, frozen=True):
    """How a model did on the results that came after it. Each list has an entry for each output."""

    n_results: int
    n_fresh: int
    rmse: list[float]
    worst: list[float]


class Confirmed(_Event, frozen=True):
    """The model of the first `n_rows` successes held the tolerance on all later ones."""

    n_rows: int
    tolerance: list[float]


Event = Asked | Told | Forgot | Checked | Confirmed


def replay(path: Path, inputs: list[str]) -> list[Event]:
    """The events in a checkpoint. A new one is begun if there is none."""
    if not path.exists() or path.stat().st_size == 0:
        stamp = msgspec.json.encode(_Header("lmnet-learner", VERSION, inputs))
        write_atomically(path, stamp + b"\n")
    require(path.stat().st_size <= MAX_FILE_BYTES, f"{path} is larger than a checkpoint may be")
    first, *lines = path.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines() or [b""]
    try:
        check_nesting(first)
        version = msgspec.json.decode(first, type=_Stamp).version
        header = msgspec.json.decode(first, type=_Header) if version == VERSION else None
    except ValueError as error:
        raise ValueError(f"{path} is not an lmnet checkpoint: {error}") from None
    if header is None:
        cure = f"this lmnet reads {VERSION}; upgrade lmnet"
        raise ValueError(f"{path} has format version {version}, but {cure}")
    refusal = f"{path} is for the inputs {header.inputs}, but the bounds are for {inputs}"
    require(header.inputs == inputs, refusal)
    decoder, events = msgspec.json.Decoder(Event), []
    for number, line in enumerate(lines, 2):
        try:
            check_nesting(line)
            events.append(decoder.decode(line))
        except ValueError as error:
            # A line that was cut off as it was written never counted.
            is_cut = not line.rstrip().endswith(b"}") or "truncated" in str(error)
            require(is_cut, f"line {number} of {path} is damaged: {error}")
    return events


def append(path: Path, event: Event) -> None:
    """Add an event to a checkpoint, and return once it is on the disk."""
    with path.open("a+b") as file:
        require(file.tell(), f"{path} was emptied or removed while in use")
        file.seek(-1, os.SEEK_END)
        gap = b"" if file.read(1) == b"\n" else b"\n"
        file.write(gap + msgspec.json.encode(event) + b"\n")
        file.flush()
        os.fsync(file.fileno())
