"""Stability and significance."""
