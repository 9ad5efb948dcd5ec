"""A dataset's own file, given as its cohort, must come back as the dataset."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from gpufs import load
from gpufs.data import Dataset
from gpufs.data.cohort import load_cohort

pytestmark = pytest.mark.filterwarnings("ignore:.*can be found in")

COUNTS = pd.DataFrame(np.random.default_rng(0).poisson(20, (12, 4)), columns=list("abcd"))
TABLE = COUNTS.assign(dx=["x", "y"] * 6)


def saved(frame, path, turned=False):
    frame = frame.set_axis([f"s{i}" for i in range(len(frame))])
    (frame.T if turned else frame).to_csv(path, index_label="gene" if turned else "sample")
    return path


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(
    ("name", "values", "options"),
    [
        ("pair", np.arange(12) // 2 * 100, {"groups": "pair"}),
        ("pair", [*"1122334455", "6a", "6a"], {"groups": "pair"}),
        ("plate", np.arange(12) // 6 * 100, {"batch": "plate"}),
        ("class", [-1, 1, 1] * 4, {}),
        ("batch", [1, 2, 3] * 4, {"categorical": "batch"}),
    ],
)
def test_the_same_columns_are_features(name, values, options, turned, tmp_path):
    path = saved(TABLE.assign(**{name: values}), tmp_path / "t.csv", turned)
    data = load(path, label="dx", transform="log_cpm", **options)
    cohort = load_cohort(path, data)
    assert cohort.has_feature.all()
    assert_allclose(cohort.columns(np.arange(data.X.shape[1])), data.X)
    assert list(cohort.labels) == list(data.y)


def test_a_gene_that_is_named_as_the_label_stays(tmp_path):
    genes = COUNTS.rename(columns={"a": "ESR1"})
    data = load(saved(genes.assign(esr1=TABLE["dx"]), tmp_path / "t.csv"), label="esr1")
    cohort = load_cohort(saved(genes.assign(label=TABLE["dx"]), tmp_path / "u.csv"), data)
    assert list(data.feature_names) == ["ESR1", "b", "c", "d"]
    assert cohort.has_feature.all()


def test_a_class_named_null_is_scored(tmp_path):
    path = saved(COUNTS.assign(dx=["WT", "null"] * 6), tmp_path / "t.csv")
    data = load(path, label="dx", classes=["WT", "null"])
    assert list(load_cohort(path, data).labels) == ["WT", "null"] * 6


@pytest.mark.parametrize(("ours", "theirs"), [(float, int), (int, float), (float, float)])
def test_classes_match_as_whole_numbers_however_they_are_spelt(ours, theirs, tmp_path):
    y = np.arange(12) % 2
    data = Dataset(COUNTS, y.astype(ours))
    path = saved(COUNTS.assign(label=y.astype(theirs)), tmp_path / "t.csv")
    for source in (path, Dataset(COUNTS, y.astype(theirs))):
        assert list(load_cohort(source, data).labels) == [str(label) for label in data.y]
