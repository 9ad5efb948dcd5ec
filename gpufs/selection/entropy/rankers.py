"""Rankers that score each discretised column against the class."""

from dataclasses import dataclass
from typing import ClassVar

from gpufs.backend import Array
from gpufs.core.batch import Batch
from gpufs.core.table import Table
from gpufs.selection.entropy.discretise import CHI_SQUARE, GAIN_RATIO, INFO_GAIN, discretise
from gpufs.selection.fisher import fisher_scores
from gpufs.selection.method import Evaluation, Method


def ranked_by(statistic: int, batch: Batch) -> Evaluation:
    return Evaluation(batch.shared(discretise).scores[statistic, ...], batch.shared(fisher_scores))


class EntropyMethod(Method):
    statistic: ClassVar[int]

    def evaluate(self, batch: Batch) -> Evaluation:
        return ranked_by(self.statistic, batch)

    def scores(self, batch: Batch) -> Array:
        return batch.shared(discretise).scores[self.statistic, ...]

    def table_bytes(self, table: Table) -> float:
        return 8 * table.n_samples * table.n_features

    def bytes_per_resample(self, table: Table) -> float:
        return super().bytes_per_resample(table) + table.n_features * (44 + table.n_samples / 8)


@dataclass(frozen=True)
class InfoGain(EntropyMethod):
    title = "Information gain"
    statistic = INFO_GAIN


@dataclass(frozen=True)
class GainRatio(EntropyMethod):
    title = "Gain ratio"
    statistic = GAIN_RATIO


@dataclass(frozen=True)
class ChiSquare(EntropyMethod):
    title = "Chi-square"
    statistic = CHI_SQUARE
