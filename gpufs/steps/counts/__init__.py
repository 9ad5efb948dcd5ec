"""Steps for raw counts, and how a table of them is recognised."""
