"""Estimating local models by linear least squares, on a fixed partition."""
