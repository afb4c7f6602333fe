"""What to measure next: the active learner, and test plans."""
