"""Small studies, and their reports read back as a browser would."""

import warnings
from functools import cache
from html.parser import HTMLParser
from pathlib import Path

import numpy as np

import gpufs
from gpufs.report.study.study_page import page

SAVED = Path(__file__).parents[1] / "reference/format_1"
AWKWARD = [
    "<script>alert(1)</script>",
    "$x^2$",
    "$\\broken{$",
    "=1+1",
    "基因表达水平很长的名字基因表达水平很长的名字",
    "ген_ß",
    "{{ 7 * 7 }}",
    "WMWMWMWMWM_ENSG00000141510_TP53_MAMMAL_1",
    "WMWMWMWMWM_ENSG00000141510_TP53_MAMMAL_2",
    "bell\x07\x1b[31m",
]
AWKWARD_SETS = ["../<b>$a$", "Case", "case", "数据", "a_dataset_whose_name_is_forty_letters_40"]


def planted(name="planted", n_features=30, shift=2.5, seed=0, names=None, classes=("ill", "well")):
    """40 samples, 24 of the first class, in which the last three features are higher."""
    first = np.arange(40) < 24
    X = np.random.default_rng(seed).normal(size=(40, n_features))
    X[first, -3:] += shift
    names = names or [f"g{i}" for i in range(n_features)]
    return gpufs.Dataset(X, np.where(first, *classes), feature_names=names, name=name)


def study(data=None, **keys):
    keys = {"k": [3, 10], "folds": 4, "repeats": 1, "device": "cpu", "threads": 1} | keys
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", gpufs.GpufsWarning)
        return gpufs.run_study(planted() if data is None else data, **keys)


@cache
def awkward_study():
    classes = ("<i>$y$", "a class whose name goes on for far longer than any legend has room for")
    sets = [planted(name, len(AWKWARD), names=AWKWARD, classes=classes) for name in AWKWARD_SETS]
    return study(
        sets, name="<u>$t$", selectors=["fisher", "cfs"], protocols=["part", "all"],
        classifiers=["nb"], k=[2, 5, 10],
    )  # fmt: skip


@cache
def long_names():
    """Forty characters of the kinds that fonts draw widest."""
    names = [f"ENSG000001415{i:02}_ENST000002693{i:02}_chr17_{i:02}" for i in range(12)]
    data = planted("GSE00000_MAMMARY_WHOLE_GENOME_COHORT_0040", 12, names=names)
    return study(data, selectors=["fisher", "relieff"], classifiers=["nb"], k=[1, 2, 12])


@cache
def awkward_signature():
    classes = ("<i>$y$", "a class whose name goes on for far longer than any legend has room for")
    data = planted(AWKWARD_SETS[0], len(AWKWARD), names=AWKWARD, classes=classes)
    return study(data, signature=True, k=10, permutations=19, validate=data)


def sweep():
    return gpufs.load_results(SAVED / "sweep")


def page_of(results):
    return page(results.shown, results.record)


class Parsed(HTMLParser):
    """`tags`, `attributes` and `texts` of a page, the last without its styles."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes += attrs

    def handle_data(self, data):
        if data.strip() and self.tags[-1] != "style":
            self.texts.append(data.strip())

    @property
    def text(self):
        return " ".join(self.texts)
