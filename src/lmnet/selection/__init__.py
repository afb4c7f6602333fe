"""Choosing among models: hold-outs, scores, the search and ensembles."""
