# @package _global_
# Aldehim and Wang's 14 synthetic sets, whose ten relevant features are known.
name: synthetic
paper: synthetic
data: [s1, s2, s3, s4, s5, s6, s7, s8,
       s2_noise5, s2_noise10, s5_noise5, s5_noise10, s8_noise5, s8_noise10]
selectors: [fcbf, cfs, relieff, gain_ratio]
k: matched
protocols: [part, all]
classifiers: [nb]
folds: 10
repeats: 10
