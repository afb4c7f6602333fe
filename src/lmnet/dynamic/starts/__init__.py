"""Where the fit of a dynamic model starts from."""
