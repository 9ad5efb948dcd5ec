# @package _global_
# Aldehim and Wang's ten real sets: selecting on all rows against selecting inside each fold.
name: all_vs_part
paper: all_vs_part
data:
  - zoo
  - dermatology
  - promoters
  - splice
  - mfeat_factors
  - arrhythmia
  - colon
  - srbct
  - [leukemia_raw, leukemia]
  - ovarian
selectors: [fcbf, cfs, relieff, gain_ratio]
k: matched
protocols: [part, all]
classifiers: [nb, knn, svm]
folds: 10
repeats: 10
