"""Outcomes other than classes: a numeric target, and a time with its event."""
