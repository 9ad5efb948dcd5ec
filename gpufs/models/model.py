"""What a model is, and how several are run over every subset of many resamples."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from gpufs.backend import Array, Device
from gpufs.backend.kernels import kernel, routine
from gpufs.core.batch import Batch
from gpufs.core.outcome import Classes, Outcome
from gpufs.core.resamples import Resamples
from gpufs.core.rows import Rows, State
from gpufs.core.subsets import Subsets
from gpufs.core.table import Table
from gpufs.errors import InputError
from gpufs.models.decisions import absent_last
from gpufs.models.split import Split, gathered

VOTE_TIE = 1e-10  # relative


class Answers(NamedTuple):
    """A model's answers on a split. Each is (n_resamples, n_sizes, n_test, n_classes).

    For other outcomes than classes there is no last axis, and the votes are the predictions.
    """

    votes: Array  # on the device
    decisions: np.ndarray | None  # on the host, if they were asked for


class Predicted(NamedTuple):
    """What several models say of the test rows, on the host."""

    values: np.ndarray  # (n_models, n_resamples, n_sizes, n_test): classes, numbers or risks
    decisions: np.ndarray | None  # for classes, on a last axis, if they were asked for


class Model(ABC):
    """A frozen dataclass whose fields are the model's parameters.

    A new model needs a `title`, `fit` and `decision`, which work on NumPy arrays on the host.
    """

    title: ClassVar[str]
    outcomes: ClassVar[tuple[type[Outcome], ...]] = (Classes,)  # the kinds that it takes
    renumbers: ClassVar[bool] = False  # whether `answers` gets classes numbered by appearance

    @abstractmethod
    def fit(self, rows: Rows) -> State:
        """Learn from rows that hold only the selected columns. The arrays may hold NaN or inf."""

    @abstractmethod
    def decision(self, state: State, X: np.ndarray) -> np.ndarray:
        """(n, n_classes) continuous values, higher for the likelier class.

        For a numeric target it is the (n,) predictions, and for a time to an event the (n,) risks.
        No row's values depend on another row. `X` may hold NaN, and levels that training lacked.
        """

    def votes(self, state: State, X: np.ndarray) -> np.ndarray:
        """(n, n_classes): what `likeliest` makes the calls from."""
        return self.decision(state, X)

    @property
    def decisions_break_ties(self) -> bool:
        """Whether the decision values settle a tied vote between classes of one size."""
        return False

    def without(self, state: State, absent: np.ndarray) -> State:
        """The state for data that lack the columns marked `absent`, which arrive as NaN."""
        return state

    def stored_as(self, state: State) -> "Model":
        """The registered model that reads this state once it has been saved."""
        return self

    @property
    def has_decision_values(self) -> bool:
        """False if `decision` only repeats the call, and so can't rank samples."""
        return True

    def answers(self, split: Split, with_decisions: bool) -> Answers:
        """The votes and decisions for every subset of every resample, from one fit on each.

        A model may override this with a faster way to the same answers.
        """
        table, resamples = split.batch.table, split.batch.resamples
        cells, places = gathered(table, split.subsets.features)
        X, gap_values = split.device.get(cells), split.subsets.gap_values
        votes = np.zeros(split.answer_shape)
        decisions = np.zeros(split.answer_shape) if with_decisions else None
        for b, s in np.ndindex(split.n_resamples, split.n_sizes):
            inside = split.subsets.inside[b, s]
            columns = X[:, places[b, inside]]
            columns = np.where(np.isnan(columns), gap_values[b, inside], columns)
            n_levels = split.n_levels[b, inside]
            rows = Rows.drawn(columns, resamples.outcome_of(b), n_levels, resamples.counts[b])
            state, test = self.fit(rows), columns[split.test_rows[b]]
            votes[b, s] = self._checked(self.votes(state, test), split)
            if decisions is not None:
                decisions[b, s] = self._checked(self.decision(state, test), split)
        return Answers(split.device.put(votes), decisions)

    def cost(self, n_samples: int, n_classes: int) -> float:
        """Rough nanoseconds for one subset of one resample, on one core."""
        return 40.0 * n_samples * n_classes

    def runs_on(self, device: Device) -> str:
        """The code and the hardware that train it."""
        fused = type(self).answers is not Model.answers
        return f"gpufs on {device.name if fused else 'cpu'}"

    def _checked(self, values: np.ndarray, split: Split) -> np.ndarray:
        if np.shape(values) != split.answer_shape[2:]:
            each = "a row for each sample and a column per class"
            if len(split.answer_shape) == 3:
                each = "one number for each sample"
            raise InputError(
                f"{type(self).__name__} gave values of shape {np.shape(values)}, not "
                f"{split.answer_shape[2:]}. Return {each}."
            )
        return values


def summed(split: Split, inside: np.ndarray, terms: Array) -> Array:
    """Each subset's sum of its columns' (n_resamples, n_columns, n_test, n_classes) terms."""
    xp = split.device.xp
    members = xp.astype(split.device.put(inside), xp.float64)
    sums = members @ xp.reshape(terms, (*terms.shape[:2], -1))
    return xp.reshape(sums, split.answer_shape)


def predict(
    table: Table,
    training: Resamples,
    test_rows: np.ndarray,
    subsets: Subsets,
    models: Sequence[Model],
    with_decisions: bool = False,
) -> Predicted:
    """Train each model on every subset of every resample, and apply it to that one's test rows."""
    if not isinstance(training.outcome, Classes):
        return Predicted(_numbers(table, training, test_rows, subsets, models), None)
    n_test, n_classes = test_rows.shape[1], training.n_classes
    values = np.empty((len(models), len(training), subsets.n_sizes, n_test), np.int32)
    decisions = np.empty((*values.shape, n_classes)) if with_decisions else None

    def run(block: slice) -> None:
        for renumbers in {model.renumbers for model in models}:
            run_alike(block, renumbers)

    def run_alike(block: slice, renumbers: bool) -> None:
        resamples = training[block]
        numbers = np.tile(np.arange(n_classes), (len(resamples), 1))
        if renumbers:
            resamples, numbers = _renumbered(resamples)
        split = Split(Batch(table, resamples), test_rows[block], subsets[block])
        classes = table.device.put(np.argsort(numbers), "int64")
        for m, model in enumerate(models):
            if model.renumbers != renumbers:
                continue
            values[m, block], own = _answer(model, split, classes, with_decisions)
            if decisions is not None and own is not None:
                decisions[m, block] = np.take_along_axis(own, numbers[:, None, None], axis=3)

    deciding = with_decisions or any(model.decisions_break_ties for model in models)
    n_columns = np.maximum(table.n_levels[subsets.features], 1).sum(axis=1).max()
    cells = n_columns * (4 * table.n_samples + n_test * n_classes + 2 * subsets.n_sizes)
    cells += subsets.n_sizes * n_test * n_classes * (n_classes + (7 if deciding else 2))
    list(table.device.in_blocks(run, len(training), 8 * cells))
    return Predicted(values, decisions)


def _numbers(
    table: Table,
    training: Resamples,
    test_rows: np.ndarray,
    subsets: Subsets,
    models: Sequence[Model],
) -> np.ndarray:
    """`Predicted.values`, where a prediction is a number and not a class."""
    n_test, device = test_rows.shape[1], table.device
    values = np.empty((len(models), len(training), subsets.n_sizes, n_test))

    def run(block: slice) -> None:
        split = Split(Batch(table, training[block]), test_rows[block], subsets[block])
        for m, model in enumerate(models):
            values[m, block] = device.get(model.answers(split, False).votes)
            if not np.isfinite(values[m, block]).all():
                raise InputError("A model predicted NaN or infinity. Choose another.")

    n_columns = np.maximum(table.n_levels[subsets.features], 1).sum(axis=1).max()
    cells = n_columns * (5 * table.n_samples + 2 * subsets.n_sizes) + 2 * subsets.n_sizes * n_test
    list(device.in_blocks(run, len(training), 8 * cells))
    return values


def numbers_by_appearance(labels: np.ndarray, n_classes: int) -> np.ndarray:
    """(n, n_classes): each class's place in the order in which a row of `labels` first has them."""
    first = np.empty((len(labels), n_classes), np.int64)
    for label in range(n_classes):
        members = labels == label
        first[:, label] = np.where(members.any(axis=1), members.argmax(axis=1), labels.shape[1])
    return np.argsort(np.argsort(first, kind="stable"))


def _renumbered(resamples: Resamples) -> tuple[Resamples, np.ndarray]:
    """With classes numbered as they appear in the rows that each draws; and those numbers."""
    drawn = np.where(resamples.counts > 0, resamples.labels, -1)
    numbers = numbers_by_appearance(drawn, resamples.n_classes)
    codes = np.take_along_axis(numbers, resamples.labels, axis=1)
    return Resamples.of_classes(resamples.counts, codes, resamples.n_classes), numbers


def rows_of(tested: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The true places of each row of a mask, padded to one length; and which are not padding."""
    rows = np.argsort(~tested, axis=1, kind="stable")[:, : tested.sum(axis=1).max()]
    return rows, np.take_along_axis(tested, rows, axis=1)


def likeliest(
    votes: np.ndarray, class_sizes: np.ndarray, finer: np.ndarray | None = None
) -> np.ndarray:
    """(n,) int32: the call for each row of (n, n_classes) votes, on the host."""
    if votes.shape[1:] != class_sizes.shape:
        raise InputError(
            f"The model votes on {votes.shape[-1]} classes, not {len(class_sizes)}. Fit it again."
        )
    sizes = class_sizes.tolist()
    rows = zip(votes.tolist(), (votes if finer is None else finer).tolist(), strict=True)
    return np.array([_winner.body(row, sizes, fine) for row, fine in rows], np.int32)


def _answer(
    model: Model, split: Split, classes: Array, with_decisions: bool
) -> tuple[np.ndarray, np.ndarray | None]:
    """The calls on the host, and the decisions if they are asked for.

    `classes` is (n_resamples, n_classes): what to call for each class of the split.
    """
    device, class_sizes = split.device, split.batch.resamples.class_sizes
    has_equals = bool(np.any(np.diff(np.sort(class_sizes)) == 0))
    breaks_ties = has_equals and model.decisions_break_ties
    votes, decisions = model.answers(split, with_decisions or breaks_ties)
    finer = device.put(decisions) if breaks_ties else votes
    calls = device.empty(votes.shape[:3], "int32")
    n_tasks = split.n_resamples * split.n_sizes
    device.launch(_likeliest, n_tasks, votes, split.batch.class_sizes, finer, classes, calls)
    if not with_decisions:
        return device.get(calls), None
    assert decisions is not None
    return device.get(calls), absent_last(decisions, class_sizes[:, None, None])


@routine
def _winner(votes: Array, class_sizes: Array, finer: Array) -> int:
    """Among the classes in training. A tie goes by rows, then by `finer`, then to the first."""
    best, most, size, finest = 0, 0.0, 0, 0.0
    for c in range(len(class_sizes)):
        value, margin = votes[c], VOTE_TIE * abs(most)
        is_finer = class_sizes[c] == size and finer[c] > finest + VOTE_TIE * abs(finest)
        wins = size == 0 or value > most + margin
        wins = wins or (value >= most - margin and (class_sizes[c] > size or is_finer))
        if wins and class_sizes[c] > 0:
            best, most, size, finest = c, value, class_sizes[c], finer[c]
    return best


@kernel
def _likeliest(
    task: int,
    slot: int,
    votes: Array,
    class_sizes: Array,
    finer: Array,
    classes: Array,
    calls: Array,
) -> None:
    b, s = task // calls.shape[1], task % calls.shape[1]
    for t in range(calls.shape[2]):
        calls[b, s, t] = classes[b, _winner(votes[b, s, t], class_sizes[b], finer[b, s, t])]
