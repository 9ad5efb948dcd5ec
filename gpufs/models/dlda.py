"""Diagonal linear discriminant analysis, with every class equally likely."""

from dataclasses import dataclass

import numpy as np

from gpufs.backend import Array, Scratch
from gpufs.backend.kernels import at, kernel
from gpufs.core.rows import Rows, State
from gpufs.models.decisions import absent_last
from gpufs.models.design import OF_EACH_INPUT, design, inputs, unit_inputs
from gpufs.models.model import Answers, summed
from gpufs.models.numbering import Renumbering
from gpufs.models.split import Cells, Draws, Split
from gpufs.models.states import index, part


@dataclass(frozen=True)
class DLDA(Renumbering):
    """Test values are held to the training range, so that one wild cell can't decide a sample.

    A column's variance gets one extra row's worth of its total variance, which keeps it above 0.
    Beside the inputs and `class_sizes`, the state has each class's `means` and pooled `variances`.
    """

    title = "Diagonal LDA"

    def numbered_fit(self, rows: Rows) -> State:
        state = unit_inputs(rows)
        X = inputs(state, rows.X)
        classes, class_sizes = rows.outcome.strata, rows.outcome.stratum_sizes
        present = np.flatnonzero(class_sizes)
        means = np.zeros((len(class_sizes), X.shape[1]))
        for label in present:
            means[label] = X[classes == label].mean(axis=0)
        within = ((X - means[classes]) ** 2).sum(axis=0)
        variances = (within + X.var(axis=0)) / (len(X) - len(present) + 1)
        return state | {"class_sizes": class_sizes, "means": means, "variances": variances}

    def numbered_decision(self, state: State, X: np.ndarray) -> np.ndarray:
        """Log likelihoods, up to a constant."""
        X = inputs(state, X).clip(0, 1)
        class_sizes = part(state, "class_sizes", None)
        means = part(state, "means", len(class_sizes), X.shape[1])
        variances = part(state, "variances", X.shape[1])
        squares = [((X - mean) ** 2 / variances).sum(axis=1) for mean in means]
        return absent_last(-0.5 * np.column_stack(squares), class_sizes)

    def without(self, state: State, absent: np.ndarray) -> State:
        kept = ~absent[index(state, "column", None, range(len(absent)))]
        names = (*OF_EACH_INPUT, "variances")
        remaining = {name: part(state, name, len(kept))[kept] for name in names}
        return state | remaining | {"means": part(state, "means", None, len(kept))[:, kept]}

    def answers(self, split: Split, with_decisions: bool) -> Answers:
        batch, device = split.batch, split.device
        cells, inside = design(split)
        terms = device.zeros((*cells.test.shape, batch.n_classes))
        device.launch(
            _log_likelihoods,
            split.n_resamples * inside.shape[2],
            cells,
            split.draws,
            batch.class_sizes,
            terms,
            Scratch((batch.n_classes,)),
        )
        votes = summed(split, inside, terms)
        return Answers(votes, device.get(votes) if with_decisions else None)

    def cost(self, n_samples: int, n_classes: int) -> float:
        return 0.25 * super().cost(n_samples, n_classes)


@kernel
def _log_likelihoods(
    task: int,
    slot: int,
    cells: Cells,
    draws: Draws,
    class_sizes: Array,
    terms: Array,
    scratch: Array,
) -> None:
    b, u = task // cells.train.shape[1], task % cells.train.shape[1]
    train, test, means = cells.train[b, u], cells.test[b, u], scratch[slot]
    weights, starts = draws.weights[b], draws.starts[b]
    n = n_classes = total = squares = explained = 0.0
    for c in range(len(means)):
        own = 0.0
        for i in range(starts[c], starts[c + 1]):
            own += weights[at(i)] * train[at(i)]
            squares += weights[at(i)] * train[at(i)] ** 2
        means[c] = own / max(class_sizes[b, c], 1)
        n, n_classes = n + class_sizes[b, c], n_classes + min(class_sizes[b, c], 1)
        total, explained = total + own, explained + own * means[c]
    if squares == 0:
        return
    variance = (squares - explained + (squares - total * total / n) / n) / (n - n_classes + 1)
    for t in range(len(test)):
        x = min(max(test[t], 0.0), 1.0)
        for c in range(len(means)):
            terms[b, u, t, c] = -0.5 * (x - means[c]) ** 2 / variance
