"""Runs on disk: their folders and records, resuming, sweeps and memory budgets."""
