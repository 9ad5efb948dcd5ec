"""Kaplan-Meier curves and hazard ratios of the samples, grouped by their predicted risk."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gpufs.metrics.survival_curves import hazard_ratios, kaplan_meier, log_rank
from gpufs.signature.validation_summary import scored_rows

HALVES = ("low risk", "high risk")
THIRDS = ("low risk", "medium risk", "high risk")
EVENTS_FOR_THIRDS = 60
OUT_OF_FOLD, VALIDATION = "out of fold", "validation"


@dataclass(frozen=True)
class RiskTables:
    risk_groups: pd.DataFrame
    survival_curves: pd.DataFrame

    @classmethod
    def of(cls, predictions: pd.DataFrame, validation: pd.DataFrame | None) -> "RiskTables":
        """Of the first repeat, and of any validation cohort that has events.

        Each fold's model has a scale of its own, so its samples are ranked among themselves.
        """
        parts = [_of_cohort(OUT_OF_FOLD, predictions[predictions["repeat"] == 1])]
        if validation is not None and (known := scored_rows(validation, []))["event"].any():
            parts.append(_of_cohort(VALIDATION, known.assign(fold=1)))
        groups, curves = zip(*parts, strict=True)
        return cls(pd.concat(groups, ignore_index=True), pd.concat(curves, ignore_index=True))


def _of_cohort(cohort: str, samples: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    time, event = samples["time"].to_numpy(float), samples["event"].to_numpy(bool)
    names = np.array(THIRDS if event.sum() >= EVENTS_FOR_THIRDS else HALVES, object)
    risks = samples.groupby("fold")["predicted"]
    shares = (risks.rank() - 0.5) / risks.transform("size")
    used, group = np.unique((shares * len(names)).astype(int), return_inverse=True)
    curves = [kaplan_meier(time[group == own], event[group == own]) for own in range(len(used))]
    ratios = hazard_ratios(time, event, group)
    groups = {
        "cohort": cohort,
        "group": names[used],
        "n_samples": np.bincount(group),
        "n_events": np.bincount(group[event], minlength=len(used)),
        "median_time": [curve.median for curve in curves],
        "hazard_ratio": ratios.ratio,
        "interval_low": ratios.low,
        "interval_high": ratios.high,
        # Out of fold, each sample's group depends on the other samples' outcomes.
        "log_rank_p": log_rank(time, event, group).p_value if cohort == VALIDATION else np.nan,
    }
    steps = [
        pd.DataFrame(
            {
                "cohort": cohort,
                "group": name,
                "time": curve.sets.times,
                "at_risk": curve.sets.at_risk,
                "n_events": curve.sets.events,
                "survival": curve.survival,
                "interval_low": curve.low,
                "interval_high": curve.high,
            }
        )
        for name, curve in zip(names[used], curves, strict=True)
    ]
    return pd.DataFrame(groups), pd.concat(steps)
