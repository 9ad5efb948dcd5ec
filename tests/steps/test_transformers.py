"""Transformers of scikit-learn as steps."""

import numpy as np
import pytest
from chains import apply, count_table, learn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.stats import zscore
from sklearn.base import BaseEstimator, clone
from sklearn.compose import ColumnTransformer
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import NMF, PCA, TruncatedSVD
from sklearn.feature_selection import SelectFromModel, SelectKBest, VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    PolynomialFeatures,
    RobustScaler,
    StandardScaler,
)

from gpufs.errors import InputError
from gpufs.steps.chain import Chain

pytestmark = pytest.mark.filterwarnings("ignore")
COUNTS = np.array([1] * 10 + [0] * 4)


class Doubled(BaseEstimator):
    def fit(self, X, y):
        return self

    def transform(self, X):
        X *= 2
        return X


def plainly(transformer, X, y):
    return np.asarray(clone(transformer).fit(X[:10], y[:10]).transform(X.copy()))


@pytest.mark.parametrize(
    ("transformer", "takes_missing"),
    [
        (StandardScaler(), True),
        (StandardScaler(with_mean=False).set_output(transform="pandas"), True),
        (StandardScaler(with_std=False), True),
        (MinMaxScaler((-1, 3)), True),
        (MaxAbsScaler(), True),
        (RobustScaler(), True),
        (RobustScaler(with_centering=False, unit_variance=True), True),
        (SimpleImputer(strategy="median"), True),
        (SimpleImputer(strategy="constant", fill_value=4), True),
        (make_pipeline(StandardScaler(), SimpleImputer(keep_empty_features=True)), True),
        (make_pipeline(SimpleImputer(), "passthrough", RobustScaler(), SelectKBest(k=4)), True),
        (VarianceThreshold(50), True),
        (SelectFromModel(Ridge()), False),
        (PCA(3), False),
        (make_pipeline(SelectKBest(k=9), MinMaxScaler(), PCA(3, whiten=True)), False),
    ],
    ids=str,
)
def test_common_transformers_become_plain_arrays(transformer, takes_missing):
    X, y = count_table(0, missing=0.1 * takes_missing)
    X[:, 3] = 5
    X[:10, 4] = np.nan if takes_missing else 0
    learned, values = learn(transformer, X, y, COUNTS)
    assert_allclose(values, plainly(transformer, X, y), atol=1e-9)
    assert learned.stored()[0].name in ("columnwise", "components")


@pytest.mark.parametrize(
    ("transformer", "names"),
    [
        (MinMaxScaler(clip=True), "g0 g1 g2"),
        (Normalizer().set_output(transform="pandas"), "g0 g1 g2"),
        (Doubled(), "g0 g1 g2"),
        (
            make_pipeline(
                FunctionTransformer(np.sqrt), SelectKBest(lambda X, y: np.array([3, 1, 2]), k=2)
            ),
            "g0 g2",
        ),
        (make_pipeline(FunctionTransformer(np.sqrt), PCA(3)), "pipeline_1 pipeline_2 pipeline_3"),
        (FunctionTransformer(lambda X: X[:, :1] + 1), "functiontransformer_1"),
        (TruncatedSVD(2, random_state=0), "truncatedsvd0 truncatedsvd1"),
        (PLSRegression(1), "plsregression0"),
        (
            PolynomialFeatures((2, 2), interaction_only=True, include_bias=False),
            "g0_g1 g0_g2 g1_g2",
        ),
    ],
)
def test_other_transformers_work_in_memory(transformer, names):
    X, y = count_table(1, n_features=3)
    learned, values = learn(transformer, X, y, COUNTS)
    assert_allclose(values, plainly(transformer, X, y), atol=1e-9)
    assert " ".join(name.replace(" ", "_") for name in learned.outputs.names) == names
    with pytest.raises(InputError, match=f"{type(transformer).__name__} can't be stored"):
        learned.stored()


def test_a_selector_that_also_changes_values_is_not_taken_for_a_plain_one():
    class Negated(VarianceThreshold):
        def transform(self, X):
            return -super().transform(X)

    X, _ = count_table(1, n_features=3)
    assert_array_equal(learn(Negated(), X)[1], -X)


def test_reordered_columns_go_back_to_their_order():
    X, _ = count_table(1, n_features=4)
    picked = ColumnTransformer([("a", "passthrough", [3, 0, 1])], verbose_feature_names_out=False)
    learned, values = learn(picked, X)
    assert list(learned.outputs.names) == ["g0", "g1", "g3"]
    assert_array_equal(values, X[:, [0, 1, 3]])


def test_sparse_output_is_made_dense():
    X, _ = count_table(1)
    assert_array_equal(learn(FunctionTransformer(sparse.csr_array), X)[1], X)


def test_a_solver_that_rows_sway_a_little_gets_them_one_at_a_time():
    X, _ = count_table(1)
    learned, values = learn(NMF(3), X)
    assert_allclose(apply(learned, X[5:6]), values[5:6], atol=1e-8)


@pytest.mark.parametrize(
    ("transformer", "uses_outcome"),
    [
        (StandardScaler(), False),
        (VarianceThreshold(), False),
        (make_pipeline(SimpleImputer(), "passthrough", PCA()), False),
        (SelectKBest(), True),
        (PLSRegression(), True),
        (SelectFromModel(Ridge()), True),
        (make_pipeline(StandardScaler(), SelectKBest()), True),
        (make_union(PCA(), SelectKBest()), True),
        (ColumnTransformer([("best", SelectKBest(), [0])]), True),
        (Doubled(), True),
    ],
)
def test_only_what_is_sure_to_ignore_the_outcome_goes_without(transformer, uses_outcome):
    assert Chain.parse(transformer).uses_outcome == uses_outcome


@pytest.mark.parametrize(
    ("transformer", "message"),
    [
        (FunctionTransformer(zscore), "depends on the other samples"),
        (FunctionTransformer(lambda X: X - X.mean(axis=0)), "depends on the other samples"),
        (FunctionTransformer(np.log), r"After FunctionTransformer, sample 's\d+' has -inf for 'g"),
        (FunctionTransformer(np.ravel), "one row for each sample"),
        (FunctionTransformer(lambda X: np.full(X.shape, "a")), "FunctionTransformer failed"),
        (SelectKBest(k=0), "keeps no feature"),
        (PCA(500), "PCA failed .*n_components"),
        (StandardScaler, r"Give an instance: StandardScaler\(\)"),
        (Ridge(), "can't use this Ridge"),
        (np.log, "can't use this"),
        (3, "can't use this int"),
    ],
)
def test_refusals(transformer, message):
    with pytest.raises(InputError, match=message) as caught:
        learn(transformer, *count_table(0))
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("row", [0, 12])
def test_missing_cells_that_a_transformer_cannot_take_point_to_an_imputer(row):
    X, y = count_table(0)
    X[row, 1] = np.nan
    with pytest.raises(InputError, match="SimpleImputer"):
        learn(PCA(2), X, y, COUNTS)
