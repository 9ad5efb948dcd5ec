# @package _global_
# Eight selectors, plain and bagged, inside and outside the folds, on three cancer microarrays.
name: microarray
data: [colon, leukemia, srbct]
selectors: [fisher, relieff, info_gain, gain_ratio, chi_square, l1svm, cfs, fcbf]
bags: [0, 1, 10]
protocols: [part, all]
classifiers: [nb, knn, svm]
k: 1..100
folds: 10
repeats: 3
permutations: 5
