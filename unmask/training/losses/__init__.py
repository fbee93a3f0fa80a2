"""Losses. Each is a mean of per-example values, so a batch can be split without changing it."""
