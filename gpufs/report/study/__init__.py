"""The report of a study that compares methods."""
