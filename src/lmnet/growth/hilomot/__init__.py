"""HILOMOT: a tree of oblique gates with locally estimated models."""
