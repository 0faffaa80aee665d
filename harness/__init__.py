"""Roundbook: run prompt cards against a language model, grade the rounds, chart the trend."""
