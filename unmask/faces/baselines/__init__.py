"""The surveys' other families of mask detector, to compare ours with. None ships with weights."""
