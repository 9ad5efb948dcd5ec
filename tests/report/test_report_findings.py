"""The sentences and the table of findings follow the results."""

import re

import numpy as np
import pytest
from report_pages import planted, study

from gpufs.report import findings_table
from gpufs.report.study.findings import findings
from gpufs.report.study.outline import Outline


def said(results):
    return {found.topic: found.text for found in findings(Outline(results.shown, results.record))}


@pytest.fixture(scope="module")
def noise():
    return study(
        planted("noise", 2000, shift=0), selectors=["fisher", "relieff"], k=[5, 40, 90],
        protocols=["part", "all"], repeats=3, permutations=5,
    )  # fmt: skip


def test_the_headline_is_the_mean_at_a_size_fixed_in_advance(noise):
    honest = noise.accuracy.query("protocol == 'part'")
    mean = honest.query("k == 40")["accuracy"].mean()

    text = said(noise)["Accuracy"]

    assert f"{mean:.0%} on noise (guessing: 60%)" in text
    assert "k = 40" in text
    assert honest["accuracy"].max() > mean + 0.02
    assert f"{honest['accuracy'].max():.0%} on noise" not in text


def test_noise_is_called_noise(noise):
    assert "not clearly better than guessing" in said(noise)["Accuracy"]
    assert "hardly more than noise" in said(noise)["Stability"]
    assert "may be chance alone" in said(noise)["Features"]


def test_signal_is_not_called_noise_and_its_features_are_named():
    found = said(study(planted(n_features=500), k=3, permutations=3))

    assert "not clearly better" not in found["Accuracy"]
    assert "hardly more" not in found["Stability"]
    assert set(re.findall(r"g\d+", found["Features"])) == {"g497", "g498", "g499"}


def test_the_gap_is_all_minus_part(noise):
    means = noise.accuracy.query("k == 40").groupby("protocol")["accuracy"].mean()
    gap = 100 * (means["all"] - means["part"])

    assert gap > 20
    assert f"{gap:+.1f} points on noise" in said(noise)["Selection bias"]


def test_stability_stands_beside_its_shuffled_level(noise):
    means = noise.stability.query("k == 40")[["jaccard", "jaccard_null"]].mean()

    assert "{:.2f} on noise (shuffled labels: {:.2f})".format(*means) in said(noise)["Stability"]


def test_without_shuffles_stability_is_not_quoted():
    text = said(study(permutations=0))["Stability"]

    assert "permutations=1" in text
    assert not re.search(r"\d\.\d", text)


def test_all_alone_is_never_called_held_out():
    results = study(protocols=["all"])

    assert "Held-out" not in said(results)["Accuracy"]
    assert "ALL (optimistic)" in said(results)["Accuracy"]
    assert "(optimistic)" in findings_table(results.shown, results.record)


def test_zero_scores_are_reported_for_the_selector_that_has_them():
    results = study(selectors=["fisher", "info_gain"], k=20)
    share = results.stability.set_index("selector")["zero_scored"]["info_gain"] / 20

    text = said(results)["Zero scores"]

    assert f"Information gain (up to {share:.0%}" in text
    assert "Fisher" not in text
    assert "Zero scores" not in said(study(k=20))


def test_bagging_is_set_against_both_baselines():
    results = study(planted(n_features=300), bags=[10, 0, 1], k=10)
    jaccard = results.stability.set_index("bags")["jaccard"]

    text = said(results)["Bagging"]

    for bags, name in [(10, "10 bags"), (0, "no bagging"), (1, "one bag")]:
        assert f"{jaccard[bags]:.2f} with {name}" in text
    assert jaccard[10] > jaccard[1] + 0.02
    assert "than with one bag in 1 of 1 case" in text


def test_the_terminal_table_holds_each_selectors_own_values(noise):
    lines = findings_table(noise.shown, noise.record).splitlines()

    for selector, title in [("fisher", "Fisher"), ("relieff", "ReliefF")]:
        own = f"selector == '{selector}' and k == 40"
        accuracy = 100 * noise.accuracy.query(own).groupby("protocol")["accuracy"].mean()
        stability = noise.stability.query(own).iloc[0]
        (line,) = (line for line in lines if title in line)
        shown = [float(number) for number in re.findall(r"[\d.]+", line)]
        np.testing.assert_allclose(
            shown[:4], [40, accuracy["part"], 60, accuracy["all"]], atol=0.051
        )
        np.testing.assert_allclose(
            shown[4:], [stability["jaccard"], stability["jaccard_null"]], atol=0.0051
        )


def test_many_sets_get_one_row_each_and_only_the_extremes_are_named():
    sets = [planted(f"set{i:02}", shift=i / 4, seed=i) for i in range(14)]
    results = study(sets, selectors=["fisher", "relieff"], k=3, classifiers=["nb"])
    means = results.accuracy.groupby("dataset")["accuracy"].mean()

    table = findings_table(results.shown, results.record)

    assert re.findall(r"^set\d+", table, re.MULTILINE) == list(means.index)
    assert "Fisher" not in table
    first_sentence = said(results)["Accuracy"].split(". ")[0]
    assert re.findall(r"set\d+", first_sentence) == [means.idxmin(), means.idxmax()]
