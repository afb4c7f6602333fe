"""What a fit minimises. `base` has the interface, and `static` the objective on a table of rows."""
