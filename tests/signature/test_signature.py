import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command import gpufs_command
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from plans import plan_of
from scipy import stats
from signature_sets import QUICK, QUICK_KEYS, frame_of, planted

import gpufs
from gpufs.report import figures
from gpufs.study.plan import Piece

pytestmark = pytest.mark.filterwarnings("ignore::gpufs.GpufsWarning")


def test_the_command_gives_the_whole_answer(tmp_path):
    data, cohort = planted(), planted(1, sizes=(30, 10))
    frame_of(data).T.to_csv(tmp_path / "expr.tsv", sep="\t", index_label="gene")
    sheet = pd.DataFrame({"sample": data.sample_names, "diagnosis": data.y})
    sheet[::-1].to_csv(tmp_path / "sheet.csv", index=False)
    frame_of(cohort).iloc[:, ::-1].assign(diagnosis=cohort.y).to_csv(tmp_path / "other.csv")
    keys = ["data=expr.tsv", "samples=sheet.csv", "label=diagnosis", "validate=other.csv"]
    done = gpufs_command(*keys, *QUICK_KEYS, "output=out", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    summary = json.loads((tmp_path / "out/summary.json").read_bytes())
    assert summary["p_value"] == 1 / 40
    assert summary["interval"][0] < summary["balanced_accuracy"] < summary["interval"][1]
    assert summary["balanced_accuracy"] > 0.8
    assert summary["auc"] > 0.9
    assert summary["stability"] > summary["stability_null"] + 0.2
    assert np.sum(summary["confusion_matrix"], axis=1).tolist() == [20, 20]
    assert sum(summary["k_by_fold"].values()) == 5
    assert summary["validation"]["balanced_accuracy"] > 0.8
    assert "Benjamini and Hochberg 1995" in summary["methods"]
    genes = pd.read_csv(tmp_path / "out/signature.csv")
    assert len(genes) == summary["k"]
    assert set(genes["feature"]) <= {"feature_1", "feature_2", "feature_3"}
    assert set(genes["higher_in"]) == {"tumour"}
    assert (genes["q_value"] < 0.1).all()
    assert len(pd.read_csv(tmp_path / "out/validation.csv")) == 40
    for text in (" ".join(done.stdout.split()), (tmp_path / "out/report.html").read_text("utf-8")):
        assert summary["verdict"] in text
        assert "at half your sample size" in text
    assert {"heat_map.svg", "dot_plot.svg"} <= {p.name for p in tmp_path.glob("out/figures/*")}

    sharded = gpufs_command(*keys, *QUICK_KEYS, "shards=3", "output=cut", cwd=tmp_path)
    assert sharded.returncode == 0, sharded.stderr
    whole, cut = (gpufs.load_results(tmp_path / name) for name in ("out", "cut"))
    assert cut.summary == whole.summary == summary
    for name, table in whole.tables.items():
        assert_frame_equal(cut.tables[name], table, check_exact=True)


def test_each_genes_p_and_q_follow_from_the_pooled_null():
    data = planted(effect=1.0, n_features=25)
    genes = gpufs.find_signature(data, **QUICK | {"k": 6}).signature
    plan = plan_of(data)
    real, *null = (
        stats.kruskal(data.X[y == 0], data.X[y == 1]).statistic
        for y in (plan.outcome.codes[plan.permutations[permutation]] for permutation in range(40))
    )
    p = np.ones(25)
    for j in genes["index"]:
        p[j] = (1 + np.sum(np.array(null) >= real[j] - 1e-9)) / (1 + 39 * 25)
    assert_allclose(genes["p_value"], p[genes["index"]])
    assert_allclose(genes["q_value"], stats.false_discovery_control(p)[genes["index"]])
    cases, controls = data.X[20:, genes["index"]], data.X[:20, genes["index"]]
    d = stats.ttest_ind(cases, controls).statistic * (2 / 20) ** 0.5
    assert_allclose(genes["effect_size"], abs(d))
    assert list(genes["higher_in"]) == list(np.where(d > 0, "tumour", "normal"))


def test_a_permutation_is_scored_exactly_as_real_labels_are():
    data, keys = planted(effect=0), QUICK | {"permutations": 1}
    repeats = gpufs.find_signature(data, **keys).repeats
    plan = plan_of(data, folds=5, **keys)
    for permutation in (0, 1):
        folds = plan.folds(Piece(permutation, 0)).training
        y, right = folds.labels[0], np.empty(40)
        for train in folds.counts > 0:
            x = data.X[:, gpufs.Stable(1).fit(data.X[train], y[train]).get_support()][:, 0]
            means = [x[train & (y == c)].mean() for c in (0, 1)]
            right[~train] = abs(x[~train, None] - means).argmin(axis=1) == y[~train]
        own = repeats.query("permutation == @permutation and selector == 'stable' and k == 1")
        assert own["balanced_accuracy"].item() == pytest.approx(right.mean())


def test_held_out_samples_change_nothing_that_their_fold_chooses():
    data = planted(effect=1.0)
    before = gpufs.find_signature(data, **QUICK).predictions
    tested = np.flatnonzero(before["fold"] == 1)
    data.X[tested[1:]] = np.random.default_rng(5).normal(3, 9, (len(tested) - 1, 120))
    after = gpufs.find_signature(data, **QUICK).predictions
    assert_frame_equal(after.iloc[tested[:1]], before.iloc[tested[:1]])


def test_noise_gets_no_evidence_of_signal():
    summary = gpufs.find_signature(planted(effect=0), **QUICK).summary
    assert summary["p_value"] > 0.05
    assert summary["verdict"].startswith("No evidence of signal")


def test_a_small_class_is_not_outvoted():
    summary = gpufs.find_signature(planted(effect=1.5, sizes=(70, 10)), **QUICK).summary
    assert summary["confusion_matrix"][1][1] >= 7


def test_undeclared_replicates_are_found_kept_together_and_reported():
    base = planted(effect=0, sizes=(10, 10))
    X = base.X.repeat(3, axis=0) + np.random.default_rng(1).normal(0, 0.3, (60, 120))
    with pytest.warns(gpufs.GpufsWarning, match="20 sets of near-duplicate"):
        found = gpufs.find_signature(gpufs.Dataset(X, base.y.repeat(3)), **QUICK)
    assert found.summary["near_duplicates"][0] == ["sample_1", "sample_2", "sample_3"]
    declared = gpufs.Dataset(X, base.y.repeat(3), groups=np.arange(20).repeat(3))
    expected = gpufs.find_signature(declared, **QUICK)
    assert_frame_equal(found.predictions, expected.predictions)
    assert found.summary["interval"] == expected.summary["interval"]
    assert not expected.summary["near_duplicates"]


@pytest.mark.parametrize("effect", [0, 30])
def test_unrelated_samples_and_tight_classes_are_not_taken_for_copies(effect):
    data = planted(sizes=(5, 30))
    data.X[:5] += effect
    assert not gpufs.find_signature(data, **QUICK).summary["near_duplicates"]


def test_a_confounded_batch_gives_neither_accuracy_nor_signal():
    batch = np.repeat([0, 1, 0, 1], [17, 3, 3, 17])
    data = planted(effect=0, batch=batch)
    data.X[:, :30] += 2 * batch[:, None]
    summary = gpufs.find_signature(data, **QUICK).summary
    assert summary["balanced_accuracy"] < 0.6
    assert summary["baseline"] == pytest.approx(summary["balanced_accuracy"], abs=0.08)
    assert summary["verdict"].startswith("No evidence of signal beyond the batches")


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (planted(batch=np.repeat(["a", "b"], 20)), "can't be told from the batch"),
        (planted(sizes=(2, 3)), "too few independent samples"),
    ],
)
def test_too_few_labellings_give_no_p_or_q(data, reason, tmp_path):
    results = gpufs.find_signature(data, output=tmp_path, **QUICK)
    assert json.loads((tmp_path / "summary.json").read_bytes())["p_value"] is None
    assert results.signature["q_value"].isna().all()
    assert reason in results.summary["verdict"]


@pytest.mark.parametrize(
    "keys",
    [
        {"selectors": ["fcbf", "mrmr"], "bags": [0, 3], "classifiers": ["svm", "nb"]},
        {"selectors": "relieff", "k": "matched", "permutations": 0, "protocols": ["all", "part"]},
    ],
)
def test_any_candidates_on_any_kind_of_table(keys):
    results = gpufs.find_signature("dermatology", **QUICK | {"permutations": 3} | keys)
    assert results.summary["balanced_accuracy"] > 0.7
    assert results.summary["verdict"].startswith("No verdict")
    assert "heat_map" in figures(results.shown, results.record)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"data": ["colon", "srbct"]}, "of one set"),
        ({"data": planted(sizes=(1, 20))}, "'normal' has one sample"),
        ({"data": "colon", "protocols": "all"}, "part among the protocols"),
        ({"data": "colon", "validate": "absent.csv"}, "absent.csv"),
    ],
)
def test_what_cannot_give_a_signature_is_refused(keys, message):
    with pytest.raises(gpufs.InputError, match=message):
        gpufs.find_signature(**keys)


@pytest.mark.slow
def test_a_quick_simulation_meets_the_goals():
    benchmark = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/calibration.py"))
    rows = benchmark["simulate"](list(benchmark["CASES"]), 6, 6)
    pooled = rows.assign(case="all cases")  # six sets a case tell too little on their own
    assert not benchmark["misses"](pooled)
    assert rows.query("signal")["alarm"].mean() > 0.8


def test_names_stay_text_in_the_report_the_notebook_and_the_tables(tmp_path):
    names = ["<script>x</script>", "$x^2$", "=1+1"]
    base = planted(n_features=3, feature_names=names, sample_names=[f"@{n}" for n in range(40)])
    base.y = np.repeat(["<b>", "-b"], 20)
    results = gpufs.find_signature(
        base,
        validate=planted(1, n_features=3, feature_names=names),
        output=tmp_path,
        **QUICK | {"k": 3},
    )
    for page in ((tmp_path / "report.html").read_text("utf-8"), results._repr_html_()):
        assert "<script" not in page
        assert "&lt;script&gt;x" in page
    assert "$x^2$" in (tmp_path / "figures/heat_map.svg").read_text("utf-8")
    for path in tmp_path.glob("*.csv"):
        text = pd.read_csv(path).select_dtypes(exclude=["number", "bool"]).stack()
        assert not text.astype(str).str.match("[=@+-]").any(), path.name
    assert set(gpufs.load_results(tmp_path).signature["feature"]) == set(names)


@pytest.mark.parametrize(("n_patients", "jitter"), [(10, 0.1), (10, 1.0), (6, 0.1)])
def test_replicates_in_a_paired_design_are_shuffled_as_one(n_patients, jitter):
    y, called = np.tile([0, 0, 1, 1], n_patients), []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(2 * n_patients, 200)).repeat(2, axis=0)
        data = gpufs.Dataset(X + rng.normal(0, jitter, X.shape), y, groups=np.arange(len(y)) // 4)
        found = gpufs.find_signature(data, **QUICK)
        assert found.summary["n_labellings"] == 2 ** (n_patients - 1)
        called.append((found.signature["q_value"] < 0.1).any())
    assert sum(called) <= 2


def test_five_against_five_can_show_a_strong_signal():
    data = planted(effect=0, sizes=(5, 5), n_features=2000)
    data.X[5:, :100] += 8
    assert gpufs.find_signature(data, permutations=199, repeats=1).summary["p_value"] <= 0.05


@pytest.mark.parametrize("names", [["p1", "p2"], [1, 2]])
def test_a_column_named_batch_is_used_unless_dropped(names, tmp_path):
    data, path = planted(), tmp_path / "table.csv"
    frame_of(data).assign(**{"class": data.y, "Batch": np.repeat(names, 20)}).to_csv(path)
    found = gpufs.find_signature(path, **QUICK)
    assert "can't be told from the batch" in found.summary["verdict"]
    assert found.run["datasets"][0]["n_features"] == 120
    assert gpufs.find_signature(path, drop="batch", **QUICK).summary["p_value"] <= 0.05


def test_renamed_samples_are_other_data(tmp_path):
    gpufs.find_signature(planted(), output=tmp_path, **QUICK)
    with pytest.raises(gpufs.InputError, match="other data"):
        gpufs.find_signature(planted(sample_names=range(40)), output=tmp_path, **QUICK)


def test_the_real_score_is_a_mean_over_the_repeats():
    found = gpufs.find_signature(planted(effect=0.5), **QUICK | {"repeats": 3})
    best = found.repeats.groupby(["permutation", "repeat"])["balanced_accuracy"].max()
    assert best[0].nunique() > 1
    n_as_good = np.sum(best.drop(0) >= best[0].mean() - 1e-12)
    assert found.summary["p_value"] == (1 + n_as_good) / 40
