"""One training loop, a small task per model, and the data they read."""
