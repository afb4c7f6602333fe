"""From rows of cells, of text or of a sheet, to a data frame."""
