"""Turning a transcript and a wording into a grade."""
