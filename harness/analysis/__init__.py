"""From grades to answers: frames for notebooks, the baseline, the verdict and the trend.

These files bring a workspace's results to the tests in `stats`; start at `comparison`.
docs/comparing.md gives the methods.
"""
