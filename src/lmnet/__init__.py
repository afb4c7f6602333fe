"""Local model networks: smooth blends of a few local linear models."""
