"""A network as a short list of operations: what simulation, exports and the report run."""
