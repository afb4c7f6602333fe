"""What a command says beside its result."""

import sys


def note(message: str) -> None:
    """Standard error, so that standard output holds only the result."""
    print(message, file=sys.stderr, flush=True)
