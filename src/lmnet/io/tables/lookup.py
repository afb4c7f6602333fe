"""From the name a user typed to the column it means."""

import difflib
import unicodedata
from collections.abc import Sequence

import pandas as pd


def find_column(frame: pd.DataFrame, name: str, source: object) -> str:
    """The column called `name`: exactly, or else whatever its case, outer spaces and Unicode form.

    `source` is what an error calls the table, usually the file's name.
    """
    return find_name([str(column) for column in frame.columns], name, source)


def find_name(columns: Sequence[str], name: str, source: object, kind: str = "column") -> str:
    """As `find_column`, among the names of any `kind` of thing."""
    if name in columns:
        return name
    wanted = _folded(name)
    matches = [column for column in columns if _folded(column) == wanted]
    if len(matches) == 1:
        return matches[0]
    if matches:
        options = " or ".join(map(repr, matches))
        raise ValueError(f"{kind} {name!r} is ambiguous in {source}; write {options} exactly")
    known = {_folded(column): column for column in columns}
    close = [key for key in known if key.startswith((f"{wanted} ", f"{wanted}[", f"{wanted}("))]
    close += difflib.get_close_matches(wanted, known, n=1)
    known_ones = ", ".join(map(repr, columns[:20])) + ", ..." * (len(columns) > 20)
    hint = f"did you mean {known[close[0]]!r}?" if close else f"it has {known_ones}"
    raise ValueError(f"{kind} {name!r} is not in {source}; {hint}")


def _folded(name: str) -> str:
    """A name for comparing, also without the apostrophe that keeps it from being a formula."""
    return unicodedata.normalize("NFKC", name).casefold().strip().removeprefix("'")
