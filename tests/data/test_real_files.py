"""Real files from the field, read in place from ../shared/data where that folder exists."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from table_files import refusal, write_rows

from gpufs import load
from gpufs.errors import GpufsWarning

SHARED = Path(__file__).resolve().parents[2] / ".." / "shared" / "data"
pytestmark = pytest.mark.filterwarnings("ignore:Found .* repeated feature name")


def real(name, folder="formats"):
    path = SHARED / folder / name
    if not path.is_file():
        pytest.skip(f"../shared/data/{folder}/{name} is not here")
    return path


SRBCT = {"EWS": 29, "RMS": 25, "NB": 18, "BL": 11}
PBMC = {"A": 53, "B": 27}
# file: (label, shape, classes, missing cells, a feature, its value in the first sample)
FILES = {
    "skfeature_colon.mat": (None, (62, 2000), {-1: 40, 1: 22}, 0, "feature_1", 2),
    "skfeature_leukemia.mat": (None, (72, 7070), {-1: 47, 1: 25}, 0, "feature_1", -2),
    "skfeature_GLIOMA.mat": (
        None,
        (50, 4434),
        {1: 14, 2: 7, 3: 14, 4: 15},
        0,
        "feature_1",
        1.877947,
    ),
    "leukemia.arff": (None, (72, 7129), {"ALL": 47, "AML": 25}, 0, "AFFX-BioB-5_at", -214),
    "anneal.orig.arff": (
        None,
        (898, 38),
        {"1": 8, "2": 99, "3": 684, "5": 67, "U": 40},
        22175,
        "family",
        np.nan,
    ),
    "tr23.wc.arff": (
        None,
        (204, 5832),
        {271: 36, 272: 11, 273: 91, 274: 45, 277: 15, 280: 6},
        0,
        "car",
        6,
    ),
    "all_aml_test.gct": (None, (35, 7129), {"ALL": 21, "AML": 14}, 0, "AFFX-BioB-5_at", -214),
    "p100_v1.3.gct": (
        "pert_type",
        (96, 96),
        {"trt_cp": 93, "ctrl_vehicle": 3},
        1,
        "10011_DYRK_Y321_IYQY[+80]IQSR (DYRK1A)",
        0.918157,
    ),
    "GSE19161_series_matrix.txt.gz": (
        "event indicator",
        (61, 658),
        {"event": 32, "censored": 29},
        0,
        "121_at",
        10.03559303,
    ),
    "visium_sparse.h5ad": (
        "leiden",
        (49, 1999),
        {0: 27, 2: 19, 6: 1, 7: 1, 9: 1},
        0,
        "Cspp1",
        1.064092,
    ),
    "pbmc_small.h5ad": ("letter.idents", (80, 20), PBMC, 0, "IGLL5", -0.193495),
    "dna.scale": (None, (2000, 180), {1: 464, 2: 485, 3: 1051}, 0, "feature_2", 1),
    "SRBCT.tab": (None, (83, 2308), SRBCT, 0, "21652", 3.2025),
    "brown-selected.tab": (
        None,
        (186, 79),
        {"Ribo": 121, "Proteas": 35, "Resp": 30},
        214,
        "alpha 7",
        -0.023,
    ),
    "notterman_colon.xlsx": (
        "name_prefix",
        (36, 7464),
        {"Tumor": 18, "Normal": 18},
        0,
        "X53416",
        70,
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_reads_as_published(name):
    label, shape, classes, n_missing, feature, value = FILES[name]
    data = load(real(name), label=label, classes="all" if name.startswith("GSE") else None)
    assert data.X.shape == shape
    assert Counter(data.y.tolist()) == classes
    assert np.isnan(data.X).sum() == n_missing
    assert data.categorical.sum() == (32 if name == "anneal.orig.arff" else 0)
    first = data.X[0, list(data.feature_names).index(feature)]
    assert first == pytest.approx(value, abs=1e-6, nan_ok=True)


def test_counts_with_a_sheet_whose_label_column_is_the_id():
    counts, sheet = real("yeast_counts.txt.gz"), real("yeast_expDesign.txt")
    assert "'strain' (WT 48, Snf 48)" in refusal(counts, samples=sheet)
    data = load(counts, samples=sheet, label="strain")
    assert_array_equal(data.X, pd.read_csv(counts, sep="\t", index_col=0).T)
    assert (data.feature_names[0], data.sample_names[0], data.X[0, 0]) == ("15s_rrna", "WT1", 2)
    assert all(map(str.startswith, data.sample_names, data.y))
    assert (np.ptp(data.X, axis=0) == 0).sum() == 239


def test_r_table_with_labels_from_anndata_equals_its_raw_matrix():
    text, cells = real("pbmc_raw.txt"), real("pbmc_small.h5ad")
    assert "samples=" in refusal(text)
    data = load(text, samples=cells, label="letter.idents")
    raw = load(f"{cells}#raw", label="letter.idents")
    assert data.X.shape == raw.X.shape == (80, 230)
    assert list(data.feature_names[:2]) == ["MS4A1", "CD79B"]
    assert_array_equal(data.X[0, :2], [0, 1])
    assert_array_equal(data.X > 0, raw.X > 0)
    assert Counter(data.y.tolist()) == PBMC


def test_matlab_73_without_labels(tmp_path):
    path = real("v73_unlabelled.mat")
    assert "no label" in refusal(path)
    rows = [["id", "class"], *([f"sample_{i + 1}", i % 2] for i in range(1000))]
    data = load(path, samples=write_rows(tmp_path / "sheet.csv", rows))
    assert data.X.shape == (1000, 3)
    assert data.X[0, 0] == pytest.approx(-88.278267)


def test_cls_given_by_name():
    data = load(real("all_aml_test.gct"), samples=real("all_aml_test.cls"))
    assert all(map(str.startswith, data.sample_names, data.y))


def test_candidates_are_listed_with_their_counts():
    assert "'pert_type' (trt_cp 93, ctrl_vehicle 3)" in refusal(real("p100_v1.3.gct"))
    assert Counter(Counter(load(real("p100_v1.3.gct"), label="pert_iname").y).values()) == {3: 32}
    assert "(event 32, censored 29)" in refusal(real("GSE19161_series_matrix.txt.gz"))
    assert "continuous" in refusal(
        real("GSE19161_series_matrix.txt.gz"), label="survival in months"
    )


def test_a_geo_series_with_follow_up():
    path = real("GSE19161_series_matrix.txt.gz")
    assert "time='survival in months'" in refusal(path, label="event indicator")
    data = load(path, time="survival in months", event="event indicator")
    assert (data.X.shape, data.event.sum(), data.time.max()) == ((61, 658), 32, 82)


def test_repeated_ids_in_a_workbook_are_reported():
    with pytest.warns(GpufsWarning, match="repeated feature names"):
        data = load(real("notterman_colon.xlsx"), label="name_prefix")
    assert len(set(data.feature_names)) == 7464


def test_sparse_files_keep_every_value():
    assert np.count_nonzero(load(real("dna.scale")).X) == 91233
    assert np.count_nonzero(load(real("visium_sparse.h5ad"), label="leiden").X) == 22372


def test_arff_agrees_with_a_csv_of_the_same_study():
    frame = pd.read_csv(real("leukemia.csv.gz", "studies")).drop(columns="class")
    assert sorted(load(real("leukemia.arff")).X.tolist()) == sorted(frame.to_numpy().tolist())


@pytest.mark.parametrize("name", ["colon", "srbct", "arrhythmia", "dermatology", "lymphoma"])
def test_csv_agrees_with_pandas(name):
    path = real(f"{name}.csv.gz", "studies")
    frame = pd.read_csv(path, float_precision="round_trip")
    data = load(path)
    assert_array_equal(data.y, frame.pop("class"))
    assert_array_equal(data.X, frame)
    assert list(data.feature_names) == list(frame.columns)
