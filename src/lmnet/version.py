"""The release's number, which the package, the command and every export state."""

__version__ = "0.1.0"
