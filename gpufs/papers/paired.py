"""Whether ALL and PART differ, for each set, selector and classifier."""

import numpy as np
import pandas as pd

from gpufs.metrics import paired_tests
from gpufs.papers.claims import CASE
from gpufs.runs.tables import Tables
from gpufs.study.settings import Settings
from gpufs.study.summary import at_usual_size, sizes_tried

LEVEL = 0.05
CORRECTED = "corrected_t_holm"
TESTS = {
    "t": "Paired t-test, by fold",
    "wilcoxon": "Wilcoxon, by fold",
    "t_by_repeat": "Paired t-test, by repeat",
    "wilcoxon_by_repeat": "Wilcoxon, by repeat",
    "corrected_t": "Corrected t-test",
    CORRECTED: "Corrected t-test with Holm's adjustment",
}
OUTCOMES = ["wins", "ties", "losses"]


def p_values(tables: Tables, options: Settings) -> pd.DataFrame:
    """One row for each case: the mean `gap` over its folds, and a p-value for each of `TESTS`."""
    folds = tables.folds
    folds = folds[(folds["bags"] == min(options.bags)) & (folds["bag"] == 0)]
    folds = at_usual_size(folds, sizes_tried(tables.stability))
    folds = folds.set_index([*CASE, "repeat", "fold"])
    share = folds["n_correct"] / folds["n_test"]
    gaps = share[folds["protocol"] == "all"] - share[folds["protocol"] == "part"]
    rows = []
    for case, own in gaps.groupby(CASE, observed=True):
        by_fold = own.sort_index().to_numpy().reshape(options.repeats, -1)
        each, by_repeat = by_fold.ravel(), by_fold.mean(axis=1)
        rows.append(
            dict(zip(CASE, case, strict=True))
            | {
                "gap": each.mean(),
                "p_t": paired_tests.paired_t(each),
                "p_wilcoxon": paired_tests.wilcoxon(each),
                "p_t_by_repeat": paired_tests.paired_t(by_repeat),
                "p_wilcoxon_by_repeat": paired_tests.wilcoxon(by_repeat),
                "p_corrected_t": paired_tests.corrected_t(each, by_fold.shape[1]),
            }
        )
    table = pd.DataFrame(rows)
    return table.assign(**{f"p_{CORRECTED}": paired_tests.holm(table["p_corrected_t"])})


def tallies(cases: pd.DataFrame) -> pd.DataFrame:
    """For each test, classifier and selector, the sets on which ALL wins, ties and loses."""
    parts = []
    for test in TESTS:
        sign = np.sign(cases["gap"]) * (cases[f"p_{test}"] < LEVEL)
        counts = cases.assign(test=test, wins=sign > 0, ties=sign == 0, losses=sign < 0)
        parts.append(counts.groupby(["test", "classifier", "selector"], sort=False)[OUTCOMES].sum())
    return pd.concat(parts).reset_index()
