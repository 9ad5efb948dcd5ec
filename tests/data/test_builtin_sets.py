from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gpufs import load
from gpufs.data.sets.simulated import SYNTHETIC
from gpufs.errors import InputError


@pytest.mark.parametrize(
    ("name", "shape", "sizes", "n_categorical", "n_missing"),
    [
        ("colon", (62, 2000), [22, 40], 0, 0),
        ("leukemia", (72, 3571), [47, 25], 0, 0),
        ("srbct", (83, 2308), [11, 29, 18, 25], 0, 0),
        ("zoo", (101, 16), [4, 20, 13, 8, 10, 41, 5], 15, 0),
        ("dermatology", (358, 34), [111, 60, 71, 48, 48, 20], 33, 0),
        ("promoters", (106, 57), [53, 53], 57, 0),
        ("splice", (3190, 60), [767, 768, 1655], 60, 0),
        ("mfeat_factors", (2000, 216), [200] * 10, 0, 0),
        ("arrhythmia", (452, 279), [245, 44, 15, 15, 13, 25, 3, 2, 9, 50, 4, 5, 22], 73, 408),
    ],
)
@pytest.mark.filterwarnings("error")
def test_embedded_sets(name, shape, sizes, n_categorical, n_missing):
    data = load(name)
    assert data.X.shape == shape
    assert list(np.unique(data.y, return_counts=True)[1]) == sizes
    assert data.categorical.sum() == n_categorical
    assert np.isnan(data.X).sum() == n_missing
    assert data.name == name
    assert data.citation


def test_colon_has_its_gene_ids():
    data = load("colon")
    assert (data.feature_names[0], data.X[0, 0]) == ("Hsa.3004", 8589.4163)


def test_leukemia_says_which_version_it_is():
    assert "3571-gene version" in load("leukemia").describe()


def test_unknown_name_points_to_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'leukemia'"):
        load("leukaemia")


def test_a_geo_accession_is_not_taken_for_a_misspelt_set():
    with pytest.raises(InputError, match="Download the series matrix of GSE19161"):
        load("GSE19161")


def test_the_fourteen_synthetic_sets():
    assert len(SYNTHETIC) == 14
    assert [SYNTHETIC[f"s{i}"][:2] for i in range(1, 9)] == [
        *[(100, 100), (1000, 100), (10_000, 100)],
        *[(100, 1000), (1000, 1000), (10_000, 1000)],
        *[(100, 10_000), (1000, 10_000)],
    ]
    assert SYNTHETIC["s8_noise10"] == (1000, 10_000, 10)


def test_synthetic_labels_follow_the_stated_weights():
    data = load("s3", mean=5.0, spread=2.0)
    assert_allclose([data.X.mean(), data.X.std()], [5, 2], atol=0.01)
    assert abs(Counter(data.y)[1] - 5000) < 150

    slopes = np.linalg.lstsq(data.X - 5, data.y - data.y.mean())[0]
    slopes /= slopes[data.relevant].sum()
    assert_allclose(np.sort(slopes[data.relevant]), np.arange(0.01, 0.2, 0.02), atol=0.01)
    assert np.abs(slopes[~data.relevant]).max() < 0.01
    assert not data.relevant[:10].all()


def test_synthetic_sets_follow_the_seed():
    assert_array_equal(load("s1", seed=3).X, load("s1", seed=3).X)
    assert not np.array_equal(load("s1", seed=3).relevant, load("s1", seed=4).relevant)


def test_noise_changes_only_some_labels():
    clean, noisy = load("s2"), load("s2_noise10")
    assert_array_equal(noisy.X, clean.X)
    assert_array_equal(noisy.relevant, clean.relevant)
    assert 10 < (noisy.y != clean.y).sum() < 50


@pytest.mark.parametrize("setting", [{"spread": 0}, {"mean": np.nan}, {"seed": -1}])
def test_bad_synthetic_settings(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        load("s1", **setting)
