"""card.md: a prompt, what the model is given with it, and the wordings of its rubric."""
