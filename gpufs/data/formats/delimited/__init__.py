"""Delimited text: its records, its layout and its cells."""
