# @package _global_
# The default: which genes, how many, how accurate, how stable, and is it better than chance?
defaults:
  - /signature_settings
