"""A gene signature: one list, chosen from a study's candidates, and how far it can be trusted."""
