"""Faces through a clip: `tracking` follows them, `smoothing` steadies them, and `filling` keeps one face for each."""
