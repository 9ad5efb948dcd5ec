"""One scikit-learn selector for each method.

All take `categorical_features`: positions, names or a mask of the columns whose numbers are
categories. A DataFrame's category, boolean and text columns are categorical in any case.
"""

from dataclasses import fields
from typing import Any, ClassVar

from gpufs.errors import warn
from gpufs.parameters import check_whole
from gpufs.selection import METHODS
from gpufs.selection.ensemble.bagging import MATCHED, Ensemble
from gpufs.selectors.base import Selector


class MethodSelector(Selector):
    """Its parameters are the method's fields, under the same names."""

    method: ClassVar[str]

    def __init__(self, *, categorical_features: Any = None) -> None:
        self.categorical_features = categorical_features

    def _categorical(self) -> Any:
        return self.categorical_features

    def _sizes(self, n_features: int) -> tuple[int, ...] | str:
        return ()

    def _ensemble(self, n_features: int) -> Ensemble:
        kind: Any = METHODS[self.method]
        method = kind(**{key.name: getattr(self, key.name) for key in fields(kind)})
        return Ensemble(method, k=self._sizes(n_features))


class Ranker(MethodSelector):
    """Keeps the best `k`, or with k="matched" as many as the larger of CFS's and FCBF's subsets."""

    def __init__(self, k: int | str = 10, *, categorical_features: Any = None) -> None:
        self.k, self.categorical_features = k, categorical_features

    def _sizes(self, n_features: int) -> tuple[int, ...] | str:
        if isinstance(self.k, str) and self.k == MATCHED:
            return MATCHED
        k = check_whole("k", self.k, 1)
        if k > n_features:
            warn(f"k={k} is more than the {n_features} features, so all of them are kept.")
        return (min(k, n_features),)


class Fisher(Ranker):
    """Keeps the `k` features with the highest between-class over within-class sum of squares."""

    method = "fisher"


class ReliefF(Ranker):
    """Keeps the `k` features that best tell each sample from its neighbours in other classes."""

    method = "relieff"

    def __init__(
        self, k: int | str = 10, *, n_neighbors: int = 10, categorical_features: Any = None
    ) -> None:
        super().__init__(k, categorical_features=categorical_features)
        self.n_neighbors = n_neighbors


class InfoGain(Ranker):
    """Keeps the `k` features that, once cut into bins by MDL, hold most bits on the class."""

    method = "info_gain"


class GainRatio(Ranker):
    """Keeps the `k` features with the highest information gain over their own bins' entropy."""

    method = "gain_ratio"


class ChiSquare(Ranker):
    """Keeps the `k` features whose MDL bins have the highest chi-square against the class."""

    method = "chi_square"


class L1SVM(Ranker):
    """Keeps the `k` features with the largest weights in an L1-penalised linear SVM."""

    method = "l1svm"

    def __init__(
        self,
        k: int | str = 10,
        *,
        C: float = 0.1,
        tol: float = 1e-6,
        categorical_features: Any = None,
    ) -> None:
        super().__init__(k, categorical_features=categorical_features)
        self.C, self.tol = C, tol


class ElasticNet(Ranker):
    """Keeps the first `k` features to enter an elastic net as its penalty falls.

    `y` is classes, numbers, or an array with the fields event and time. `l1_ratio` is the lasso's
    share of the penalty. The lower it is, the more readily correlated features enter together.
    """

    method = "elastic_net"

    def __init__(
        self, k: int | str = 50, *, l1_ratio: float = 0.5, categorical_features: Any = None
    ) -> None:
        super().__init__(k, categorical_features=categorical_features)
        self.l1_ratio = l1_ratio


class Stable(Ranker):
    """Keeps the `k` features that go most closely with any outcome, by a score built to be steady.

    It favours features of large spread, so all should be in one unit, as expression values are.
    """

    method = "stable"


class ModeratedF(Ranker):
    """Keeps the `k` features with the highest F, with variances shrunk as limma shrinks them.

    `y` is classes or numbers.
    """

    method = "moderated_f"


class ScoreTest(Ranker):
    """Keeps the `k` features with the highest score statistic, each tested alone.

    The model is logistic or multinomial for classes, and linear for numbers. It is Cox's where `y`
    has the fields event and time. `scores_` is the chi-square statistic.
    """

    method = "score_test"


class Variance(Ranker):
    """Keeps the `k` features that vary most, whatever the outcome. All should be in one unit."""

    method = "variance"


class MultiSURF(Ranker):
    """Like ReliefF, but each sample's neighbours are all those within a radius of its own."""

    method = "multisurf"


class MRMR(Ranker):
    """Adds, `k` times, the feature with the highest F over its mean correlation with those chosen.

    It draws on the `pool` best by F. `scores_` is 1 / rank within the pool, and 0 outside it.
    """

    method = "mrmr"

    def __init__(
        self, k: int | str = 10, *, pool: int = 500, categorical_features: Any = None
    ) -> None:
        super().__init__(k, categorical_features=categorical_features)
        self.pool = pool


class CFS(MethodSelector):
    """Correlation-based selection, which chooses its own size.

    `scores_` is each feature's symmetrical uncertainty with the class.
    """

    method = "cfs"


class FCBF(MethodSelector):
    """The fast correlation-based filter, which chooses its own size.

    `scores_` is each feature's symmetrical uncertainty with the class.
    """

    method = "fcbf"
