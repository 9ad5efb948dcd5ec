"""The report of a signature."""
