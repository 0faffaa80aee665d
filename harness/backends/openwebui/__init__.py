"""Open WebUI, asked as its browser client asks, with its own prompt and tool loop."""
