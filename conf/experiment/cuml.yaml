# @package _global_
# The microarray study at a few sizes, on cuML's classifiers (scikit-learn's without a GPU).
defaults:
  - microarray

name: cuml
classifiers: [rbf_svm, linear_svc, logistic, random_forest, library_knn, gaussian_nb]
k: [10, 50, 100]
repeats: 1
permutations: 1
