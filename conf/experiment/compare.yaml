# @package _global_
# Compare selectors and classifiers on your own data. It keeps the defaults below.
name: study
