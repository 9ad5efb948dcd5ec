"""Signatures of a numeric target and of a time to an event, and what features add to covariates."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from command import gpufs_command
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from signature_sets import frame_of
from sklearn.base import clone
from sklearn.metrics import r2_score
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import gpufs
from gpufs.core.outcome import Numbers, outcome_of
from gpufs.signature.answer import _p_value
from gpufs.signature.search.blend import Blend
from gpufs.signature.search.candidates import Candidates, Leaning

pytestmark = pytest.mark.filterwarnings("ignore::gpufs.GpufsWarning")
QUICK = {"selectors": ["score_test"], "k": [2, 5], "repeats": 1, "permutations": 39}
every_kind = pytest.mark.parametrize("kind", ["classes", "number", "survival"])
new_kinds = pytest.mark.parametrize("kind", ["number", "survival"])


def cohort(kind, effect=0.7, seed=0, n_samples=400, of_age=0.0):
    """The first five features raise the outcome, and the last twenty echo the age."""
    rng = np.random.default_rng(seed)
    X, age = rng.normal(size=(n_samples, 60)), rng.normal(size=n_samples)
    risk = effect * X[:, :5].sum(axis=1) + of_age * age
    X[:, -20:] += 2 * age[:, None]
    keys = {"covariates": pd.DataFrame({"age": 60 + 10 * age})} if of_age else {}
    keys["sample_names"] = [f"cohort{seed}-{row}" for row in range(n_samples)]
    if kind == "survival":
        time, end = rng.exponential(np.exp(-risk)), rng.exponential(3, n_samples)
        return gpufs.Dataset(X, time=np.minimum(time, end), event=time <= end, **keys)
    values = 10 + risk + rng.normal(size=n_samples)
    if kind == "number":
        return gpufs.Dataset(X, target=values, **keys)
    return gpufs.Dataset(X, values > 10, **keys)


@cache
def signature(kind, effect=0.7, of_age=0.0, n_samples=400):
    other = cohort(kind, effect, seed=1, n_samples=1000, of_age=of_age)
    data = cohort(kind, effect, n_samples=n_samples, of_age=of_age)
    return gpufs.find_signature(data, validate=other, **QUICK)


def concordance(table):
    """Within each fold, pair by pair."""
    right = total = 0
    for _, fold in table.groupby("fold"):
        for first in fold[fold["event"] == 1].itertuples():
            later = fold["predicted"][fold["time"] > first.time]
            right += (later < first.predicted).sum() + (later == first.predicted).sum() / 2
            total += len(later)
    return right / total


def score(table):
    return (
        r2_score(table["target"], table["predicted"]) if "target" in table else concordance(table)
    )


@new_kinds
def test_planted_features_are_found_and_scored_as_on_new_samples(kind):
    found = signature(kind)
    summary, genes = found.summary, found.signature
    assert sorted(genes["index"]) == [0, 1, 2, 3, 4]
    assert set(genes["higher_in"]) == {"high target" if kind == "number" else "high risk"}
    assert genes["q_value"].max() < 0.1
    assert summary["p_value"] == 1 / 40
    assert summary["metric"] == ("r2" if kind == "number" else "concordance")
    assert summary["baseline"] == (0 if kind == "number" else 0.5)
    assert summary["score"] == pytest.approx(score(found.predictions))
    assert summary["validation"]["score"] == pytest.approx(score(found.validation.assign(fold=1)))
    assert summary["interval"][0] < summary["validation"]["score"] < summary["interval"][1]
    assert not {"balanced_accuracy", "auc", "classes", "added_value"} & set(summary)


@new_kinds
def test_noise_gives_no_evidence_and_a_score_near_chance(kind):
    summary = signature(kind, effect=0.0).summary
    assert summary["verdict"].startswith("No evidence")
    assert abs(summary["score"] - summary["baseline"]) < 0.1


@every_kind
def test_features_that_echo_a_covariate_predict_but_add_nothing(kind):
    summary = signature(kind, effect=0.0, of_age=1.5, n_samples=200).summary
    added = summary["added_value"]
    assert summary["verdict"].startswith("No evidence of signal beyond age")
    assert min(added["covariates"], added["features"]) > (0.5 if kind == "number" else 0.7)
    assert added["gain"] == pytest.approx(added["both"] - added["covariates"])
    assert added["interval"][0] <= 0
    assert added["gain"] < 0.03


@every_kind
def test_features_that_add_to_a_covariate_gain(kind):
    found = signature(kind, of_age=1.5)
    summary, added = found.summary, found.summary["added_value"]
    assert summary["p_value"] == 1 / 40
    assert added["interval"][0] < added["gain"] < added["interval"][1]
    assert added["gain"] > 0.04
    assert "Added value" in str(found)
    if kind != "classes":
        assert (summary["score"], summary["baseline"]) == (added["both"], added["covariates"])
        assert summary["interval"][0] < summary["validation"]["score"] < summary["interval"][1]


def test_the_permutation_test_omits_a_slow_selector_unless_it_is_alone():
    data, keys = cohort("number", effect=0.1, n_samples=60), QUICK | {"permutations": 19}
    quick, both, slow = (
        gpufs.find_signature(data, **keys | {"selectors": selectors})
        for selectors in (["score_test"], ["elastic_net", "score_test"], ["elastic_net"])
    )
    tested = both.repeats.dropna(subset="r2")
    assert set(tested["selector"]) == {"score_test"}
    assert_allclose(tested["r2"], quick.repeats["r2"])
    assert both.summary["p_value"] == quick.summary["p_value"]
    assert set(both.accuracy["selector"]) == {"elastic_net", "score_test"}
    assert "Elastic net took no part" in both.summary["methods"]
    assert slow.repeats["r2"].notna().all()
    assert "took no part" not in slow.summary["methods"]


@new_kinds
def test_a_held_out_samples_outcome_changes_none_of_its_predictions(kind):
    data = cohort(kind, of_age=1.0)
    before = gpufs.find_signature(data, **QUICK | {"permutations": 0}).predictions
    values = data.target if kind == "number" else data.time
    row = np.argmax(values)  # it stays in its stratum, so the folds are the same
    values[row] *= 3
    after = gpufs.find_signature(data, **QUICK | {"permutations": 0}).predictions
    alongside = before["fold"] == before["fold"][row]
    assert_frame_equal(
        after[alongside][["fold", "predicted"]], before[alongside][["fold", "predicted"]]
    )


@new_kinds
@pytest.mark.parametrize("of_age", [0.0, 1.5])
def test_results_and_model_are_saved_whole(kind, of_age, tmp_path):
    found, new = signature(kind, of_age=of_age), cohort(kind, seed=1, n_samples=1000, of_age=of_age)
    opened = gpufs.load_results(found.save(tmp_path))
    assert opened.summary == found.summary == json.loads((tmp_path / "summary.json").read_text())
    calls = gpufs.load_model(tmp_path).predict(new)
    assert list(calls) == ["sample", "predicted"]
    assert_allclose(calls["predicted"], found.validation["predicted"])
    one = frame_of(new).iloc[[7], ::-1]
    assert np.isfinite(opened.model.predict(one)["predicted"][0])
    if of_age:
        one = one.assign(age=new.covariates["age"][7])
    assert opened.model.predict(one)["predicted"][0] == pytest.approx(calls["predicted"][7])
    names = set(found.figures())
    assert ("added_value" in names) == bool(of_age)
    figure = "predictions" if kind == "number" else "survival"
    assert len([name for name in names if name.startswith(figure)]) == 2


def test_risk_groups_split_each_fold_and_order_the_events():
    found = signature("survival")
    for cohort_name, n_samples in (("out of fold", 400), ("validation", 1000)):
        groups = found.risk_groups.query("cohort == @cohort_name")
        curves = found.survival_curves.query("cohort == @cohort_name").groupby("group", sort=False)
        assert groups["n_samples"].sum() == n_samples
        assert list(curves["at_risk"].first()) == list(groups["n_samples"])
        assert list(curves["n_events"].sum()) == list(groups["n_events"])
        assert groups["hazard_ratio"].is_monotonic_increasing
        assert groups["interval_low"].iloc[-1] > 2
        assert groups["log_rank_p"].isna().all() == (cohort_name == "out of fold")


def test_a_blend_undoes_overconfidence_and_ignores_values_that_point_the_wrong_way():
    rng = np.random.default_rng(0)
    signal, none = rng.normal(size=(500, 1)), np.empty((500, 0))
    outcome = Numbers.of(signal[:, 0] + rng.normal(size=500))
    predicted = Blend.fit(outcome, none, 4 * signal).decision(none, 4 * signal)
    assert np.polyfit(predicted, outcome.target, 1)[0] == pytest.approx(1, abs=0.02)
    assert_allclose(
        Blend.fit(outcome, none, -signal).decision(none, -signal), outcome.target.mean()
    )


@pytest.mark.parametrize(
    ("scores", "size"),
    [([0.62, 0.61, 0.6, 0.61], 20), ([0.7, 0.61, 0.6, 0.61], 5), ([0.5, 0.55, 0.6, 0.63], 40)],
)
def test_a_size_leaves_the_usual_one_only_for_a_clear_gain(scores, size):
    sizes = np.array([5, 10, 20, 40])
    candidates = Candidates(np.array(scores), np.full(4, 0.05), sizes, np.ones(4))
    assert sizes[candidates.choose_near(Leaning(20, 0.5, 0.25))] == size


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"selectors": "fisher"}, "fisher takes classes, not a time"),
        ({"k": "matched"}, "k=matched takes classes"),
        ({"paper": "bagging"}, "experiments take classes"),
    ],
)
def test_what_needs_classes_is_refused(keys, message):
    with pytest.raises(gpufs.InputError, match=message):
        gpufs.find_signature(cohort("survival"), **keys)


@new_kinds
def test_an_outcome_whose_highest_values_all_tie_gets_a_signature(kind):
    data = cohort("number", n_samples=80)
    is_high = data.target > np.quantile(data.target, 0.3)
    if kind == "number":
        tied = gpufs.Dataset(data.X, target=np.minimum(data.target, data.target[is_high].min()))
    else:
        tied = gpufs.Dataset(data.X, time=np.where(is_high, 1, 5), event=is_high)
    found = gpufs.find_signature(tied, **QUICK)
    assert found.summary["score"] > found.summary["baseline"]
    assert "heat_map" in found.figures()


def test_too_few_samples_or_events_are_refused():
    X = np.random.default_rng(0).normal(size=(30, 5))
    with pytest.raises(gpufs.InputError, match=r"has 7 samples.*needs 8"):
        gpufs.find_signature(gpufs.Dataset(X[:7], target=np.arange(7.0)))
    with pytest.raises(gpufs.InputError, match="the event in 3 samples"):
        gpufs.find_signature(gpufs.Dataset(X, time=np.arange(30), event=np.arange(30) < 3))
    with pytest.raises(gpufs.InputError, match="no fold has a pair"):
        gpufs.find_signature(
            gpufs.Dataset(X, time=np.arange(30).clip(0, 24), event=np.arange(30) > 23)
        )


def test_an_undefined_concordance_is_no_evidence():
    found = signature("survival")
    repeats, data = found.repeats, found.record.datasets[0]
    undefined = repeats["concordance"].where(repeats["permutation"] > 0)
    assert _p_value(repeats.assign(concordance=undefined), data) == 1


@new_kinds
def test_the_estimator_is_the_signatures_model(kind):
    data, new = cohort(kind), cohort(kind, seed=1, n_samples=1000)
    make = gpufs.SignatureRegressor if kind == "number" else gpufs.SignatureSurvival
    estimator, y = make([2, 5], selectors="score_test", repeats=1), outcome_of(data).values
    fitted = clone(estimator).fit(frame_of(data), y)
    assert sorted(fitted.get_feature_names_out()) == sorted(signature(kind).summary["features"])
    assert_allclose(fitted.predict(frame_of(new)), signature(kind).validation["predicted"])
    assert cross_val_score(estimator, data.X, y, cv=2).min() > (0.3 if kind == "number" else 0.7)


@parametrize_with_checks([gpufs.SignatureRegressor([1, 2], selectors="score_test", repeats=1)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@new_kinds
def test_a_comparison_has_a_report_in_its_own_metric(kind, tmp_path):
    keys = {"selectors": ["score_test", "variance"], "k": [2, 5], "bags": [0, 2], "folds": 3}
    results = gpufs.run_study(cohort(kind), protocols=["part", "all"], repeats=1, **keys)
    page = (results.save(tmp_path) / "report.html").read_text()
    assert ("Held-out R²" if kind == "number" else "Held-out concordance") in page
    assert "largest class" not in page


@pytest.mark.slow
def test_the_command_finds_a_signature_in_shards_and_applies_it(tmp_path):
    data = cohort("survival")
    frame_of(data).assign(months=data.time, died=data.event).to_csv(tmp_path / "table.csv")
    keys = [f"{key}={value}".replace(" ", "") for key, value in QUICK.items()]
    keys += ["data=table.csv", "time=months", "event=died", "shards=2", "output=out"]
    assert gpufs_command(*keys, cwd=tmp_path).returncode == 0
    summary, expected = gpufs.load_results(tmp_path / "out").summary, signature("survival").summary
    assert (summary["score"], summary["p_value"]) == (expected["score"], expected["p_value"])
    gpufs_command("model=out/model.json", "data=table.csv", "output=calls", cwd=tmp_path)
    calls = pd.read_csv(tmp_path / "calls" / "predictions.csv")
    assert_allclose(
        calls["predicted"], signature("survival").model.predict(data)["predicted"], atol=1e-5
    )
