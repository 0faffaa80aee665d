"""Asking the cards: the runner, the tool loop and the tools."""
