"""Training examples: where they come from, and how they are augmented."""
