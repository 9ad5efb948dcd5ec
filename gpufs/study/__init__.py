"""A study: its settings, its run, and its results on disk."""
