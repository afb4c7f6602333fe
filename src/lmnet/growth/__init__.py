"""Finding a network's structure: one module or folder for each method."""
