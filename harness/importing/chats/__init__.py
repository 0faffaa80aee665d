"""Samples that were recorded elsewhere: JSON Lines and the exports of Open WebUI."""
