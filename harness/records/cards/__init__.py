"""Prompt cards: a prompt, what the model is given with it, and a rubric. Start at `card.py`."""
