"""How far a fitted network can be trusted: bands, domain, suspect rows and relevance."""
