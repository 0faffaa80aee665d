"""Talking to model servers: one folder for each kind, over a shared connection and tools."""
