"""The simulation error, with its noise model and its derivatives."""
