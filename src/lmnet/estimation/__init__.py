"""Finding the parameters of a network whose structure is given."""
