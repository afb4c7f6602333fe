"""Measurement files as data frames.

Text and spreadsheets yield rows of cells. `block` finds the table among them and `columns` types
it; neither knows where the cells came from. The other formats yield `channels`, which are typed
already.
"""

from lmnet.io.tables.lookup import find_column, find_name
from lmnet.io.tables.read import read_table

__all__ = ["find_column", "find_name", "read_table"]
