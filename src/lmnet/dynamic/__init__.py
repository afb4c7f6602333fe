"""Dynamic models: a static network in a feedback loop."""
