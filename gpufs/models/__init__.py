"""Classifiers over many subsets of many resamples at once, registered here by name."""

from gpufs.models import library
from gpufs.models.dlda import DLDA
from gpufs.models.knn import KNN
from gpufs.models.model import Classifier, predict
from gpufs.models.naive_bayes import NaiveBayes
from gpufs.models.svm import SVM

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
