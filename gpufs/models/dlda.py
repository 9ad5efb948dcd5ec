"""Diagonal linear discriminant analysis, with every class equally likely."""

from dataclasses import dataclass

from gpufs.backend import Array, Scratch
from gpufs.backend.kernels import at, kernel
from gpufs.models.design import design
from gpufs.models.model import Classifier, summed
from gpufs.models.split import Split


@dataclass(frozen=True)
class DLDA(Classifier):
    """Test values are held to the training range, so that one wild cell can't decide a sample.

    A column's variance gets one extra row's worth of its total variance, which keeps it above 0.
    """

    title = "Diagonal LDA"

    def evidence(self, split: Split) -> Array:
        """Log likelihoods, up to a constant."""
        batch, device = split.batch, split.device
        train, test, inside = design(split)
        terms = device.zeros((*test.shape, batch.n_classes))
        device.launch(
            _log_likelihoods,
            train.shape[0] * train.shape[1],
            *(train, test, batch.weights, batch.starts, batch.class_sizes, terms),
            Scratch((batch.n_classes,)),
        )
        return summed(device, inside, terms)

    def cost(self, n_samples: int, n_classes: int) -> float:
        return 0.25 * super().cost(n_samples, n_classes)


@kernel
def _log_likelihoods(
    task: int, slot: int, all_train: Array, all_test: Array, all_weights: Array, starts: Array,
    class_sizes: Array, terms: Array, scratch: Array,
) -> None:  # fmt: skip
    b, u = task // all_train.shape[1], task % all_train.shape[1]
    train, test, weights, means = all_train[b, u], all_test[b, u], all_weights[b], scratch[slot]
    n = n_classes = total = squares = explained = 0.0
    for c in range(len(means)):
        own = 0.0
        for i in range(starts[b, c], starts[b, c + 1]):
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
