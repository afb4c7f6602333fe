"""Units: the logarithm of an activation, which falls with the squared distance in sigmas."""
