"""What a selection method is."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from gpufs.backend import Array
from gpufs.core.batch import Batch
from gpufs.core.outcome import Classes, Outcome
from gpufs.core.table import Table


@dataclass(frozen=True)
class Evaluation:
    """A method's answer for a batch. Each array is (n_resamples, n_features)."""

    scores: Array  # higher is better
    finer: Array  # breaks ties between scores
    chosen: Array | None = None  # the subset, from a method that chooses its own size


class Method(ABC):
    """A frozen dataclass whose fields are the method's parameters."""

    title: ClassVar[str]
    chooses_size: ClassVar[bool] = False
    always_arranged: ClassVar[bool] = False  # in comparisons too, as any method is in a signature
    serves_each_class: ClassVar[bool] = False  # of itself, so the classes need take no turns
    is_slow: ClassVar[bool] = False  # a signature's shuffles then go without it, if they can
    outcomes: ClassVar[tuple[type[Outcome], ...]] = (Classes,)  # the kinds that it takes

    @abstractmethod
    def evaluate(self, batch: Batch) -> Evaluation: ...

    def scores(self, batch: Batch) -> Array:
        """The scores alone, which may spare the finer key and the subset."""
        return self.evaluate(batch).scores

    def table_bytes(self, table: Table) -> float:
        """Roughly the memory of the layouts that it asks of the table, once for all resamples."""
        return 0

    def least_bytes(self, table: Table) -> float:
        """The least that one resample can do with, where `evaluate` has blocks of its own."""
        return self.bytes_per_resample(table)

    def bytes_per_resample(self, table: Table) -> float:
        """Roughly the memory that `evaluate` and the ranking of its scores take."""
        return 80 * (table.n_features + table.n_indicators) + 48 * table.n_samples
