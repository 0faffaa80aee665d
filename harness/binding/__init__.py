"""Proposing a check for each rubric line that has none, and testing it on the person's marks.

Start at `binder.py`. The kinds of line that need no model are listed in `phrasebook.toml`.
"""
