"""The search for a dynamic model's form and size."""
