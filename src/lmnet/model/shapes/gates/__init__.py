"""Gates: the share that a split passes to the right, which rises with its argument.

The share at `-argument` is one minus that at `argument`. Beyond `REACH` it counts as 0 or 1.
"""
