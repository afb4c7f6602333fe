"""The default model: a tree whose gates and local models are fitted together as it grows."""
