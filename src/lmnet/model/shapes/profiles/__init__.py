"""Profiles of added radial units: a unit's output, which is 1 at its centre, as a function of the
squared distance in widths. Each must be a covariance function."""
