"""Optimisers, as routines that kernels call."""
