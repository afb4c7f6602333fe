"""From a file of any earlier version to one of the present version."""

from collections.abc import Callable
from typing import Any

import msgspec

from lmnet.model.arrays import require


def _add_band_growth(file: dict[str, Any]) -> None:
    """Version 2 has radial units. A band without them does not grow."""
    if "network" in file:
        band = file["network"]["band"]
        band["growth"] = [[0.0] * len(band["drift"])] * 2


# The first turns a file of version 1, as plain JSON, into one of version 2, in place; and so on.
MIGRATIONS: list[Callable[[dict[str, Any]], None]] = [_add_band_growth]


def present_version() -> int:
    return 1 + len(MIGRATIONS)


def migrated(content: bytes, version: int) -> bytes:
    """A file's JSON, which is of `version`, in the present version."""
    require(version >= 1, f"there is no format version {version}")
    if version == present_version():
        return content
    file = msgspec.json.decode(content)
    try:
        for migrate in MIGRATIONS[version - 1 :]:
            migrate(file)
    except (AttributeError, LookupError, TypeError) as error:  # nothing has checked the file yet
        raise ValueError(f"it does not follow format version {version} ({error!r})") from None
    return msgspec.json.encode(file | {"version": present_version()})
