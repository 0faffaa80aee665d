"""Statistics on scores. `verdicts` has the rules, which rest on `fixed_size` and `sequential`."""
