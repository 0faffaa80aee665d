"""OpenAI-compatible servers.

`survey` finds out what the server is. `completions` and `reply` read one reply. `chat` asks for
one in the form that the server accepts, and `truncation` notices a prompt that it cut. On these
stand `tool_loop`, the backend that holds whole conversations, and the judge.
"""
