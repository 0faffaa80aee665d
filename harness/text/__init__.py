"""Readers of text: sentences, code fences, numbers and phrases. They know nothing of samples."""
