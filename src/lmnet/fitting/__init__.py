"""How a network is found from data."""
