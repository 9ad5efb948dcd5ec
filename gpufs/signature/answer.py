"""The answer that `summary.json` holds, once a signature's permutations are all there."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from gpufs.signature.feature_tests import FEWEST_LABELLINGS
from gpufs.signature.listing import SignatureTables
from gpufs.signature.validation import ValidationSummary
from gpufs.study.description import Description
from gpufs.study.detail import WITHIN_BLOCKS
from gpufs.study.summary import with_score

TIE = 1e-12


@dataclass(frozen=True, kw_only=True)
class Summary:
    """`score` is the nested estimate of `metric`, which `interval` and `baseline` are of too."""

    dataset: str
    selector: str
    bags: int
    k: int
    metric: str
    score: float
    balanced_accuracy: float
    baseline: float
    auc: float | None
    stability: float
    stability_null: float
    n_labellings: int
    p_value: float | None
    interval: list[float]
    features: list[str]
    k_by_fold: dict[str, int]
    classes: list[str]
    confusion_matrix: list[list[float]]
    near_duplicates: list[list[str]]
    validation: ValidationSummary | None
    verdict: str = ""
    methods: str = ""
    citations: tuple[str, ...] = ()

    def as_json(self) -> dict[str, Any]:
        content: dict[str, Any] = asdict(self) | {"citations": list(self.citations)}
        if self.validation:
            content["validation"] = self.validation.as_json()
        if self.validation and self.validation.caution:
            return {"caution": self.validation.caution} | content
        return content


def summarise(
    tables: SignatureTables, repeats: pd.DataFrame, validation: pd.DataFrame, data: Description
) -> Summary:
    """All but its words. `validation` is None if no cohort was classified."""
    [answer] = tables.answer.itertuples()
    metric, classes = data.outcome_kind.criterion, list(data.classes)
    auc = None if np.isnan(answer.auc) else answer.auc
    predictions = tables.predictions
    sizes = predictions.groupby(["repeat", "fold"])["k"].first().value_counts().sort_index()
    confusion = pd.crosstab(predictions["class"], predictions["predicted"])
    confusion = confusion.reindex(index=classes, columns=classes, fill_value=0)
    validated = None
    if validation is not None:
        validated = ValidationSummary.of(validation, classes, ranks=auc is not None)
    return Summary(
        dataset=answer.dataset,
        selector=answer.selector,
        bags=answer.bags,
        k=answer.k,
        metric=metric,
        score=getattr(answer, metric),
        balanced_accuracy=answer.balanced_accuracy,
        baseline=_baseline(repeats, metric, answer.baseline)
        if data.held_fixed
        else answer.baseline,
        auc=auc,
        stability=answer.stability,
        stability_null=answer.stability_null,
        n_labellings=answer.n_labellings,
        p_value=_p_value(repeats, data) if answer.n_labellings >= FEWEST_LABELLINGS else None,
        interval=[answer.interval_low, answer.interval_high],
        features=list(tables.signature["feature"]),
        k_by_fold={str(k): int(n) for k, n in sizes.items()},
        classes=classes,
        confusion_matrix=(confusion / predictions["repeat"].max()).to_numpy().tolist(),
        near_duplicates=data.near_duplicates,
        validation=validated,
    )


def completed(answer: pd.DataFrame, summary: Summary) -> pd.DataFrame:
    """The one-row table, with the figures that only the summary has."""
    validated = summary.validation.balanced_accuracy if summary.validation else None
    answer = answer.assign(
        baseline=summary.baseline,
        p_value=np.array([summary.p_value], float),
        validation_balanced_accuracy=np.array([validated], float),
    )
    return with_score(answer, summary.metric)


def best_scores(repeats: pd.DataFrame, data: Description) -> np.ndarray:
    """The best candidate's score in a cross-validation: on the real labels, then each shuffle."""
    return _by_permutation(_statistics(repeats, data).max())


def _baseline(repeats: pd.DataFrame, metric: str, chance: float) -> float:
    """The candidates' mean on the shuffles. What adjusting leaves of a confounder lifts it."""
    shuffled = repeats[(repeats["permutation"] > 0) & (repeats["bag"] == 0)]
    return float(shuffled[metric].mean()) if len(shuffled) else chance


def _p_value(repeats: pd.DataFrame, data: Description) -> float | None:
    """With few samples, shuffles too reach a perfect score. The candidates' mean parts those."""
    best = best_scores(repeats, data)
    if len(best) == 1:
        return None
    means = _by_permutation(_statistics(repeats, data).mean())
    statistics = np.where(best >= 1 - TIE, 1 + means, best)
    return float(np.mean(statistics >= statistics[0] - TIE))


def _statistics(repeats: pd.DataFrame, data: Description) -> Any:
    """The candidates' scores, grouped by cross-validation."""
    is_weighted = WITHIN_BLOCKS in repeats and repeats[WITHIN_BLOCKS].notna().any()
    rows = repeats[(repeats["bag"] == 0) & ((repeats["repeat"] == 1) | data.tests_every_repeat)]
    column = WITHIN_BLOCKS if is_weighted else data.outcome_kind.criterion
    return rows.groupby(["permutation", "repeat"])[column]


def _by_permutation(values: pd.Series) -> np.ndarray:
    """The real outcome has the mean of its repeats, so that no lucky split makes the verdict."""
    return values.groupby("permutation").mean().to_numpy()
