"""The validity functions: which local model counts where."""
