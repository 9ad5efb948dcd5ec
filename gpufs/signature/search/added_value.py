"""Three nested scores on the same folds: of the covariates, of the features, and of both."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gpufs.core.outcome import Numbers
from gpufs.metrics import criterion_of
from gpufs.signature.search.outer_folds import Search
from gpufs.study.cross_validation import Work

COLUMNS = ("covariates_alone", "features_alone", "both", "gain", "gain_low", "gain_high")


@dataclass(frozen=True)
class AddedValue:
    covariates: float
    features: float
    both: float
    gain: float  # of both over the covariates alone
    interval: list[float]  # of the gain, at 95%

    @classmethod
    def of(cls, work: Work, search: Search, covariates: np.ndarray) -> "AddedValue":
        """`search` is on the adjusted features. They get one of their own, unadjusted."""
        criterion = criterion_of(work.plan.outcome)
        is_number = isinstance(work.plan.outcome, Numbers)
        both, alone = search.blended(covariates), search.blended(covariates, with_features=False)
        plain = Search.run(_without_covariates(work), for_blend=is_number)
        features = plain.blended(covariates[:, :0]) if is_number else plain.predictions
        gain = criterion.gain(both, alone, work.plan.units.of_sample)
        high = gain.high + criterion.shortfall(both, work.plan.units.of_sample)
        score = criterion.score_of
        return cls(score(alone), score(features), score(both), gain.value, [gain.low, high])

    def columns(self) -> dict[str, float]:
        """As the table of the answer has them."""
        figures = (self.covariates, self.features, self.both, self.gain, *self.interval)
        return dict(zip(COLUMNS, figures, strict=True))

    @classmethod
    def read(cls, answer: pd.DataFrame) -> "AddedValue | None":
        if COLUMNS[0] not in answer:
            return None
        covariates, features, both, gain, *interval = answer[list(COLUMNS)].iloc[0].tolist()
        return cls(covariates, features, both, gain, interval)


def _without_covariates(work: Work) -> Work:
    """On the same folds, and still corrected for any batch."""
    assert work.plan.covariates is not None
    batch = work.plan.covariates.batch_alone
    plan = replace(work.plan, covariates=batch)
    material = work.tables.material.with_covariates(batch)
    return replace(work, plan=plan, tables=replace(work.tables, material=material))
