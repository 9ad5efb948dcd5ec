import json
from pathlib import Path

import numpy as np
import pytest

import gpufs
from gpufs.metrics.stability import MEASURES

REFERENCE = json.loads((Path(__file__).parents[1] / "reference/stability.json").read_text())


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("case", REFERENCE["collections"], ids=lambda case: case["name"])
def test_published_implementations_agree(case, measure):
    masks = [np.isin(np.arange(case["n_features"]), subset) for subset in case["subsets"]]
    if case["expected"][measure] is None:
        with pytest.raises(gpufs.InputError, match="one size"):
            gpufs.stability(masks, measure)
    else:
        assert gpufs.stability(masks, measure) == pytest.approx(
            case["expected"][measure], abs=1e-12
        )


def test_random_subsets_score_zero_by_nogueira():
    masks = np.random.default_rng(0).random((200, 300)) < 0.3
    assert abs(gpufs.stability(masks)) < 0.01


def test_selecting_everything_leaves_nogueira_undefined():
    assert np.isnan(gpufs.stability(np.ones((3, 4), bool)))
    assert gpufs.stability(np.ones((3, 4), bool), "jaccard") == 1


@pytest.mark.parametrize("masks", [[[0, 3], [1, 2]], [[0, 1], [1]], [True, False], [[True, False]]])
def test_anything_but_masks_is_refused(masks):
    with pytest.raises(gpufs.InputError, match="rows of booleans"):
        gpufs.stability(masks)


def test_a_misspelt_measure_gets_the_nearest():
    with pytest.raises(gpufs.InputError, match="Did you mean 'jaccard'"):
        gpufs.stability(np.eye(2), "jacard")
