"""Measuring results. Numbers only: `unmask.reports` lays them out."""
