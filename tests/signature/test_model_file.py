"""A signature's model: in memory, as `model.json`, and on the command line."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command import gpufs_command
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from problems import CLASSIFIERS
from signature_sets import frame_of, planted
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.preprocessing import PowerTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from tables import random_counts_table, random_table

import gpufs
from gpufs.signature import model_file

pytestmark = [
    pytest.mark.filterwarnings("ignore::gpufs.GpufsWarning"),
    pytest.mark.usefixtures("few_halves"),
]
QUICK = {"selectors": "fisher", "k": 4, "folds": 3, "repeats": 1, "permutations": 0}
QUICK |= {"random_forest": {"n_estimators": 5}}
COUNTS = ["filter_counts", "tmm", "log2"]


def counts(seed):
    X, y = random_counts_table(seed)
    return gpufs.Dataset(
        X, np.array(["normal", "tumour"])[y], feature_names=[f"g{j}" for j in range(150)]
    )


def mixed(seed):
    """Three classes, missing cells, and categories spelt as words."""
    X, y, categorical = random_table(1, 90, 12, 3)
    frame = pd.DataFrame(X).add_prefix("f")
    for name in frame.columns[categorical]:
        frame[name] = frame[name].map(lambda code: None if np.isnan(code) else f"level {code:g}")
    rows = slice(60, None) if seed else slice(60)
    return frame[rows], y[rows]


@pytest.fixture(scope="module")
def found():
    return gpufs.find_signature(counts(0), transform=COUNTS, **QUICK)


@pytest.fixture
def saved(found, tmp_path):
    return found.model.save(tmp_path / "model.json")


def assert_same_calls_however_given(model, new, folder):
    """After a round trip; alone as among others; with the columns reordered; from a file."""
    expected = model.predict(new)
    assert_allclose(expected.iloc[:, 2:].sum(axis=1), 1)
    loaded = gpufs.load_model(model.save(folder / "model.json"))
    assert_frame_equal(loaded.predict(new), expected, rtol=1e-9)
    assert_frame_equal(loaded.predict(new.iloc[:, ::-1]), expected, rtol=1e-9)
    for row in (0, 7):
        alone = loaded.predict(new.iloc[[row]]).set_axis([row])
        assert_frame_equal(alone, expected.iloc[[row]], rtol=1e-9)
    new.T.to_csv(folder / "new.tsv", sep="\t", index_label="gene")
    assert_frame_equal(loaded.predict(folder / "new.tsv"), expected, rtol=1e-9)
    assert loaded.save(folder / "again.json").read_bytes() == (folder / "model.json").read_bytes()
    return expected


@pytest.mark.parametrize("classifier", [*CLASSIFIERS, LinearDiscriminantAnalysis()], ids=str)
def test_every_classifier_on_every_kind_of_column(classifier, tmp_path):
    found = gpufs.find_signature(
        gpufs.Dataset(*mixed(0)), classifiers=[classifier], **QUICK | {"k": 8}
    )
    new, y = mixed(1)
    new = new.set_axis([f"s{row}" for row in range(len(new))])
    calls = assert_same_calls_however_given(found.model, new, tmp_path)
    assert np.mean(calls["predicted"] == y.astype(str)) > 0.6


@pytest.mark.parametrize(
    "transform",
    [
        *("log2", "log_cpm", "clr", "rank", "quantile", COUNTS),
        ["log_cpm", SimpleImputer(), StandardScaler()],
        [*COUNTS, PCA(6)],
    ],
    ids=str,
)
def test_every_step(transform, tmp_path):
    found, new = gpufs.find_signature(counts(0), transform=transform, **QUICK), counts(1)
    calls = assert_same_calls_however_given(found.model, frame_of(new), tmp_path)
    assert list(calls.columns[2:]) == ["probability of normal", "probability of tumour"]
    assert np.mean(calls["predicted"] == new.y) > 0.8


def test_validation_is_that_same_call():
    new = counts(1)
    found = gpufs.find_signature(counts(0), transform=COUNTS, validate=new, **QUICK)
    calls = found.model.predict(new)
    assert_frame_equal(found.validation[calls.columns], calls, check_exact=True)
    expected = brier_score_loss(new.y == "tumour", calls["probability of tumour"])
    assert found.summary["validation"]["brier"] == pytest.approx(expected)


def test_the_command_applies_a_results_folders_model_in_a_new_process(found, tmp_path):
    found.save(tmp_path / "results")
    new = frame_of(counts(1)).rename(index={"sample_1": "=1+1"})
    new.T.to_csv(tmp_path / "new.tsv", sep="\t", index_label="gene")
    new[:3].to_csv(tmp_path / "three.csv", index_label="id")

    def apply(*keys):
        return gpufs_command("model=results/model.json", *keys, cwd=tmp_path)

    done = apply("data=new.tsv", "output=calls")
    assert done.returncode == 0, done.stderr
    assert "40 samples: " in done.stdout
    written = pd.read_csv(tmp_path / "calls/predictions.csv")
    assert_frame_equal(written, found.model.predict(new).replace("=1+1", "'=1+1"))
    before = {path: path.read_bytes() for path in tmp_path.glob("*/predictions.csv")}
    assert "holds other predictions" in apply("data=three.csv", "output=calls").stderr
    assert "holds a study's results" in apply("data=new.tsv", "output=results").stderr
    assert "holds its own steps" in apply("data=new.tsv", "transform=log2").stderr
    assert before == {path: path.read_bytes() for path in tmp_path.glob("*/predictions.csv")}


def test_a_dataset_that_was_loaded_with_the_steps_is_not_transformed_twice(tmp_path):
    for seed in (0, 1):
        frame_of(counts(seed)).assign(label=counts(seed).y).to_csv(tmp_path / f"{seed}.csv")
    for steps in ("log_cpm", COUNTS, ["log2", "quantile"]):
        model = gpufs.find_signature(gpufs.load(tmp_path / "0.csv", transform=steps), **QUICK).model
        expected = model.predict(tmp_path / "1.csv")
        assert_frame_equal(model.predict(gpufs.load(tmp_path / "1.csv", transform=steps)), expected)
        assert_frame_equal(model.predict(gpufs.load(tmp_path / "1.csv")), expected)
    with pytest.raises(gpufs.InputError, match="Load it without transform="):
        model.predict(gpufs.load(tmp_path / "1.csv", transform="rank"))


def test_other_columns_and_absent_ones_leave_the_library_size_alone():
    model, new = (
        gpufs.find_signature(counts(0), transform="log_cpm", **QUICK).model,
        frame_of(counts(1)),
    )
    expected = model.predict(new)
    assert_frame_equal(model.predict(new.assign(read_count=1e9, note="x")), expected)
    largest = new.drop(columns=model.features).sum().nlargest(40).index
    with pytest.warns(gpufs.GpufsWarning, match="lacks 40 of the 150 features"):
        calls = model.predict(new.drop(columns=largest))
    assert np.mean(calls["predicted"] == expected["predicted"]) >= 0.95
    with pytest.raises(gpufs.InputError, match="that the model normalises samples by"):
        model.predict(new[model.features])


def test_without_such_steps_the_listed_features_are_enough():
    model, new = (
        gpufs.find_signature(counts(0), transform="log2", **QUICK).model,
        frame_of(counts(1)),
    )
    assert_frame_equal(model.predict(new[model.features]), model.predict(new))
    with pytest.raises(gpufs.InputError, match="lacks 3 of the 4 features of the signature"):
        model.predict(new[model.features[:1]])


def test_a_sample_without_any_listed_value_gets_no_call_even_from_an_imputer():
    model, new = (
        gpufs.find_signature(counts(0), transform=SimpleImputer(), **QUICK).model,
        frame_of(counts(1)),
    )
    new.loc["sample_2", model.features] = np.nan
    with pytest.warns(gpufs.GpufsWarning, match="got no call: 'sample_2'"):
        calls = model.predict(new)
    assert list(np.flatnonzero(calls["predicted"] == "")) == [1]
    assert calls.iloc[1, 2:].isna().all()


@pytest.mark.parametrize("classifier", ["dlda", "nb", "svm", "knn"])
def test_probabilities_are_no_surer_than_fresh_samples_bear_out(classifier):
    for effect, most in ((0, 0.27), (1.5, 0.19)):
        keys = QUICK | {"k": 10, "folds": 5, "classifiers": classifier}
        model = gpufs.find_signature(planted(0, effect, (40, 40)), **keys).model
        fresh = planted(1, effect, (300, 300))
        assert (
            brier_score_loss(fresh.y == "tumour", model.predict(fresh)["probability of tumour"])
            < most
        )


@pytest.mark.parametrize("classifier", ["dlda", "svm", "knn", "logistic", "rbf_svm"])
def test_the_auc_follows_from_each_samples_continuous_scores(classifier):
    found = gpufs.find_signature(planted(effect=1, sizes=(21, 21)), classifiers=classifier, **QUICK)
    assert found.predictions["margin for tumour"].nunique() > 35
    areas = [
        roc_auc_score(fold["class"] == "tumour", fold["margin for tumour"])
        for _, fold in found.predictions.groupby("fold")
    ]
    assert found.summary["auc"] == pytest.approx(np.mean(areas))


@pytest.mark.parametrize(
    ("keys", "part"),
    [
        ({"classifiers": [DecisionTreeClassifier()]}, "classifier DecisionTreeClassifier"),
        ({"transform": ["log_cpm", PowerTransformer()], "folds": 2}, "step PowerTransformer"),
    ],
)
def test_a_part_that_cannot_be_stored_says_so_and_works_in_memory(keys, part, tmp_path):
    data = gpufs.Dataset(counts(0).X[:, :8], counts(0).y)
    with pytest.warns(gpufs.GpufsWarning, match=f"no model.json. The {part} can't be stored"):
        found = gpufs.find_signature(data, output=tmp_path, **QUICK | keys)
    assert np.mean(found.model.predict(data)["predicted"] == data.y) > 0.9
    with pytest.raises(gpufs.InputError, match=f"The {part} can't be stored"):
        found.model.save(tmp_path / "model.json")
    assert not (tmp_path / "model.json").exists()


def resealed(content):
    content.pop("sha256")
    return json.dumps(content | {"sha256": model_file._checksum(content)})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: len(text) // 2], "is damaged: it is not whole JSON"),
        (lambda text: text.replace('"sharpness": ', '"sharpness": 1'), "has changed since"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 2'), "Upgrade gpufs"),
        (lambda text: "", "not a gpufs model"),
        (lambda text: "gene,a\ng1,2\n", "not a gpufs model"),
        (lambda text: '{"learner": {"name": "xgboost"}}', "not a gpufs model"),
        (lambda text: '{"a":' * 100_000, "not a gpufs model"),
        (
            lambda text: resealed(json.loads(text) | {"features": ["g1"]}),
            "is damaged|can't be used",
        ),
        (lambda text: resealed(json.loads(text) | {"class_sizes": "many"}), "is damaged"),
        (
            lambda text: resealed(json.loads(text.replace('"dlda"', '"os.system"'))),
            "not registered",
        ),
        (lambda text: resealed(json.loads(text.replace('"tmm"', '"eval"'))), "Unknown step"),
    ],
)
def test_a_damaged_foreign_or_newer_file_gets_a_clear_error(change, message, saved):
    saved.write_text(change(saved.read_text("utf-8")), "utf-8")
    with pytest.raises(gpufs.InputError, match=message):
        gpufs.load_model(saved)


def test_the_file_is_strict_json_and_may_be_saved_again_by_another_tool(found, saved):
    content = json.loads(saved.read_bytes(), parse_constant=pytest.fail)
    assert content["features"] == found.summary["features"]
    text = json.dumps(content, indent=4, sort_keys=True).replace(".0,", ",")
    saved.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert_frame_equal(gpufs.load_model(saved).predict(counts(1)), found.model.predict(counts(1)))


def test_saving_replaces_a_model_but_no_other_file(found, saved):
    assert found.model.save(saved) == saved
    saved.write_text("my notes")
    with pytest.raises(gpufs.InputError, match="is another file"):
        found.model.save(saved)
    assert saved.read_text() == "my notes"


def test_a_finished_signature_keeps_its_model_and_makes_a_lost_one_again(tmp_path):
    first = gpufs.find_signature(planted(), output=tmp_path, **QUICK)
    content = (tmp_path / "model.json").read_bytes()
    assert (
        gpufs.find_signature(planted(), output=tmp_path, **QUICK).model.features
        == first.model.features
    )
    (tmp_path / "model.json").unlink()
    gpufs.find_signature(planted(), output=tmp_path, **QUICK)
    assert (tmp_path / "model.json").read_bytes() == content
    assert gpufs.run_study(planted(), k=2, repeats=1).model is None


RELEASED = Path(__file__).parents[1] / "reference/model_1"


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*.json")), ids=lambda path: path.stem)
def test_models_in_format_1_give_the_calls_that_they_gave_when_they_were_saved(path):
    """Never write these anew: every release must open them."""
    expected = pd.read_csv(RELEASED / "calls.csv", index_col="model").loc[path.stem]
    calls = gpufs.load_model(path).predict(RELEASED / "new.csv")
    assert_frame_equal(calls, expected.reset_index(drop=True), rtol=1e-9)
