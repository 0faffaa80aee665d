"""The small built-in model: fetching it, converting it and serving it on loopback."""
