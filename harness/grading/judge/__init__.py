"""A model as judge of the lines that no check decides."""

from harness.grading.judge.pending import judge_pending

__all__ = ["judge_pending"]
