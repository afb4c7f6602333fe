"""Measurement files as data frames.

A format's reader yields rows of cells. `block` finds the table among them and `columns` types it;
neither knows where the cells came from.
"""

from lmnet.io.tables.lookup import find_column
from lmnet.io.tables.read import read_table

__all__ = ["find_column", "read_table"]
