# @package _global_
# Compare selectors and classifiers on your own data. It sets nothing: `run_study`'s defaults.
name: study
