"""Classifiers over many subsets of many resamples at once, registered here by name."""

from gpufs.classify import library
from gpufs.classify.centroids import DLDA
from gpufs.classify.classifier import Classifier, predict
from gpufs.classify.knn import KNN
from gpufs.classify.naive_bayes import NaiveBayes
from gpufs.classify.svm import SVM

CLASSIFIERS: dict[str, type[Classifier]] = {
    "nb": NaiveBayes,
    "knn": KNN,
    "svm": SVM,
    "dlda": DLDA,
    "rbf_svm": library.RbfSVM,
    "linear_svc": library.LinearSVC,
    "logistic": library.Logistic,
    "random_forest": library.RandomForest,
    "library_knn": library.LibraryKNN,
    "gaussian_nb": library.GaussianNB,
}

__all__ = ["CLASSIFIERS", "Classifier", "predict"]
