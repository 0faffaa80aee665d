"""Any OpenAI-compatible server: its replies, and the tool loop that it leaves to us."""
