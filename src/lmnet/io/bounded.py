"""Limits on what is read, which are checked before it can do harm."""

import re
from io import BufferedIOBase, BytesIO

import numpy as np

from lmnet.model.arrays import require
from lmnet.model.limits import MAX_NESTING

_PIECE = 2**22
_OTHERS = bytes(set(range(256)) - set(b"[]{}"))


def read_at_most(stream: BufferedIOBase, count: int) -> bytes:
    """Up to `count` bytes, read in pieces since `read` sets aside all that it is asked for."""
    content = BytesIO()
    while piece := stream.read(min(_PIECE, count - content.tell())):
        content.write(piece)
    return content.getvalue()


def check_nesting(content: bytes) -> None:
    """Refuse JSON that is nested too deeply."""
    without_strings = re.sub(rb'"(?:[^"\\]|\\.)*+"?', b"", content)
    brackets = np.frombuffer(without_strings.translate(None, _OTHERS), np.uint8)
    # An opening bracket's code has the bit 2 set, and a closing one's has not.
    depths = np.cumsum((brackets & 2).astype(np.int8) - 1, dtype=np.int32)
    require(depths.max(initial=0) <= MAX_NESTING, f"it nests over {MAX_NESTING} levels deep")
