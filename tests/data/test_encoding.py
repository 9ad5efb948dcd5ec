import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from table_files import save

import gpufs
from gpufs.data import Dataset, encode_frame, encode_labels
from gpufs.errors import InputError

nan = np.nan
ROWS = {"orientation": "samples_in_rows"}


def test_every_kind_of_column_keeps_its_place():
    frame = pd.DataFrame(
        {
            "text": ["b", "B", None, "b"],
            "float": [0.5, nan, 2.0, 3.0],
            "flag": [True, False, True, True],
            "grade": pd.Categorical([10, 9, 100, 9], categories=[100, 10, 9, 1]),
            "nullable": pd.array([1, None, 3, 4], dtype="Int64"),
            "spelled": ["1.5", "NA", " 2", "?"],
            "objects": np.array([1, 2.5, None, 4], dtype=object),
        }
    )
    before = frame.copy()

    X, categorical = encode_frame(frame)

    assert_array_equal(categorical, [True, False, True, True, False, False, False])
    assert_array_equal(
        X.T,
        [
            [1, 0, nan, 1],
            [0.5, nan, 2, 3],
            [1, 0, 1, 1],
            [1, 0, 2, 0],
            [1, nan, 3, 4],
            [1.5, nan, 2, nan],
            [1, 2.5, nan, 4],
        ],
    )
    assert X.flags.c_contiguous
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize("marked", ["b", ["b"], [1], [-1], [False, True], np.array([False, True])])
def test_marked_columns_become_codes(marked):
    frame = pd.DataFrame({"a": [5.0, 7.0, 5.0, 1.0], "b": [30.0, -2.0, nan, 30.0]})
    X, categorical = encode_frame(frame, marked)
    assert_array_equal(X.T, [[5, 7, 5, 1], [1, 0, nan, 1]])
    assert_array_equal(categorical, [False, True])
    assert frame.b[0] == 30


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (["1.5", "2", "oops", "2"], "'x' holds numbers, but sample 2 has 'oops'"),
        (["<1", "<1", "<1", "<1", "2.5", "3.5"], "sample 0 has '<1'"),
        (["p1", "p2", "p3"], "looks like sample names"),
        (["1_1", "1_2", "1_3"], "looks like sample names"),
        (pd.date_range("2020-01-01", periods=3), "datetime"),
    ],
)
def test_columns_that_are_no_features(column, message):
    with pytest.raises(InputError, match=message):
        encode_frame(pd.DataFrame({"x": column}))


def test_mixed_levels_may_be_declared():
    X, _ = encode_frame(pd.DataFrame({"stage": ["2", "1", "3a", "1"]}), ["stage"])
    assert_array_equal(X[:, 0], [1, 0, 2, 0])


def test_unknown_column_names_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'grade'"):
        encode_frame(pd.DataFrame({"grade": [1, 2]}), ["grad"])


@pytest.mark.parametrize(
    "y", [["b", "a", "b"], [True, False, True], [7, 3, 7], [7.0, 3.0, 7.0], pd.Series(list("bab"))]
)
def test_labels_of_any_type(y):
    classes, codes = encode_labels(y)
    assert_array_equal(codes, [1, 0, 1])
    assert codes.dtype == np.int32
    assert list(classes[codes]) == list(y)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a", "a"], "one class"),
        (["a", None, "b"], "missing for 1 sample: row 1"),
        (["a", nan, "b"], "missing"),
        ([1, nan, 2], "missing"),
        ([0.1, 0.7, 0.3], "continuous"),
        (np.random.default_rng(0).normal(60, 10, size=200).round(), "continuous"),
        ([f"p{i}" for i in range(12)], "names, not classes"),
        (np.zeros((3, 2)), "shape"),
    ],
)
def test_bad_labels(y, message):
    with pytest.raises(InputError, match=message):
        encode_labels(y)


POOLS = [
    ["yes", "Yes", "no", "na", " YES "],
    ["AA", "Aa", "aa", "?"],
    ["b", "B2", "a10", "a9", "Null", "n/A", None, "é", "e\u0301"],
    ["1.5", " 2", "NA", "1e3", "\N{MINUS SIGN}4", "1 000", 7, 0.25, nan],
    [3, 10, 9, None],
    [True, False, None],
    ["1_1", "1_2", "Na"],
    ["2020-01-05", "2021-03-04"],
    ["low", "high", "low", "high", "low", 1],
    ["1.5", "2.5", 3.5, 4.5, 5.5, "<LOD"],
    ["<1", "<2", "5%", ">9"],
    ["1,234", "2,5", "7"],
    [1.5, 2.5, 3.5, "inf"],
    [f"p{i}" for i in range(300)],
    [f"ward {i}" for i in range(14)],
]
NAMES = ["id", "patient_no", "comment", "sample", "label", *(f"c{j}" for j in range(25))]


def untidy_table(seed, names=NAMES):
    """A frame of untidy columns, its labels, and the columns that are called categorical."""
    rng = np.random.default_rng(seed)
    n_samples = rng.choice([4, 12, 30])
    columns = {"first": rng.normal(size=n_samples)}
    for name in rng.choice(names, 3, replace=False).tolist():
        pool = POOLS[rng.integers(len(POOLS))]
        columns[name] = [pool[i] for i in rng.integers(len(pool), size=n_samples)]
    frame = pd.DataFrame(columns)
    marked = [name for name in frame.columns[1:] if rng.random() < 0.2]
    return frame, np.resize(["x", "y"], n_samples), marked


def outcome(read, *args, **options):
    """What was read, or the refusal without the file's name."""
    try:
        data = read(*args, **options)
    except InputError as error:
        return str(error).removeprefix("t.csv: ")
    cells = np.where(np.isnan(data.X), None, data.X).tolist()
    return cells, data.levels, list(data.feature_names), list(data.sample_names)


@pytest.mark.parametrize("seed", range(120))
def test_a_frame_an_array_and_a_file_of_one_table_are_read_alike(seed, tmp_path):
    frame, y, marked = untidy_table(seed)
    frame.assign(dx=y).to_csv(tmp_path / "t.csv", index=False)
    expected = outcome(gpufs.load, tmp_path / "t.csv", label="dx", categorical=marked, **ROWS)
    assert outcome(Dataset, frame, y, categorical=marked) == expected
    array, names = frame.to_numpy(object), list(frame.columns)
    assert outcome(Dataset, array, y, feature_names=names, categorical=marked) == expected


@pytest.mark.parametrize("seed", range(60))
def test_a_selector_reads_a_frame_as_its_file_is_read(seed, tmp_path):
    frame, y, marked = untidy_table(seed, NAMES[5:])
    frame.index = [f"sample_{i}" for i in range(1, len(y) + 1)]
    frame.assign(dx=y).to_csv(tmp_path / "t.csv")
    mask = frame.columns.isin(marked)
    selector = gpufs.Fisher(1, categorical_features=mask)
    try:
        data = gpufs.load(tmp_path / "t.csv", label="dx", categorical=marked, **ROWS)
    except InputError:
        data = None
    for table in (frame, frame.to_numpy(object)):
        if data is None or data.X.shape != frame.shape:  # a selector can set no column aside
            with pytest.raises(InputError):
                selector.fit(table, y)
            continue
        X, categorical = encode_frame(pd.DataFrame(table), mask)
        assert_array_equal(X, data.X)
        assert_array_equal(categorical, data.categorical)
        plain = gpufs.Fisher(1, categorical_features=data.categorical).fit(data.X, y)
        assert_array_equal(selector.fit(table, y).scores_, plain.scores_)


def test_spellings_of_a_level_are_merged_in_a_frame():
    data = Dataset(pd.DataFrame({"smoker": ["yes", "Yes", "no", "na", "yes"]}), list("ababa"))
    assert data.levels == {0: ["no", "yes"]}
    assert_array_equal(data.X[:, 0], [1, 1, 0, nan, 1])


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["yes", "Yes", "no", None], ["Yes", "no", "yes"]),
        (["NA", "EU", "?", "EU"], ["EU", "NA"]),
        ([10, 9, 100, 9], ["9", "10", "100"]),
        (["10", "9", None, "9"], ["9", "10"]),
        (["1", "01", "2", "2"], ["01", "1", "2"]),
        (["2", "1", "3a", "1"], ["1", "2", "3a"]),
    ],
)
def test_declared_levels_are_kept_by_pandas_parquet_and_arff_alike(cells, levels, tmp_path):
    frame, y = pd.DataFrame({"a": 0.5, "b": pd.Categorical(cells)}), list("xyxy")
    frame.assign(label=y).to_parquet(tmp_path / "t.parquet")
    declared = ",".join(map(str, frame["b"].cat.categories))
    lines = ["@relation t", "@attribute a real", f"@attribute b {{{declared}}}"]
    lines += ["@attribute class {x,y}", "@data"]
    lines += [f"0.5,{cell or '?'},{label}" for cell, label in zip(cells, y, strict=True)]
    arff = save(tmp_path / "t.arff", "\n".join(lines))
    codes = [levels.index(str(cell)) if str(cell) in levels else nan for cell in cells]
    for data in (Dataset(frame, y), gpufs.load(tmp_path / "t.parquet"), gpufs.load(arff)):
        assert data.levels == {1: levels}
        assert_array_equal(data.X[:, 1], codes)
    assert_array_equal(encode_frame(frame)[0][:, 1], codes)


def test_labels_groups_and_batches_are_merged_as_in_a_file_but_not_by_a_selector(tmp_path):
    about = {
        "dx": ["Tumor", "tumor ", "Tumor", "normal", "normal", "Normal"],
        "who": ["p1", "P1", "p2", "p2", " p3", "p3"],
        "run": ["1", "1.0", "1", "2", "2", "2.0"],
    }
    X = pd.DataFrame({"g": [0.5, 0.1, 0.4, 2.5, 3.5, 1.5]})
    X.assign(**about).to_csv(tmp_path / "t.csv", index=False)
    loaded = gpufs.load(tmp_path / "t.csv", label="dx", groups="who", batch="run")
    data = Dataset(X, about["dx"], groups=about["who"], batch=about["run"])
    assert list(data.y) == list(loaded.y) == ["Tumor"] * 3 + ["normal"] * 3
    assert list(data.groups) == list(loaded.groups)
    assert list(data.batch) == [str(batch) for batch in loaded.batch]
    assert "'tumor' as 'Tumor'" in data.describe()
    assert set(gpufs.Fisher(1).fit(X, about["dx"]).classes_) == set(about["dx"])


def test_a_label_that_could_mean_missing_is_kept_and_mentioned():
    data = Dataset(np.eye(4), ["WT", "null"] * 2)
    assert list(data.y) == ["WT", "null"] * 2
    assert "Took 'null' as a label" in data.describe()
    with pytest.raises(InputError, match="label is missing for 1 sample"):
        Dataset(np.eye(4), ["a", "b", " ", "a"])


@pytest.mark.parametrize("cells", [[[1], [2], [1]], pd.to_timedelta([1, 2, 1], "D"), [1j, 2j, 1j]])
def test_cells_that_no_file_could_hold_are_refused(cells):
    with pytest.raises(InputError, match="Column 'b' holds"):
        Dataset(pd.DataFrame({"a": 0.5, "b": cells}), list("xyx"))
