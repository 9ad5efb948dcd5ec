"""What a classifier is, and how several are run over every subset of many resamples."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from gpufs.backend import Array, Device
from gpufs.backend.kernels import kernel
from gpufs.core.batch import Batch
from gpufs.core.outcome import Classes, Outcome
from gpufs.core.resamples import Resamples
from gpufs.core.subsets import Subsets
from gpufs.core.table import Table
from gpufs.models.split import Split

EVIDENCE_TIE = 1e-10  # relative


class Classifier(ABC):
    """A frozen dataclass whose fields are the classifier's parameters."""

    title: ClassVar[str]
    outcomes: ClassVar[tuple[type[Outcome], ...]] = (Classes,)  # the kinds that it takes

    @abstractmethod
    def evidence(self, split: Split) -> Array:
        """(n_resamples, n_sizes, n_test, n_classes): higher for the likelier class."""

    def cost(self, n_samples: int, n_classes: int) -> float:
        """Rough nanoseconds for one subset of one resample, on one core."""
        return 40.0 * n_samples * n_classes

    def runs_on(self, device: Device) -> str:
        """The code and the hardware that train it."""
        return f"gpufs on {device.name}"


def summed(device: Device, inside: np.ndarray, terms: Array) -> Array:
    """Evidence, from each column's (n_resamples, n_columns, n_test, n_classes) terms."""
    xp = device.xp
    sums = xp.astype(device.put(inside), xp.float64) @ xp.reshape(terms, (*terms.shape[:2], -1))
    return xp.reshape(sums, (*sums.shape[:2], *terms.shape[2:]))


def predict(
    table: Table,
    training: Resamples,
    test_rows: np.ndarray,
    subsets: Subsets,
    classifiers: Sequence[Classifier],
) -> np.ndarray:
    """(n_classifiers, n_resamples, n_sizes, n_test) int32: the class given to each test row."""

    def read(split: Split) -> np.ndarray:
        return np.stack([_decide(split, classifier.evidence(split)) for classifier in classifiers])

    return np.concatenate(_on_splits(table, training, test_rows, subsets, read), axis=1)


def predict_with_evidence(
    table: Table, training: Resamples, test_rows: np.ndarray, subsets: Subsets, model: Classifier
) -> tuple[np.ndarray, np.ndarray]:
    """One classifier's (n_resamples, n_sizes, n_test) predictions, and its evidence."""

    def read(split: Split) -> tuple[np.ndarray, np.ndarray]:
        evidence = model.evidence(split)
        return _decide(split, evidence), split.device.get(evidence)

    predictions, evidence = zip(*_on_splits(table, training, test_rows, subsets, read), strict=True)
    return np.concatenate(predictions), np.concatenate(evidence)


def rows_of(tested: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The true places of each row of a mask, padded to one length; and which are not padding."""
    rows = np.argsort(~tested, axis=1, kind="stable")[:, : tested.sum(axis=1).max()]
    return rows, np.take_along_axis(tested, rows, axis=1)


def _on_splits(
    table: Table, training: Resamples, test_rows: np.ndarray, subsets: Subsets,
    read: Callable[[Split], Any],
) -> list[Any]:  # fmt: skip
    def run(block: slice) -> Any:
        return read(Split(Batch(table, training[block]), test_rows[block], subsets[block]))

    n_test, n_classes = test_rows.shape[1], training.n_classes
    n_columns = np.maximum(table.n_levels[subsets.features], 1).sum(axis=1).max()
    cells = n_columns * (4 * table.n_samples + n_test * n_classes + 2 * subsets.n_sizes)
    cells += subsets.n_sizes * n_test * n_classes * (n_classes + 2)
    return list(table.device.in_blocks(run, len(training), 8 * cells))


def _decide(split: Split, evidence: Array) -> np.ndarray:
    device = split.device
    predictions = device.empty(evidence.shape[:3], "int32")
    n_tasks = split.n_resamples * split.n_sizes
    device.launch(_likeliest, n_tasks, evidence, split.batch.class_sizes, predictions)
    return device.get(predictions)


@kernel
def _likeliest(task: int, slot: int, evidence: Array, class_sizes: Array, out: Array) -> None:
    """Among the classes in training; a tie goes to the one with more rows, then to the first."""
    b, s = task // out.shape[1], task % out.shape[1]
    for t in range(out.shape[2]):
        best, most, size = 0, 0.0, 0
        for c in range(class_sizes.shape[1]):
            value, margin = evidence[b, s, t, c], EVIDENCE_TIE * abs(most)
            wins = size == 0 or value > most + margin
            wins = wins or (value >= most - margin and class_sizes[b, c] > size)
            if wins and class_sizes[b, c] > 0:
                best, most, size = c, value, class_sizes[b, c]
        out[b, s, t] = best
