"""Columns that tie samples together, or mark their runs, are found whatever they are called."""

import numpy as np
import pytest
from described_samples import (
    LAYOUTS,
    TREES,
    cases,
    loaded,
    mostly_cases,
    noise,
    planted,
    same_partition,
    shifted,
)

from gpufs import Dataset, InputError

SPELLINGS = {
    "codes": lambda numbers: [f"U{number:02}" for number in numbers],
    "numbers": lambda numbers: np.asarray(numbers) + 101,
    "words": lambda numbers: [TREES[number] for number in numbers],
}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("name", "spelling", "n", "size"),
    [
        ("case_id", "codes", 60, 3),
        ("mouse", "numbers", 24, 2),
        ("cell_line", "words", 60, 5),
        ("patient", "codes", 60, 15),
        ("origin", "codes", 60, 6),
        ("Tier", "numbers", 40, 2),
        ("tree", "words", 24, 4),
    ],
)
def test_repeated_units_become_the_groups(tmp_path, rng, layout, name, spelling, n, size):
    units = np.arange(n) // size
    X = shifted(noise(rng, n), units, rng, 0.7)
    data = loaded(tmp_path, layout, X, {name: SPELLINGS[spelling](units)})
    assert same_partition(data.groups, units)
    assert list(data.feature_names) == list(X)
    assert data.batch is None
    assert data.reading.groups == name
    assert f"the same {name!r} are kept together" in data.describe()


def test_units_that_have_both_classes_or_unknown_members(tmp_path, rng):
    units = np.arange(40) % 20
    names = [f"K{unit}" if unit > 1 else "" for unit in units]
    data = loaded(tmp_path, "sheet", shifted(noise(rng, 40), units, rng), {"origin": names})
    assert same_partition(data.groups, np.where(units > 1, units, 100 + np.arange(40)))


def test_the_wider_of_two_nested_units_is_held_out(tmp_path, rng):
    mice, cages = np.arange(60) // 2, np.arange(60) // 6
    X = shifted(shifted(noise(rng), mice, rng), cages, rng)
    data = loaded(tmp_path, "sheet", X, {"mouse": mice, "box": SPELLINGS["codes"](cages)})
    assert same_partition(data.groups, cages)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("name", "levels", "n", "spread", "n_features"),
    [
        ("batch_id", ("B1", "B2"), 60, 0.5, None),
        ("Plate", ("north", "south"), 30, 0.5, None),
        ("wave", ("A", "B"), 40, 0.5, None),
        ("wave", (1, 2), 60, 2.0, 10),
        ("when", ("2021-03-04", "2021-09-30"), 60, 0.5, None),
        ("where", ("flowcell_1", "flowcell_2"), 24, 0.5, None),
    ],
)
def test_runs_become_the_batches(tmp_path, rng, layout, name, levels, n, spread, n_features):
    runs = np.where(mostly_cases(n), *levels)
    X = shifted(noise(rng, n), runs, rng, spread, n_features)
    data = loaded(tmp_path, layout, X, {name: runs})
    assert same_partition(data.batch, runs)
    assert list(data.feature_names) == list(X)
    assert data.groups is None


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("name", "values", "keys"),
    [
        ("origin", np.repeat(TREES[:4], 15), ["groups", "batch", "drop"]),
        ("origin", np.where(mostly_cases(60), "fresh", "frozen"), ["batch", "covariates", "drop"]),
        ("mouse", np.where(cases(60), "M1", "M2"), ["groups", "drop"]),
    ],
)
def test_two_readings_stop_and_each_key_goes_on(tmp_path, rng, layout, name, values, keys):
    X = shifted(noise(rng), values, rng)
    with pytest.raises(InputError) as stop:
        loaded(tmp_path, layout, X, {name: values})
    for key in keys:
        assert f"{key}={name!r}" in str(stop.value)
        data = loaded(tmp_path, layout, X, {name: values}, **{key: name})
        set_by_key = {"groups": data.groups, "batch": data.batch, "covariates": data.covariates}
        assert [own for own, found in set_by_key.items() if found is not None] == [key] * (
            key != "drop"
        )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_drop_declines_and_given_columns_stay_as_they_are(tmp_path, rng, layout):
    units, runs = np.arange(60) // 3, np.where(mostly_cases(60), "B1", "B2")
    X = shifted(shifted(noise(rng), units, rng), runs, rng)
    columns = {"case_id": SPELLINGS["codes"](units), "batch_id": runs, "own": np.arange(60) // 2}
    declined = loaded(tmp_path, layout, X, columns, drop=list(columns))
    assert declined.groups is None
    assert declined.batch is None
    given = loaded(tmp_path, layout, X, columns, groups="own")
    assert same_partition(given.groups, columns["own"])


@pytest.mark.parametrize("layout", ["sheet", "frame"])
@pytest.mark.parametrize(
    ("name", "of_controls", "of_cases", "n_markers"),
    [
        ("subtype", ["naive", "memory"], ["LumA", "LumB", "Basal"], None),
        ("stage", [0], [1, 2, 3, 4], None),
        ("FAB", ["none"], ["M1", "M2", "M3"], None),
        ("kind", ["a1", "a2"], ["b1", "b2"], 20),
        ("arm", ["A"], ["B"], None),
        ("donor", ["healthy"], ["ill"], None),
    ],
)
def test_what_refines_the_label_is_neither(
    tmp_path, rng, layout, name, of_controls, of_cases, n_markers
):
    kinds = np.where(cases(60), np.resize(of_cases, 60), np.resize(of_controls, 60))
    X = shifted(planted(noise(rng)), kinds, rng, n_features=n_markers)
    data = loaded(tmp_path, layout, X, {name: kinds})
    assert (data.groups, data.batch, data.covariates) == (None, None, None)
    assert f"Other columns that predict the outcome: {name!r}" in data.describe()


@pytest.mark.parametrize("seed", range(5))
def test_a_wide_sheet_of_idle_columns_changes_nothing(tmp_path, seed):
    rng = np.random.default_rng(seed)
    X = planted(noise(rng)) + rng.normal(size=(60, 3)) @ rng.normal(0, 0.5, (3, 200))
    columns = {}
    for letter in "abcdefgh":
        columns[f"{letter}_count"] = rng.integers(30, 60, 60)
        columns[f"{letter}_kind"] = rng.choice(TREES[:3], 60)
        columns[f"{letter}_code"] = rng.integers(1, 5, 60)
        columns[f"{letter}_sign"] = np.where(cases(60) ^ (rng.random(60) < 0.2), "yes", "no")
    data = loaded(tmp_path, "sheet", X, columns)
    assert (data.groups, data.batch, data.covariates) == (None, None, None)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_units_among_a_few_features_are_no_feature(rng, spelling):
    units = np.arange(60) // 5
    X = shifted(noise(rng, 60), units, rng, 1.0).iloc[:, :15]
    score = rng.integers(6, size=60) + 6 * cases(60)  # its values too have one class each
    data = Dataset(X.assign(score=score, who=SPELLINGS[spelling](units)), cases(60))
    assert same_partition(data.groups, units)
    assert list(data.feature_names) == [*X, "score"]
