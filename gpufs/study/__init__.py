"""A study: its settings, its plan, and cross-validation."""
