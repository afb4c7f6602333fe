"""Writing a file so that it is either whole or untouched."""

import os
import secrets
import shutil
from pathlib import Path


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    """Write beside the target, then rename over it. A link is followed, and stays a link."""
    if Path(path).exists() and not Path(path).is_file():  # a pipe or a device has no old content
        Path(path).write_bytes(content)
        return
    target = Path(path).resolve()
    draft = target.with_name(f".lmnet-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        if draft.exists():
            draft.unlink()
