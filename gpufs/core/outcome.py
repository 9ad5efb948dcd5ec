"""What a model predicts for each sample. The engine asks an outcome, and assumes no kind."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np


class Outcome(ABC):
    """One value for each sample. A kind of outcome is a frozen dataclass."""

    kind: ClassVar[str]  # its name in results and in model files
    noun: ClassVar[str]  # and in messages
    metrics: ClassVar[tuple[str, ...]]  # that a study reports
    criterion: ClassVar[str]  # the one among them that a signature is chosen and tested by
    default_selectors: ClassVar[tuple[str, ...]]  # a signature's candidates
    default_model: ClassVar[str]  # and its model

    @property
    @abstractmethod
    def strata(self) -> np.ndarray:
        """(n_samples,) int32, from 0. Folds and bags keep the share of each stratum."""

    @property
    @abstractmethod
    def stratum_names(self) -> tuple[str, ...]:
        """One for each stratum, whether or not these samples include it."""

    @property
    @abstractmethod
    def values(self) -> np.ndarray:
        """(n_samples,): the outcome as scikit-learn takes it for `y`."""

    @abstractmethod
    def take(self, rows: np.ndarray) -> Self:
        """The outcome of these rows, which may repeat. A permutation is such an index."""

    @abstractmethod
    def columns(self) -> dict[str, np.ndarray]:
        """The outcome as results show it, by the names of its columns."""

    @abstractmethod
    def shown(self, predicted: np.ndarray) -> np.ndarray:
        """A model's predictions as results show them."""

    @property
    def n_strata(self) -> int:
        return len(self.stratum_names)

    @property
    def stratum_sizes(self) -> np.ndarray:
        """(n_strata,): the samples in each."""
        return np.bincount(self.strata, minlength=self.n_strata)

    def __len__(self) -> int:
        return len(self.strata)


@dataclass(frozen=True, eq=False)
class Classes(Outcome):
    """A class label for each sample. The classes are the strata."""

    kind = "classes"
    noun = "classes"
    metrics = ("accuracy", "balanced_accuracy")
    criterion = "balanced_accuracy"
    default_selectors = ("stable", "moderated_f", "l1svm")
    default_model = "dlda"

    codes: np.ndarray  # (n_samples,) int32: places in `names`
    names: tuple[str, ...]

    @classmethod
    def of(cls, labels: Any) -> "Classes":
        """From labels of any type. The classes are sorted."""
        from gpufs.data import encode_labels  # pandas is slow to import, and --help needs none

        classes, codes = encode_labels(labels)
        return cls(codes, tuple(map(str, classes)))

    @classmethod
    def numbered(cls, codes: Any, n_classes: int) -> "Classes":
        """From codes whose classes need no names."""
        return cls(np.asarray(codes, np.int32), tuple(map(str, range(n_classes))))

    @property
    def strata(self) -> np.ndarray:
        return self.codes

    @property
    def stratum_names(self) -> tuple[str, ...]:
        return self.names

    @property
    def values(self) -> np.ndarray:
        return self.codes

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, codes=self.codes[rows])

    def columns(self) -> dict[str, np.ndarray]:
        return {"class": self.shown(self.codes)}

    def shown(self, predicted: np.ndarray) -> np.ndarray:
        return np.array(self.names, object)[predicted]


OUTCOMES: dict[str, type[Outcome]] = {Classes.kind: Classes}
