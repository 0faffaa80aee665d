"""The checks that a card can bind to a line.

A check looks at one sample and returns a finding. It knows nothing of points, rounds or files.
"""
