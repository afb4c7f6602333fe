"""A fitted network in words: rules and summaries."""
