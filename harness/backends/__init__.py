"""Talking to model servers: one folder for each kind, over a shared connection and tools.

`table` names the kinds, and `base` says what each must do. `connection` speaks HTTP, and `causes`
tells from a server's words why it turned a request down.
"""
