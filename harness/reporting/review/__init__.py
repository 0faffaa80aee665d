"""The review queue: a widget in which a person marks the lines that are open."""
