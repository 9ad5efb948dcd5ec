"""`elastic_net_path` beside glmnet's recorded fits, from scripts/glmnet_reference.R."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from slow_penalised import objective, survival

import gpufs

RECORDED = Path(__file__).parents[1] / "reference" / "glmnet.json.gz"
CASES = json.loads(gzip.decompress(RECORDED.read_bytes()))["cases"]
every_case = pytest.mark.parametrize("case", CASES, ids=[case["family"] for case in CASES])


def table_of(case):
    y = np.array(case["y"])
    return case["family"], np.array(case["X"]), survival(*y.T) if y.ndim == 2 else y


@every_case
def test_every_objective_is_glmnets_or_better(case):
    family, X, y = table_of(case)
    for fit in case["fits"]:
        counts, l1_ratio = fit["counts"], fit["l1_ratio"]
        path = gpufs.elastic_net_path(X, y, family, l1_ratio, fit["lambdas"], [counts])
        drawn = family, X.repeat(counts, axis=0), y.repeat(counts)
        assert len(fit["steps"]) > 50
        for i, step in enumerate(fit["steps"]):
            coef = np.zeros((len(step["intercept"]), X.shape[1]))
            np.put(coef, step["places"], step["coef"])
            penalty = path.lambdas[i], l1_ratio
            ours = objective(*drawn, path.coef(0, i), path.intercept(0, i), *penalty)
            theirs = objective(*drawn, coef, np.array(step["intercept"]), *penalty)
            assert ours <= theirs * (1 + 1e-9)
            if i > 0:  # for ridge, glmnet's first fit is that of an infinite lambda
                assert ours >= theirs * (1 - 1e-4)  # or else the two minimise different things


@every_case
def test_the_default_lambdas_are_glmnets(case):
    family, X, y = table_of(case)
    for fit in case["fits"]:
        path = gpufs.elastic_net_path(X, y, family, fit["l1_ratio"], counts=[fit["counts"]])
        assert len(path.lambdas) == 100
        assert_allclose(path.lambdas[: len(fit["lambdas"])], fit["lambdas"], rtol=1e-6)
