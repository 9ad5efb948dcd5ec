"""The models that predict from selected features, registered here by name."""

from gpufs.models import library
from gpufs.models.dlda import DLDA
from gpufs.models.knn import KNN
from gpufs.models.model import Model, predict
from gpufs.models.naive_bayes import NaiveBayes
from gpufs.models.regression.cox_model import Cox
from gpufs.models.regression.ridge import Ridge
from gpufs.models.svm import SVM

MODELS: dict[str, type[Model]] = {
    "nb": NaiveBayes,
    "knn": KNN,
    "svm": SVM,
    "dlda": DLDA,
    "ridge": Ridge,
    "cox": Cox,
    "rbf_svm": library.RbfSVM,
    "linear_svc": library.LinearSVC,
    "logistic": library.Logistic,
    "random_forest": library.RandomForest,
    "library_knn": library.LibraryKNN,
    "gaussian_nb": library.GaussianNB,
}

__all__ = ["MODELS", "Model", "predict"]
