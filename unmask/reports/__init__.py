"""Laying numbers out: HTML, Markdown, LaTeX, JSON and CSV."""
