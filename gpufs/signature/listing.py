"""A signature's fit as tables: its features, its predictions and its figures of merit."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gpufs.core.outcome import Classes, Numbers, Outcome
from gpufs.core.rows import Rows
from gpufs.metrics import criterion_of, metrics_of
from gpufs.metrics.classification import AUC, margins
from gpufs.metrics.effects import Effects, Trends
from gpufs.metrics.metric import Predictions
from gpufs.models import Cox
from gpufs.signature.search.fitting import Fit
from gpufs.study.material import Material
from gpufs.study.plan import Plan
from gpufs.study.presence import n_measured, stand_ins

MOST_LABELLINGS = 10**15  # as many as are worth counting
SLIGHT_PENALTY = 0.01  # keeps a hazard ratio finite where a feature orders the events perfectly


@dataclass(frozen=True)
class SignatureTables:
    signature: pd.DataFrame
    answer: pd.DataFrame
    predictions: pd.DataFrame
    expression: pd.DataFrame

    @classmethod
    def of(cls, plan: Plan, material: Material, fit: Fit) -> "SignatureTables":
        return cls(
            _features(material, fit),
            _answer(plan, fit),
            _predictions(plan, material, fit),
            _expression(material, fit.choice.features),
        )


def _features(material: Material, fit: Fit) -> pd.DataFrame:
    features, outcome = fit.choice.features, material.outcome
    gap_values, X = stand_ins(material, features), material.measurements(features)
    if isinstance(outcome, Classes):
        effects, statistic = _class_effects(Effects(X, outcome, gap_values)), "kruskal_wallis"
    else:
        effects, statistic = _trends(X, outcome), "score_test"
    return pd.DataFrame(
        {
            "feature": material.features[features].to_numpy(),
            "rank": np.arange(1, len(features) + 1),
            "frequency": fit.halves.frequency,
            **effects,
            "q_value": fit.tests.q_values,
            "p_value": fit.tests.p_values,
            statistic: fit.tests.statistic,
            "score": fit.choice.scores.astype(np.float32),
            "index": features,
            "n_measured": n_measured(material, features),
            "by_presence": ~np.isnan(gap_values),
        }
    )


def _class_effects(effects: Effects) -> dict[str, np.ndarray]:
    sides = {"higher_in": effects.higher_in, "lower_in": effects.lower_in}
    return sides | {"difference": effects.difference, "effect_size": effects.size}


def _trends(X: np.ndarray, outcome: Outcome) -> dict[str, np.ndarray]:
    trends = Trends(X, outcome)
    sides = {"higher_in": trends.higher_in, "lower_in": trends.lower_in}
    if isinstance(outcome, Numbers):
        return sides | {"correlation": trends.correlation, "effect_size": abs(trends.correlation)}
    logs = np.array([_log_hazard_ratio(values, outcome) for values in X.T])
    return sides | {"hazard_ratio": np.exp(logs), "effect_size": abs(logs)}


def _log_hazard_ratio(values: np.ndarray, outcome: Outcome) -> float:
    """For one standard deviation of this feature alone, in the samples that have a value."""
    rows = np.flatnonzero(~np.isnan(values))
    if len(np.unique(values[rows])) < 2:
        return np.nan
    model = Cox(penalty=SLIGHT_PENALTY)
    state = model.fit(Rows(values[rows, None], outcome.take(rows), np.zeros(1, int)))
    return float(state["weights"][0])


def _answer(plan: Plan, fit: Fit) -> pd.DataFrame:
    variant, criterion = plan.variants[fit.choice.cell.variant], criterion_of(plan.outcome)
    predictions, added = fit.nested.predictions(plan.outcome), fit.nested.added_value
    low, high = criterion.interval_of(predictions, plan.units.of_sample)
    baseline = (
        added.covariates if added and not plan.has_classes else criterion.chance(plan.outcome)
    )
    answer = {
        "dataset": plan.name,
        "selector": variant.selector,
        "bags": variant.bags,
        "k": len(fit.choice.features),
        criterion.name: criterion.score_of(predictions),
        "interval_low": low,
        "interval_high": high,
        "baseline": baseline,
        **_second_score(plan, predictions),
        "stability": fit.halves.stability,
        "stability_null": fit.halves.stability_null,
        "n_labellings": min(plan.exchanges.n_distinct, MOST_LABELLINGS),
        **(added.columns() if added else {}),
    }
    return pd.DataFrame([answer])


def _second_score(plan: Plan, predictions: Predictions) -> dict[str, float]:
    assert plan.null_model is not None
    if plan.has_classes:
        return {
            "auc": AUC().score_of(predictions) if plan.null_model.has_decision_values else np.nan
        }
    others = [
        metric for metric in metrics_of(plan.outcome) if metric.name != plan.outcome.criterion
    ]
    return {metric.name: metric.score_of(predictions) for metric in others}


def _predictions(plan: Plan, material: Material, fit: Fit) -> pd.DataFrame:
    """Every sample's out-of-fold prediction in each repeat, with what that fold chose."""
    nested, outcome = fit.nested, material.outcome
    rows, fold = nested.rows[nested.real], np.nonzero(nested.real)[0]
    variants = [plan.variants[cell.variant] for cell in nested.cells]
    columns = {
        "sample": material.data.sample_names[rows],
        **outcome.take(rows).columns(),
        "predicted": outcome.shown(nested.values[:, 0][nested.real]),
        "repeat": fold // plan.n_folds + 1,
        "fold": fold % plan.n_folds + 1,
        "selector": np.array([variant.selector for variant in variants], object)[fold],
        "bags": np.array([variant.bags for variant in variants])[fold],
        "k": nested.sizes[fold],
    }
    if nested.decisions is not None:
        scores = margins(nested.decisions[:, 0][nested.real])
        for place, name in enumerate(outcome.stratum_names):
            columns[f"margin for {name}"] = scores[:, place]
    order = np.lexsort((rows, fold // plan.n_folds))
    return pd.DataFrame(columns).take(order).reset_index(drop=True)


def _expression(material: Material, features: np.ndarray) -> pd.DataFrame:
    """The listed features' values, for the heat map."""
    values = material.X[:, material.columns_of(features)]
    sample, feature = np.indices(values.shape).reshape(2, -1)
    return pd.DataFrame(
        {
            "feature": material.features[features].to_numpy()[feature],
            "sample": material.data.sample_names[sample],
            **material.outcome.take(sample).columns(),
            "value": values.ravel(),
        }
    )
