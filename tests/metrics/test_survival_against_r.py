"""The answers of R's survival package, recorded by `scripts/concordance_reference.R`."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import in_test_folds
from scipy import stats

from gpufs.core.outcome import Survival
from gpufs.core.rows import Rows
from gpufs.metrics import METRICS
from gpufs.metrics.metric import Predictions
from gpufs.metrics.survival_curves import hazard_ratios, kaplan_meier, log_rank
from gpufs.models import Cox

RECORDED = json.loads((Path(__file__).parents[1] / "reference/concordance.json").read_bytes())


@pytest.fixture(params=RECORDED["cases"], ids=["tied", "mostly tied", "untied"])
def case(request):
    arrays = {key: np.array(value) for key, value in request.param.items() if key != "curve"}
    outcome = Survival.of(arrays["time"], arrays["event"])
    curve = {key: np.array(value, float) for key, value in request.param["curve"].items()}
    return SimpleNamespace(**arrays, outcome=outcome, curve=SimpleNamespace(**curve))


def assert_near(ours, theirs):
    assert_allclose(ours, theirs, rtol=0, atol=1e-8)


@pytest.mark.parametrize("name", ["concordance", "uno_concordance"])
def test_concordance(case, name):
    predictions = Predictions.of_one_model(case.outcome, case.risk)
    assert_near(METRICS[name].score_of(predictions), getattr(case, name))


def test_folds_are_strata(case):
    predictions = in_test_folds(case.outcome, case.risk, case.fold)
    assert_near(METRICS["concordance"].score_of(predictions), case.within_folds)


def test_the_variance_of_a_concordance_and_of_a_gain(case):
    metric, n = METRICS["concordance"], len(case.time)
    ours, other = (Predictions.of_one_model(case.outcome, v) for v in (case.risk, case.X[:, 0]))
    assert_near(np.sum(metric.influence(ours) ** 2), case.concordance_variance)
    margin = stats.t.ppf(0.975, n - 1) * np.sqrt(case.gain_variance * n / (n - 1))
    assert_near(metric.gain(ours, other), case.gain + np.array([0, -margin, margin]))


def test_kaplan_meier(case):
    curve = kaplan_meier(case.time, case.event)
    assert_array_equal(curve.sets.times, case.curve.times)
    assert_array_equal(curve.sets.at_risk, case.curve.at_risk)
    assert_array_equal(curve.at_risk(np.array([0, 0.25, 1, 99])), case.curve.at_risk_at)
    for name in ("survival", "low", "high", "median"):
        assert_near(getattr(curve, name), getattr(case.curve, name))


def test_log_rank_and_hazard_ratios(case):
    expected = (case.log_rank, 2, stats.chi2.sf(case.log_rank, 2))
    assert_near(log_rank(case.time, case.event, case.group), expected)
    ratios = np.transpose(hazard_ratios(case.time, case.event, case.group))
    assert_allclose(ratios, [[1, 1, 1], *case.hazard_ratios], rtol=1e-8)


def test_the_ridge_cox_model(case):
    state = Cox(penalty=5).fit(Rows(case.X, case.outcome, np.zeros(4, int)))
    assert_allclose(state["weights"], case.ridge_weights, atol=1e-7)
