"""The types that all the work shares: outcomes, tables, resamples and subsets."""
