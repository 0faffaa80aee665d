"""Readers that several checks share: sentences and clauses, numbers, and words under Markdown."""
