"""Scores of predictions, the stability of subsets, and tests of both."""
