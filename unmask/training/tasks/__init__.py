"""A task per model: the examples it needs, its losses and its validation."""
