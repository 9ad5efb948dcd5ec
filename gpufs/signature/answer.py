"""The answer that `summary.json` holds, once a signature's permutations are all there."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from gpufs.core.outcome import Classes
from gpufs.signature.listing import SignatureTables
from gpufs.signature.search.added_value import AddedValue
from gpufs.signature.search.feature_tests import FEWEST_LABELLINGS
from gpufs.signature.validation_summary import ValidationSummary
from gpufs.study.description import Description
from gpufs.study.detail import WITHIN_BLOCKS
from gpufs.study.summary import with_score

TIE = 1e-12
OPTIONAL_SCORES = ("balanced_accuracy", "r2", "rmse", "concordance", "uno_concordance")


@dataclass(frozen=True, kw_only=True)
class Summary:
    """`score` is the nested estimate of `metric`, which `interval` and `baseline` are of too."""

    dataset: str
    selector: str
    bags: int
    k: int
    metric: str
    score: float
    balanced_accuracy: float | None = None
    r2: float | None = None
    rmse: float | None = None
    concordance: float | None = None
    uno_concordance: float | None = None
    baseline: float
    auc: float | None = None
    added_value: AddedValue | None = None
    stability: float
    stability_null: float
    n_labellings: int
    p_value: float | None
    interval: list[float]
    features: list[str]
    k_by_fold: dict[str, int]
    classes: list[str] = field(default_factory=list)
    confusion_matrix: list[list[float]] = field(default_factory=list)
    near_duplicates: list[list[str]]
    validation: ValidationSummary | None
    verdict: str = ""
    methods: str = ""
    citations: tuple[str, ...] = ()

    @property
    def outcome_word(self) -> str:
        """What sentences call one sample's outcome."""
        return "label" if self.classes else "outcome"

    def as_json(self) -> dict[str, Any]:
        """Without the keys of other kinds of outcome."""
        content: dict[str, Any] = asdict(self) | {"citations": list(self.citations)}
        unused = [name for name in (*OPTIONAL_SCORES, "added_value") if content[name] is None]
        for name in unused if self.classes else [*unused, "auc", "classes", "confusion_matrix"]:
            del content[name]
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
    kind, predictions = data.outcome_kind, tables.predictions
    sizes = predictions.groupby(["repeat", "fold"])["k"].first().value_counts().sort_index()
    has_test = answer.n_labellings >= FEWEST_LABELLINGS
    summary = Summary(
        dataset=answer.dataset,
        selector=answer.selector,
        bags=answer.bags,
        k=answer.k,
        metric=kind.criterion,
        score=getattr(answer, kind.criterion),
        **{name: getattr(answer, name, None) for name in OPTIONAL_SCORES},  # type: ignore[arg-type]
        baseline=answer.baseline,
        added_value=AddedValue.read(tables.answer),
        stability=answer.stability,
        stability_null=answer.stability_null,
        n_labellings=answer.n_labellings,
        p_value=_p_value(repeats, data) if has_test else None,
        interval=[answer.interval_low, answer.interval_high],
        features=list(tables.signature["feature"]),
        k_by_fold={str(k): int(n) for k, n in sizes.items()},
        near_duplicates=data.near_duplicates,
        validation=None,
    )
    if kind is Classes:
        summary = _with_classes(summary, predictions, list(data.classes), answer.auc)
    if kind is Classes and data.held_fixed:
        summary = replace(summary, baseline=_baseline(repeats, summary.metric, summary.baseline))
    if validation is None:
        return summary
    validated = ValidationSummary.of(validation, summary.classes, ranks=summary.auc is not None)
    return replace(summary, validation=validated)


def _with_classes(
    summary: Summary, predictions: pd.DataFrame, classes: list[str], auc: float
) -> Summary:
    confusion = pd.crosstab(predictions["class"], predictions["predicted"])
    confusion = confusion.reindex(index=classes, columns=classes, fill_value=0)
    matrix = (confusion / predictions["repeat"].max()).to_numpy().tolist()
    known = None if np.isnan(auc) else auc
    return replace(summary, classes=classes, confusion_matrix=matrix, auc=known)


def completed(answer: pd.DataFrame, summary: Summary) -> pd.DataFrame:
    """The one-row table, with the figures that only the summary has."""
    validated = summary.validation.score if summary.validation else None
    answer = answer.assign(baseline=summary.baseline, p_value=np.array([summary.p_value], float))
    answer[f"validation_{summary.metric}"] = np.array([validated], float)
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
    statistics[np.isnan(statistics)] = -np.inf  # a concordance without a pair shows nothing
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
