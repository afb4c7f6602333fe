"""Radial units as a Gaussian process: their widths from the evidence, and then their weights."""
