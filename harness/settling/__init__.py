"""Adding samples to two rounds until their comparison has a verdict.

`settle` drives the asking, the grading and the test. `allocation` chooses what to ask next, and
`futility` says when no more samples can help. The test itself is in `stats/verdicts.py`.
"""
