"""From a file to its bytes and its text."""

import codecs
import gzip
import zlib
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from lmnet.io.bounded import read_at_most

MAX_BYTES = 2**30  # five million rows of ten numbers at full precision
MAX_LINES = 20_000_000  # short lines cost far more memory than their bytes

# With more candidates, a lone ° or µ among digits is taken for some other alphabet.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def to_utf8(data: bytes, encoding: str | None) -> bytes:
    """A file's text in UTF-8, the form that pandas splits fastest."""
    if data.count(b"\n") > MAX_LINES:
        raise ValueError(f"it is over the limit of {MAX_LINES:,} lines; split or thin it")
    # Loggers that lose power leave zeros at the end, and DOS programs an end-of-file mark.
    data = _transcode(data, encoding).removeprefix(codecs.BOM_UTF8).rstrip(b"\0\x1a")
    if b"\0" in data:
        line = data.count(b"\n", 0, data.index(b"\0")) + 1
        cure = "remove it, or set the encoding option (such as 'utf-16-le')"
        raise ValueError(f"line {line} holds a zero byte; {cure}")
    return data


def read_bytes(path: Path) -> bytes:
    """A file's content, unpacked if it is gzipped."""
    data, size = b"", path.stat().st_size
    if size <= MAX_BYTES:
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
            try:
                data = read_at_most(stream, MAX_BYTES + 1)
            except (EOFError, gzip.BadGzipFile, zlib.error) as error:
                raise ValueError(f"the gzip archive is damaged or cut off ({error})") from None
    if max(size, len(data)) > MAX_BYTES:
        raise ValueError(f"it is over the limit of {MAX_BYTES >> 20} MiB; split or thin it")
    return data


def _transcode(data: bytes, encoding: str | None) -> bytes:
    if encoding is not None:
        try:
            return data.decode(encoding).encode()
        except (LookupError, UnicodeError) as error:
            raise ValueError(f"the encoding option {encoding!r} does not fit: {error}") from None
    # The library scores a sample as prose, which names and digits are not. With a sample of one
    # character and no bar to pass, it takes the first candidate in which the whole file is valid.
    lenient: dict[str, Any] = {"steps": 1, "chunk_size": 1, "threshold": 100.0}
    match = from_bytes(data, cp_isolation=ENCODINGS, preemptive_behaviour=False, **lenient).best()
    if match is None:
        cure = "if it is text, set the encoding option"
        raise ValueError(f"this is not UTF-8, UTF-16 or Windows-1252; {cure}")
    return data if match.encoding == "utf_8" else str(match).encode()
