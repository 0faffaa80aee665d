"""Talking to model servers: one folder for each kind, over a shared connection and tools.

`kinds` names them, and `base` says what each must do. `connection` speaks HTTP, and `error_causes`
tells from a server's words why it turned a request down.
"""
