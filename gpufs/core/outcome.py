"""What a model predicts for each sample. The engine asks an outcome, and assumes no kind."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

if TYPE_CHECKING:
    from gpufs.data import Dataset

QUARTILES = ("lowest quarter", "second quarter", "third quarter", "highest quarter")


class Outcome(ABC):
    """One value for each sample. A kind of outcome is a frozen dataclass."""

    kind: ClassVar[str]  # its name in results and in model files
    noun: ClassVar[str]  # and in messages
    metrics: ClassVar[tuple[str, ...]]  # that a study reports
    criterion: ClassVar[str]  # the one among them that a signature is chosen and tested by
    default_selectors: ClassVar[tuple[str, ...]]  # a signature's candidates
    default_model: ClassVar[str]  # and its model
    default_sizes: ClassVar[tuple[int, ...]] = (1, 2, 5, 10, 20, 50, 100)  # and its values of k
    compared_selectors: ClassVar[tuple[str, ...]] = ("score_test",)  # a comparison's
    compared_models: ClassVar[tuple[str, ...]]
    least_tested: ClassVar[int] = 1  # samples in a fold, for its metrics to mean anything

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

    @property
    @abstractmethod
    def design(self) -> np.ndarray:
        """(n_samples, n_columns): the outcome as numbers that a linear fit can take."""

    @abstractmethod
    def take(self, rows: np.ndarray) -> Self:
        """The outcome of these rows, which may repeat. A permutation is such an index."""

    @abstractmethod
    def columns(self) -> dict[str, np.ndarray]:
        """The outcome as results show it, by the names of its columns."""

    def shown(self, predicted: np.ndarray) -> np.ndarray:
        """A model's predictions as results show them."""
        return predicted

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
    compared_selectors = ("fisher",)
    compared_models = ("nb", "knn", "svm")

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

    @property
    def design(self) -> np.ndarray:
        return np.eye(self.n_strata)[self.codes]

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, codes=self.codes[rows])

    def columns(self) -> dict[str, np.ndarray]:
        return {"class": self.shown(self.codes)}

    def shown(self, predicted: np.ndarray) -> np.ndarray:
        return np.array(self.names, object)[predicted]


@dataclass(frozen=True, eq=False)
class Numbers(Outcome):
    """A number for each sample, such as a drug response. The strata are its quartiles."""

    kind = "number"
    noun = "a numeric target"
    metrics = ("r2", "rmse")
    criterion = "r2"
    default_selectors = ("score_test", "elastic_net")
    default_model = "ridge"
    compared_models = (default_model,)

    target: np.ndarray  # (n_samples,) float64
    quartiles: np.ndarray  # (n_samples,) int32, as they were among all the samples

    @classmethod
    def of(cls, target: Any) -> "Numbers":
        target = np.asarray(target, float)
        return cls(target, _slices(target, len(QUARTILES)))

    @property
    def strata(self) -> np.ndarray:
        return self.quartiles

    @property
    def stratum_names(self) -> tuple[str, ...]:
        return QUARTILES

    @property
    def values(self) -> np.ndarray:
        return self.target

    @property
    def design(self) -> np.ndarray:
        return self.target[:, None]

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, target=self.target[rows], quartiles=self.quartiles[rows])

    def columns(self) -> dict[str, np.ndarray]:
        return {"target": self.target}


@dataclass(frozen=True, eq=False)
class Survival(Outcome):
    """A time for each sample, and whether it ended in the event. A model predicts a risk."""

    kind = "survival"
    noun = "a time to an event"
    metrics = ("concordance", "uno_concordance")
    criterion = "concordance"
    default_selectors = ("stable", "score_test")
    default_model = "cox"
    compared_models = (default_model,)
    least_tested = 4  # risks are compared within a fold

    time: np.ndarray  # (n_samples,) float64, 0 or more
    event: np.ndarray  # (n_samples,) bool: false where the time is censored
    is_late: np.ndarray  # (n_samples,) bool: in the later half of all the events, or of the others

    @classmethod
    def of(cls, time: Any, event: Any) -> "Survival":
        time, event = np.asarray(time, float), np.asarray(event, bool)
        is_late = np.zeros(len(time), bool)
        for alike in (event, ~event):
            is_late[alike] = _slices(time[alike], 2)
        return cls(time, event, is_late)

    @property
    def strata(self) -> np.ndarray:
        return (2 * self.event + self.is_late).astype(np.int32)

    @property
    def stratum_names(self) -> tuple[str, ...]:
        return ("censored early", "censored late", "early event", "late event")

    @property
    def values(self) -> np.ndarray:
        """With the fields event and time, as scikit-survival takes it."""
        values = np.empty(len(self.time), [("event", bool), ("time", float)])
        values["event"], values["time"] = self.event, self.time
        return values

    @property
    def design(self) -> np.ndarray:
        """The event, less the hazard that all the samples ran until that time."""
        _, places, n_ending = np.unique(self.time, return_inverse=True, return_counts=True)
        hazards = np.bincount(places, self.event) / np.cumsum(n_ending[::-1])[::-1]
        return (self.event - np.cumsum(hazards)[places])[:, None]

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.time[rows], self.event[rows], self.is_late[rows])

    def columns(self) -> dict[str, np.ndarray]:
        return {"time": self.time, "event": self.event}


def outcome_of(data: "Dataset") -> Outcome:
    if data.target is not None:
        return Numbers.of(data.target)
    return Classes.of(data.y) if data.time is None else Survival.of(data.time, data.event)


def _slices(values: np.ndarray, n_slices: int) -> np.ndarray:
    """Which of these equal slices each value's middle rank falls in."""
    ordered = np.sort(values)
    twice_middle = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")
    return (twice_middle * n_slices // max(2 * len(values), 1)).astype(np.int32)


OUTCOMES: dict[str, type[Outcome]] = {kind.kind: kind for kind in (Classes, Numbers, Survival)}
