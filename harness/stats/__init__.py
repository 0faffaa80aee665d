"""Statistics on scores: intervals, the permutation test and the sequential test."""
