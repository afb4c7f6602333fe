"""Measurement files as data frames.

Libraries decode and split: charset-normalizer, the `csv` module, pandas, and one for each binary
format. None of them finds a table among titles, units, footers and totals, which `grid` does for
the cells of text and of spreadsheets alike.
"""

from lmnet.io.tables.lookup import find_column, find_name
from lmnet.io.tables.read import read_table

__all__ = ["find_column", "find_name", "read_table"]
