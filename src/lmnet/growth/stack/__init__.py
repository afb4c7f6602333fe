"""The default model: trees that were each grown without one fold, stacked with radial units."""
