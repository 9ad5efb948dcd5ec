# @package _global_
# Alelyani's study: five rankers, bagged, against the plain ranker and against one bootstrap.
name: bagging
paper: bagging
data:
  - [colon_asu, colon]
  - [leukemia_asu, leukemia]
  - [smk_can_187, srbct]
  - blood_89
selectors: [fisher, chi_square, info_gain, relieff, l1svm]
bags: [0, 1, 10, 100]
single_bags: 10
single_bag_k: 50
classifiers: [knn, svm]
k: 1..100
folds: 10
repeats: 1
