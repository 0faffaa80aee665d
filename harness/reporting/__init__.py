"""Notebooks in, reports out."""
