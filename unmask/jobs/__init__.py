"""A command's work over a folder."""
