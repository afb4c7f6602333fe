"""Model structures, in Ljung's sense: the networks that a vector of parameters ranges over."""
