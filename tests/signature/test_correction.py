"""A model that was fitted on values adjusted for covariates and batches."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command import gpufs_command
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from signature_sets import PLAIN

import gpufs
from gpufs.signature import model_file
from gpufs.steps.chain import Chain
from gpufs.study.material import Material

pytestmark = [
    pytest.mark.filterwarnings("ignore::gpufs.GpufsWarning"),
    pytest.mark.usefixtures("few_halves"),
]
GENES = [f"g{j}" for j in range(100)]
BATCHES = np.random.default_rng(9).normal(0, 1.5, (3, 100))


def drawn(seed, n=80, n_cases=40, batch=None):
    """The first four genes go with the disease, and the first ten with age and sex."""
    rng, is_case = np.random.default_rng(seed), np.arange(n) < n_cases
    batches = (is_case ^ (rng.random(n) < 0.25)).astype(int) if batch is None else np.full(n, batch)
    age, is_male = rng.uniform(30, 80, n).round(1), rng.random(n) < 0.5
    X = rng.normal(8, 1, (n, 100)) + BATCHES[batches]
    X[:, :4] += 2.5 * is_case[:, None]
    X[:, :10] += (0.1 * (age - 55) + 2 * is_male)[:, None]
    frame = pd.DataFrame(X, [f"{seed}-{i}" for i in range(n)], GENES)
    frame = frame.assign(age=age, sex=np.where(is_male, "M", "F"), batch=batches + 1)
    return frame, np.where(is_case, "case", "control")


def dataset(frame, y):
    covariates = frame[["age", "sex"]].astype({"sex": object})
    return gpufs.Dataset(frame[GENES], y, batch=frame["batch"].to_numpy(), covariates=covariates)


@pytest.fixture(scope="module")
def model():
    return gpufs.find_signature(dataset(*drawn(0)), **PLAIN | {"k": 4}).model


def accuracy(model, frame, y):
    return np.mean(model.predict(frame)["predicted"] == y)


def test_the_training_samples_get_the_values_that_the_model_was_fitted_on(model):
    data = dataset(*drawn(0))
    adjusted = Material.of(data, Chain()).X[:, [GENES.index(name) for name in model.features]]
    calls = model.call(model.intake.read(data))
    assert_allclose(calls.decisions, model.classifier.decision(model.state, adjusted), atol=1e-9)


def test_known_covariates_help_and_unknown_ones_stop_no_call(model):
    frame, y = drawn(1, 200, 100)
    with pytest.warns(gpufs.GpufsWarning, match="'age' is unknown.* for 200 samples"):
        unknown = accuracy(model, frame[GENES], y)
    assert accuracy(model, frame, y) > 0.95 > 0.9 > unknown > 0.6
    assert all(model.predict(frame[GENES][i : i + 1])["predicted"][0] for i in range(10))


@pytest.mark.parametrize("age", [np.nan, 20_000, -1, "old"])
def test_an_age_that_is_unknown_or_far_out_counts_as_the_training_mean(model, age):
    frame, mean = drawn(1)[0], drawn(0)[0]["age"].mean()
    assert_frame_equal(model.predict(frame.assign(age=age)), model.predict(frame.assign(age=mean)))


def test_a_sample_gets_the_same_call_alone_and_within_one_batch(model):
    frame, _ = drawn(1)
    together = model.predict(frame)
    second = np.flatnonzero(frame["batch"] == 2)
    for rows in ([0], [79], second[:6], second):
        assert_frame_equal(model.predict(frame.iloc[rows]).set_axis(rows), together.iloc[rows])


def test_a_batchs_name_counts_only_if_the_values_bear_it_out(model):
    frame, _ = drawn(1)
    misnamed = frame.assign(batch=3 - frame["batch"])
    assert_frame_equal(model.predict(misnamed), model.predict(frame.drop(columns="batch")))


def test_a_new_batch_is_aligned_whatever_its_name_and_its_mean_age(model):
    frame, y = drawn(1, 120, 60, batch=2)
    old = (frame["age"] > 55).to_numpy()
    frame, y = frame[old], y[old]
    assert accuracy(model, frame, y) > 0.9
    assert_frame_equal(model.predict(frame.assign(batch=1)), model.predict(frame))


def test_a_training_batch_that_goes_with_the_class_does_not_mislead_aligning():
    def without_covariates(frame, y):
        effects = 0.1 * (frame["age"] - 55) + 2 * (frame["sex"] == "M")
        frame[GENES[:10]] = frame[GENES[:10]].sub(effects, axis=0)
        return gpufs.Dataset(frame[GENES], y, batch=frame["batch"].to_numpy())

    model = gpufs.find_signature(without_covariates(*drawn(0)), **PLAIN | {"k": 4}).model
    cohort = without_covariates(*drawn(1, 80, 12, batch=2))
    assert accuracy(model, cohort, cohort.y) > 0.9


def test_covariates_come_from_the_table_a_sheet_or_a_dataset(model, tmp_path):
    frame, y = drawn(1)
    expected, path = model.predict(frame), model.save(tmp_path)
    frame.to_csv(tmp_path / "rows.csv", index_label="id")
    frame[GENES].T.to_csv(tmp_path / "genes.tsv", sep="\t", index_label="gene")
    sheet = frame[["age", "sex", "batch"]].assign(sex=frame["sex"].str.lower())[::-1]
    sheet.rename(columns=str.title).to_csv(
        tmp_path / "sheet.csv", sep=";", decimal=",", index_label="sample"
    )
    loaded = gpufs.load_model(path)
    assert_frame_equal(loaded.predict(tmp_path / "rows.csv"), expected)
    assert_frame_equal(loaded.predict(dataset(frame, y)), expected)
    with_sheet = loaded.predict(tmp_path / "genes.tsv", samples=tmp_path / "sheet.csv")
    assert_frame_equal(with_sheet, expected)
    keys = ["model=model.json", "data=genes.tsv", "samples=sheet.csv", "output=calls"]
    gpufs_command(*keys, cwd=tmp_path, check=True)
    written = pd.read_csv(tmp_path / "calls" / "predictions.csv")
    assert_allclose(written.iloc[:, 2:], expected.iloc[:, 2:], atol=1e-5)


def test_a_validation_cohort_is_corrected_too():
    frame, y = drawn(1, 200, 100)
    found = gpufs.find_signature(dataset(*drawn(0)), validate=dataset(frame, y), **PLAIN | {"k": 4})
    assert list(found.validation["predicted"]) == list(found.model.predict(frame)["predicted"])
    assert found.summary["validation"]["accuracy"] > 0.95


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content["correction"]["terms"].pop(),
        lambda content: content["correction"]["columns"]["values"].__setitem__(0, 100),
        lambda content: content["correction"]["adjustment"].pop("centre"),
        lambda content: content["correction"]["batch_free"].pop("means"),
        lambda content: content["profile"]["spreads"]["values"].__setitem__(0, 0),
    ],
)
def test_a_file_whose_correction_does_not_fit_is_refused(model, damage):
    content = json.loads(model_file.to_json(model))
    del content["sha256"]
    damage(content)
    content["sha256"] = model_file._checksum(content)
    with pytest.raises(gpufs.InputError, match="is damaged"):
        model_file.from_json(json.dumps(content).encode(), "model.json")


def test_a_stored_model_with_covariates_gives_the_calls_that_it_gave_when_it_was_saved():
    folder = Path(__file__).parents[1] / "reference/model_1/adjusted"
    calls = gpufs.load_model(folder).predict(folder / "new.csv")
    assert_frame_equal(calls, pd.read_csv(folder / "calls.csv"), rtol=1e-9)
