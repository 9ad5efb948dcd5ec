"""Nested cross-validation of the whole procedure, and what features add to covariates."""
