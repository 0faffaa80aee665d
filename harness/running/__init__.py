"""Asking the model and recording what it says. Nothing is graded here.

Start at `runner.py`. `plan` works out which samples a round lacks, `setups` what it is asked
under, and `workers` shares the asking out among workers.
"""
