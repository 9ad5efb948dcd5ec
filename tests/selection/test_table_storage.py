"""A table is an operator: any storage with its three operations gives the dense table's results."""

import numpy as np
import pytest
from devices import StrictDevice
from engine import assert_same, assert_scores
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csc_array
from scipy.stats import kruskal
from tables import KINDS, random_counts, random_table

from gpufs.backend.cpu import CpuDevice
from gpufs.core.batch import Batch
from gpufs.core.resamples import Resamples
from gpufs.core.table import Survey, Table
from gpufs.selection import METHODS
from gpufs.selection.ensemble.bagging import Ensemble, tallies
from gpufs.selection.kruskal_wallis import kruskal_wallis
from gpufs.selection.method import Evaluation
from gpufs.selection.moments import sums_of_squares
from gpufs.selection.mrmr import MRMR
from gpufs.selection.relief import relieff


class SparseTable(Table):
    """SciPy's compressed columns on the host, handed out `width` at a time."""

    def __init__(self, device, dense, width):
        self.stored, self.width = csc_array(dense.X), width
        missing = np.isnan(dense.X)
        survey = Survey(np.abs(np.where(missing, 0, dense.X)).max(axis=0), missing.sum(axis=0))
        super().__init__(device, dense.n_samples, dense.n_levels, survey)

    def matmul(self, weights):
        filled = self.stored.copy()
        filled.data[np.isnan(filled.data)] = 0
        return self.device.put(self.device.get(weights) @ filled)

    def columns(self, index):
        return self._part(index, self.device.put(self.stored[:, index].toarray()))

    def blocks(self):
        for start in range(0, self.n_features, self.width):
            yield self.columns(np.arange(start, min(start + self.width, self.n_features)))


def case(seed, width, kinds=KINDS, unit=1.0, device=None):
    """A dense table, the same as a sparse one, and resamples. `unit` scales the first columns."""
    X, y, categorical = random_table(seed, 60, 23, kinds=kinds)
    X[:, :3] *= unit
    dense = Table.from_host(CpuDevice(1), X, categorical)
    resamples = Resamples.of_classes(random_counts(seed, y), y, y.max() + 1)
    return dense, SparseTable(device or CpuDevice(1), dense, width), resamples


@pytest.fixture(params=[*METHODS, "shortlist", "rough"])
def name(request, monkeypatch):
    if request.param == "rough":
        monkeypatch.setattr(relieff, "WIDE", 1)
    if request.param == "shortlist":
        monkeypatch.setattr(relieff, "pays", lambda *_: True)
    return request.param if request.param in METHODS else "relieff"


@pytest.mark.parametrize(
    "keys",
    [
        {"seed": 0, "width": 1},
        {"seed": 1, "width": 5},
        {"seed": 2, "width": 23},
        {"seed": 3, "width": 4, "kinds": ["numeric", "tied"]},
        {"seed": 4, "width": 6, "kinds": ["categorical", "categorical_missing"]},
        {"seed": 5, "width": 7, "kinds": ["numeric"], "unit": 1e150},
    ],
    ids=["single columns", "mixed blocks", "one block", "plain", "categorical", "huge values"],
)
def test_every_method_scores_as_on_the_dense_table(name, keys):
    dense, sparse, resamples = case(**keys)
    method = METHODS[name]()
    actual, expected = (method.evaluate(Batch(table, resamples)) for table in (sparse, dense))
    assert_same(name, actual, expected)


def test_blocks_are_joined_by_the_array_api_alone(name):
    device, method = StrictDevice(), METHODS[name]()
    dense, sparse, resamples = case(6, 3, device=device)
    found = vars(method.evaluate(Batch(sparse, resamples))).values()
    on_host = Evaluation(*(array if array is None else device.get(array) for array in found))
    assert_same(name, on_host, method.evaluate(Batch(dense, resamples)))


def test_every_method_selects_the_same_plain_and_bagged(name):
    dense, sparse, resamples = case(7, 5, device=CpuDevice(1, memory=100_000))
    bags = resamples.counts * np.random.default_rng(7).integers(3, size=(3, 4, 60), dtype=np.int32)
    method = METHODS[name]()
    ensembles = [Ensemble(method, k=(2, 5)), Ensemble(method, range(3), (2, 5))]
    ensembles.append(Ensemble(method, range(2), aggregate="mean"))

    def selections(table):
        finished = tallies(table, resamples, bags, ensembles)
        return {ensemble: tally.subsets(sizes) for ensemble, tally, sizes in finished}

    actual, expected = selections(sparse), selections(dense)
    for ensemble in ensembles:
        assert_array_equal(actual[ensemble].features, expected[ensemble].features)
        assert_array_equal(actual[ensemble].inside, expected[ensemble].inside)
        assert_scores(name, actual[ensemble].scores, expected[ensemble].scores)


@pytest.mark.parametrize("device", [CpuDevice(1), StrictDevice()], ids=["cpu", "strict"])
def test_mrmr_asks_for_the_columns_of_its_pools_alone(device, monkeypatch):
    dense, sparse, resamples = case(12, 4, device=device)
    batch, asked, columns = Batch(sparse, resamples), [], sparse.columns
    batch.shared(sums_of_squares)
    monkeypatch.setattr(sparse, "columns", lambda index: asked.append(index) or columns(index))
    scores = device.get(MRMR(pool=6).scores(batch))
    assert_array_equal(asked, [np.flatnonzero(scores.any(axis=0))])
    for b, own in enumerate(scores):
        pool = np.flatnonzero(own)
        alone = Batch(dense.columns(pool), resamples[b : b + 1])
        assert_array_equal(own[pool], MRMR(pool=6).scores(alone)[0])


def test_the_documented_building_blocks_work_on_any_table():
    dense, sparse, resamples = case(8, 4)
    actual, expected = (
        list(map(table.ungroup, Batch(table, resamples).shared(sums_of_squares)))
        for table in (sparse, dense)
    )
    assert_allclose(actual, expected, rtol=1e-12)


@pytest.mark.parametrize("device", [CpuDevice(1), StrictDevice()], ids=["cpu", "strict"])
def test_a_product_skips_missing_cells_and_samples_of_weight_zero(device):
    dense, _, resamples = case(9, 4)
    X, weights = dense.X.copy(), resamples.counts / np.float32(3)
    weights = np.where(np.arange(60) == 7, 0, weights).astype(np.float32)
    expected = np.nansum(weights[:, :, None] * X, axis=1)
    X[7, ~dense.categorical] = 1e300
    own = Table.from_host(device, X, dense.categorical)
    sparse = SparseTable(device, Table.from_host(CpuDevice(1), X, dense.categorical), 4)
    for table in (own, sparse):
        assert_allclose(device.get(table.matmul(device.put(weights))), expected, rtol=1e-12)


def test_columns_keep_their_cells_and_facts_and_a_dense_table_is_its_own_block():
    dense, sparse, _ = case(10, 4)
    index = np.array([22, 3, 3, 0, *range(5, 20)])
    for table in (dense, sparse):
        part = table.columns(index)
        assert_array_equal(part.X, dense.X[:, index])
        assert_array_equal(part.n_levels, dense.n_levels[index])
        assert_array_equal(part.n_present, np.sum(~np.isnan(part.X), axis=0))
    assert_array_equal(dense.columns(np.arange(23)[::-1]).X, dense.X[:, ::-1])
    assert list(dense.blocks()) == [dense]
    assert dense.all_columns() is dense


def slow_kruskal_wallis(column, y, categorical):
    present = ~np.isnan(column)
    column, y = column[present], y[present]
    if len(set(column)) < 2 or len(set(y)) < 2:
        return 0.0
    if not categorical:
        return kruskal(*(column[y == c] for c in set(y))).statistic
    indicators = np.equal.outer(column, np.unique(column))
    centred = indicators - indicators.mean(axis=0)
    between = sum(np.sum(centred[y == c].sum(axis=0) ** 2) / np.sum(y == c) for c in set(y))
    return (len(y) - 1) * between / np.sum(centred**2)


@pytest.mark.parametrize("shuffled", [False, True], ids=["resamples", "labellings"])
def test_kruskal_wallis_is_scipys_on_either_storage(shuffled):
    dense, sparse, resamples = case(11, 5)
    if shuffled:
        labels = np.random.default_rng(0).permuted(resamples.labels, axis=1)
        resamples = Resamples.of_classes(np.ones((4, 60)), labels, resamples.n_classes)
    expected = [
        [
            slow_kruskal_wallis(column.repeat(draws), y.repeat(draws), categorical)
            for column, categorical in zip(dense.X.T, dense.categorical, strict=True)
        ]
        for draws, y in zip(resamples.counts, resamples.labels, strict=True)
    ]
    for table in (dense, sparse):
        assert_allclose(kruskal_wallis(Batch(table, resamples)), expected, rtol=1e-10, atol=1e-12)
