"""The report of a sweep, which sets its jobs side by side."""
