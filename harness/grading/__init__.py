"""Turning transcripts into grades, and keeping them: the scorer, the gradebook and re-scoring."""
