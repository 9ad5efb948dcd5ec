"""Scores and searches over many resamples at once. A method is registered here by name."""

from gpufs.selection.embedded.elastic_net import ElasticNet
from gpufs.selection.embedded.l1svm import L1SVM
from gpufs.selection.entropy.rankers import ChiSquare, GainRatio, InfoGain
from gpufs.selection.entropy.subset_search import CFS, FCBF
from gpufs.selection.fisher import Fisher
from gpufs.selection.method import Method
from gpufs.selection.moderated import ModeratedF
from gpufs.selection.mrmr import MRMR
from gpufs.selection.relief.multisurf import MultiSURF
from gpufs.selection.relief.relieff import ReliefF
from gpufs.selection.score_test import ScoreTest
from gpufs.selection.stable import Stable
from gpufs.selection.variance import Variance

METHODS: dict[str, type[Method]] = {
    "fisher": Fisher,
    "relieff": ReliefF,
    "info_gain": InfoGain,
    "gain_ratio": GainRatio,
    "chi_square": ChiSquare,
    "l1svm": L1SVM,
    "cfs": CFS,
    "fcbf": FCBF,
    "stable": Stable,
    "moderated_f": ModeratedF,
    "score_test": ScoreTest,
    "variance": Variance,
    "mrmr": MRMR,
    "multisurf": MultiSURF,
    "elastic_net": ElasticNet,
}
