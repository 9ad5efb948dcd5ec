"""`transform=auto`: classes that differ only in sequencing depth are not told apart."""

import re

import numpy as np
import pandas as pd
import pytest
from chains import sequenced
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import gpufs
from gpufs.steps.chain import Chain
from gpufs.transforming import transformed

pytestmark = [
    pytest.mark.filterwarnings("ignore::gpufs.GpufsWarning"),
    pytest.mark.usefixtures("few_halves"),
]
QUICK = {"selectors": ["moderated_f"], "k": [2, 10], "repeats": 1}


def dataset(seed=0, **design):
    return gpufs.Dataset(*sequenced(seed, **design))


def accuracy(data, **keys):
    results = gpufs.run_study(data, **QUICK | {"k": 10, "permutations": 0} | keys)
    return results.accuracy["score"].mean()


@pytest.mark.parametrize(
    "design",
    [
        {"ratio": 3},
        {"ratio": 0.1, "estimated": True},
        {"ratio": 5, "level": 0, "shape": 1},
        {"ratio": 10, "level": 2, "shape": 1000, "sizes": (30, 10)},
    ],
    ids=["deeper", "estimated", "sparse", "Poisson"],
)
def test_a_comparison_is_at_chance_on_depth_alone(design):
    assert accuracy(dataset(**design), transform="none") > 0.85
    assert np.mean([accuracy(dataset(seed, **design)) for seed in range(8)]) < 0.58


@pytest.mark.parametrize(("fold", "estimated"), [(1, False), (4, True)])
def test_a_signature_from_files_finds_genes_and_not_depth(tmp_path, fold, estimated):
    X, y = sequenced(0, fold=fold, estimated=estimated)
    samples, genes = [f"S{i}" for i in range(len(X))], [f"G{j}" for j in range(X.shape[1])]
    pd.DataFrame(X.T.round(3), genes, samples).to_csv(tmp_path / "counts.csv", index_label="gene")
    sheet = pd.DataFrame({"sample": samples, "diagnosis": np.where(y, "case", "control")})
    sheet.to_csv(tmp_path / "sheet.csv", index=False)
    keys = {"samples": tmp_path / "sheet.csv", "label": "diagnosis", "permutations": 99}
    found = gpufs.find_signature(tmp_path / "counts.csv", **QUICK, **keys, output=tmp_path / "out")

    assert (found.summary["p_value"] <= 0.05) == (fold > 1)
    called = set(found.signature.query("q_value < 0.1")["feature"])
    assert bool(called) == (fold > 1)
    assert called <= set(genes[:10])
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert all(words in page for words in ("raw counts", "transform=none", "differ in depth"))


def test_a_saved_model_calls_new_samples_alone_and_at_any_depth(tmp_path):
    X, y = sequenced(0, (40, 40), fold=6)
    is_new = np.arange(len(X)) % 2 == 0
    names = [f"G{j}" for j in range(X.shape[1])]
    data = gpufs.Dataset(pd.DataFrame(X[~is_new], columns=names), y[~is_new])
    found = gpufs.find_signature(data, **QUICK, permutations=0)
    model = gpufs.load_model(found.model.save(tmp_path / "model.json"))

    swapped = np.where(y[is_new, None] == 1, 0.2, 1)  # now the cases are the shallower
    counts = np.random.default_rng(0).binomial(X[is_new].astype(int), swapped)
    new = pd.DataFrame(counts, columns=names)
    calls = model.predict(new)
    assert_frame_equal(calls, found.model.predict(new))
    assert np.mean(calls["predicted"].astype(int) == y[is_new]) > 0.9
    for row in (0, len(new) - 1):
        alone = model.predict(new.iloc[[row]])
        assert_allclose(alone["probability of 1"], calls["probability of 1"].iloc[row])


def test_loading_changes_no_value_unless_asked_and_a_study_gives_the_same(tmp_path):
    X, y = sequenced(0, fold=2)
    path = tmp_path / "counts.csv"
    pd.DataFrame(X).add_prefix("G").assign(label=y).to_csv(path, index=False)
    raw, prepared = gpufs.load(path), gpufs.load(path, transform="auto")
    assert_array_equal(raw.X, X)
    assert prepared.X.max() < 20
    assert "raw counts" in prepared.describe()
    assert accuracy(path) == accuracy(raw) == accuracy(prepared) == accuracy(raw, transform=None)

    untouched = accuracy(raw, transform="none")
    assert untouched != accuracy(raw)
    assert accuracy(gpufs.load(path, transform="none")) == accuracy(raw, transform=[]) == untouched
    assert accuracy(gpufs.load(path, transform="log2")) == accuracy(raw, transform="log2")


def test_other_columns_and_categories_are_left_as_they_are():
    (X, y), rng = sequenced(0, (30, 30)), np.random.default_rng(0)
    others = {"hue": rng.choice(["red", "blue"], 60), "balance": rng.normal(size=60).round(2)}
    table = pd.concat([pd.DataFrame(others), pd.DataFrame(X).add_prefix("G")], axis=1)
    data = gpufs.Dataset(table, y, keep=list(others))
    prepared = transformed(data, Chain.parse("auto"))
    assert_array_equal(prepared.X[:, :2], data.X[:, :2])
    assert "left as they are: 'balance'" in prepared.describe()


def test_auto_comes_first_in_a_list():
    data = dataset(fold=4)
    assert accuracy(data, transform=["auto", "rank"]) > 0.8
    with pytest.raises(gpufs.InputError, match="Put it first"):
        accuracy(data, transform=["rank", "auto"])


def test_steps_of_ones_own_are_warned_of_depth_until_they_thin(recwarn):
    with pytest.warns(gpufs.GpufsWarning, match="Sequencing depth") as caught:
        accuracy(dataset(), transform="log_cpm")
    depth = int(re.search(r"thin\.depth=(\d+)", str(caught[0].message))[1])
    assert accuracy(dataset(), transform=["thin", "log_cpm"], thin={"depth": depth}) < 0.7
    accuracy(dataset(1, ratio=1), transform="log_cpm")
    accuracy(dataset(), transform="none")
    assert not [own for own in recwarn if "depth" in str(own.message)]
