"""Proposing a check for each line that has none, and trying it on the person's marks.

Start at `binder.py`. The kinds of line that need no model are listed in `phrasebook.toml`.
"""
