"""A signature's fit as tables: its features, its predictions and its figures of merit."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gpufs.metrics import criterion_of
from gpufs.metrics.classification import AUC, margins
from gpufs.metrics.effects import Effects
from gpufs.signature.fitting import Fit
from gpufs.study.material import Material
from gpufs.study.plan import Plan
from gpufs.study.presence import n_measured, stand_ins

MOST_LABELLINGS = 10**15  # as many as are worth counting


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
    gap_values = stand_ins(material, fit.choice.features)
    effects = Effects(material.measurements(fit.choice.features), material.outcome, gap_values)
    return pd.DataFrame(
        {
            "feature": material.features[fit.choice.features].to_numpy(),
            "rank": np.arange(1, len(fit.choice.features) + 1),
            "frequency": fit.halves.frequency,
            "higher_in": effects.higher_in,
            "lower_in": effects.lower_in,
            "difference": effects.difference,
            "effect_size": effects.size,
            "q_value": fit.tests.q_values,
            "p_value": fit.tests.p_values,
            "kruskal_wallis": fit.tests.statistic,
            "score": fit.choice.scores.astype(np.float32),
            "index": fit.choice.features,
            "n_measured": n_measured(material, fit.choice.features),
            "by_presence": ~np.isnan(gap_values),
        }
    )


def _answer(plan: Plan, fit: Fit) -> pd.DataFrame:
    assert plan.null_model is not None
    variant, criterion = plan.variants[fit.choice.cell.variant], criterion_of(plan.outcome)
    predictions = fit.nested.predictions(plan.outcome)
    score = criterion.score_of(predictions)
    low, high = criterion.interval_of(predictions, plan.units.of_sample)
    answer = {
        "dataset": plan.name,
        "selector": variant.selector,
        "bags": variant.bags,
        "k": len(fit.choice.features),
        criterion.name: score,
        "interval_low": low,
        "interval_high": high,
        "baseline": criterion.chance(plan.outcome),
        "auc": AUC().score_of(predictions) if plan.null_model.has_decision_values else np.nan,
        "stability": fit.halves.stability,
        "stability_null": fit.halves.stability_null,
        "n_labellings": min(plan.exchanges.n_distinct, MOST_LABELLINGS),
    }
    return pd.DataFrame([answer])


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
