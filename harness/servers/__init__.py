"""The servers that answer: OpenAI-compatible ones, Open WebUI and the embedded model."""
