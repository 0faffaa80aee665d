"""What stored grades show: frames, intervals, comparisons and trends. Nothing here writes.

The statistics work on bare numbers: `scores`, `intervals`, `change`, and the two tests, which are
`statistics` with `permutation`, and `sequential` with `betting`. The other files bring a
workspace's results to them; start at `comparison`. docs/comparing.md gives the methods.
"""
