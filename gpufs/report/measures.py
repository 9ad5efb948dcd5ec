"""How reports word and draw the scores of each kind of outcome."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gpufs.core.outcome import OUTCOMES, Classes, Outcome
from gpufs.metrics import METRICS
from gpufs.metrics.effects import RISK_SIDES, TARGET_SIDES
from gpufs.report import formatting
from gpufs.study.description import Description

MEANINGS = {
    "r2": "R² is the share of the target's variance that the predictions explain. Always "
    "predicting the mean gets 0, and worse predictions get less.",
    "concordance": "Concordance is the share of comparable pairs in which the sample with the "
    "earlier event has the higher risk. Chance gets 0.5.",
}


@dataclass(frozen=True)
class Measure:
    """A metric as it is shown: shares of samples in percent, and others as they are."""

    name: str

    @classmethod
    def of_study(cls, kind: type[Outcome]) -> "Measure":
        return cls(kind.metrics[0])

    @property
    def kind(self) -> type[Outcome]:
        return next(kind for kind in OUTCOMES.values() if self.name in kind.metrics)

    @property
    def title(self) -> str:
        return METRICS[self.name].title

    @property
    def noun(self) -> str:
        """Its title within a sentence."""
        is_a_name = self.name in ("r2", "rmse", "uno_concordance")
        return self.title if is_a_name else self.title.lower()

    @property
    def in_percent(self) -> bool:
        return self.kind is Classes

    @property
    def factor(self) -> int:
        """From a score to its place on an axis."""
        return 100 if self.in_percent else 1

    def label(self, title: str = "") -> str:
        """Of an axis."""
        return (title or self.title) + ", %" * self.in_percent

    def gap_label(self, title: str) -> str:
        return title + ", points" * self.in_percent

    def worded(self, score: float, digits: int = 1) -> str:
        """`digits` follow the point of a percentage."""
        if self.in_percent:
            return formatting.percent(score, digits)
        if self.name == "rmse" and not math.isnan(score):
            return f"{score:.3g}"
        return formatting.number(score, digits + 2)

    def change(self, difference: float) -> str:
        if self.in_percent:
            return f"{formatting.points(difference)} points"
        return formatting.number(difference, 3, "+")

    def with_interval(self, score: float, interval: Sequence[float]) -> str:
        low, high = (self.worded(bound, 0) for bound in interval)
        return f"{self.worded(score)} (about 95% interval {low} to {high})"

    def span(self, drawn: Any) -> tuple[float, float]:
        """Of an axis for these values, which have been multiplied by `factor`."""
        from gpufs.report.drawing import limits  # matplotlib is slow to import

        return limits(drawn, self.factor / 10, most=self.factor)


def sides_of(data: Description) -> list[str]:
    """What a feature can be higher in."""
    if data.outcome_kind is Classes:
        return list(data.classes)
    return list(TARGET_SIDES if data.outcome == "number" else RISK_SIDES)
