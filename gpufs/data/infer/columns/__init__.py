"""What each column that is no feature is: a unit, a run, a covariate, or just a fact."""
