"""Methods on columns that are cut into bins."""
