"""What the classes are called decides no call, even where votes tie."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import rows_of_classes

import gpufs
from gpufs.backend.cpu import CpuDevice
from gpufs.core.outcome import Classes
from gpufs.core.resamples import Resamples
from gpufs.core.subsets import Subsets
from gpufs.core.table import Table
from gpufs.models import KNN, MODELS, predict
from gpufs.models.model import likeliest

TRIED = {name: kind() for name, kind in MODELS.items() if Classes in kind.outcomes}
TRIED |= {"random_forest": MODELS["random_forest"](2), "library_knn": MODELS["library_knn"](2)}
TRIED |= {"knn of 2": KNN(2)}


def tied_table(n_classes):
    """Equal classes. The first column is constant, and the others have two values."""
    rng = np.random.default_rng(n_classes)
    y = rng.permutation(np.arange(12 * n_classes) % n_classes)
    X = rng.integers(2, size=(len(y), 3)).astype(float)
    X[:, 0] = 1
    return X, y


def fused_calls(model, X, y):
    """(n_sizes, n_samples), for the first column, the first two and so on."""
    n_samples, n_columns = X.shape
    table = Table.from_host(CpuDevice(1), X, np.zeros(n_columns, bool))
    training = Resamples.of_classes(np.ones((1, n_samples), np.int32), y, y.max() + 1)
    nested = np.tri(n_columns, dtype=bool)[None]
    subsets = Subsets(np.arange(n_columns)[None], nested, np.ones((1, n_columns)))
    return predict(table, training, np.arange(n_samples)[None], subsets, [model]).values[0, 0]


def fitted_calls(model, X, y):
    state = model.fit(rows_of_classes(X, y, y.max() + 1))
    return likeliest(model.votes(state, X), np.bincount(y))


@pytest.mark.parametrize("model", TRIED.values(), ids=list(TRIED))
@pytest.mark.parametrize("calls", [fused_calls, fitted_calls])
@pytest.mark.parametrize("order", [[1, 0], [2, 0, 1]])
def test_renumbering_the_classes_only_renumbers_the_calls(model, calls, order):
    X, y = tied_table(len(order))
    order = np.array(order)
    for columns in (X[:, :1], X):
        assert_array_equal(calls(model, columns, order[y]), order[calls(model, columns, y)])


@pytest.mark.parametrize("calls", [fused_calls, fitted_calls])
def test_two_neighbours_of_equal_classes_give_the_nearer_ones_class(calls):
    X, y = np.arange(10.0)[:, None] ** 2, np.arange(10) % 2
    assert_array_equal(calls(KNN(2), X, y).ravel(), y)


@pytest.mark.parametrize("classifier", ["knn", "dlda"])
def test_a_signature_and_its_saved_model_do_not_follow_the_names(classifier, tmp_path):
    X, y = tied_table(3)
    keys = {"classifiers": classifier, "k": [1, 2], "folds": 4, "repeats": 2, "permutations": 19}
    answers = []
    for names in (np.array(["a", "b", "c"]), np.array(["z", "m", "d"])):
        data = gpufs.Dataset(X, names[y])
        found = gpufs.find_signature(data, **keys)
        new = gpufs.load_model(found.model.save(tmp_path / "model.json")).predict(data)
        number = dict(zip(names, range(3), strict=True))
        called = [table["predicted"].map(number).tolist() for table in (found.predictions, new)]
        probabilities = new[[f"probability of {name}" for name in names]]
        answers.append((called, found.summary["p_value"], probabilities))
    assert answers[0][:2] == answers[1][:2]
    assert_allclose(answers[0][2], answers[1][2])
