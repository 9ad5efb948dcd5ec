"""New samples on the training scale and on others."""

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from signature_sets import PLAIN, frame_of, planted

import gpufs

pytestmark = pytest.mark.filterwarnings("ignore::gpufs.GpufsWarning")
OFFSETS = np.random.default_rng(9).normal(size=120)
PLATFORMS = {
    "shifted": lambda X: X + 1.5,
    "stretched": lambda X: 4 * X,
    "shrunk": lambda X: X / 10 - 3,
    "standardised": lambda X: 0.3 * (X - X.mean()) / X.std(),
    "own offsets": lambda X: X * np.exp(OFFSETS[::-1] / 3) + 3 * OFFSETS,
    "unlogged": lambda X: 2 ** (X + 8),
}


@pytest.fixture(scope="module")
def model():
    return gpufs.find_signature(planted(effect=3, sizes=(30, 30)), **PLAIN).model


@pytest.mark.parametrize("sizes", [(30, 30), (51, 9), (9, 51)])
@pytest.mark.parametrize("platform", PLATFORMS)
def test_another_platform_is_called_as_the_training_one_is(model, platform, sizes):
    cohort = planted(1, effect=3, sizes=sizes)
    with pytest.warns(gpufs.GpufsWarning, match="aligned"):
        calls = model.predict(PLATFORMS[platform](frame_of(cohort)))
    assert np.mean(calls["predicted"] == model.predict(cohort)["predicted"]) >= 0.95


def test_the_mix_of_several_classes_is_followed():
    def drawn(seed, sizes):
        codes = np.repeat(np.arange(3), sizes)
        X = np.random.default_rng(seed).normal(size=(len(codes), 120))
        X[:, :12] += 3 * (np.arange(12) // 4 == codes[:, None])
        return X, np.array(["a", "b", "c"])[codes]

    model = gpufs.find_signature(gpufs.Dataset(*drawn(0, [20] * 3)), **PLAIN | {"k": 12}).model
    X, y = drawn(1, [45, 10, 5])
    assert np.mean(model.predict(2 * X + 3 * OFFSETS)["predicted"] == y) >= 0.95


@pytest.mark.filterwarnings("error::gpufs.GpufsWarning")
@pytest.mark.parametrize("seed", range(1, 4))
def test_on_the_training_scale_no_call_depends_on_the_other_samples(model, seed):
    frame = frame_of(planted(seed, effect=3, sizes=(30, 30)))
    together = model.predict(frame)
    for rows in ([0], [59], [1, 2, 3], range(30), range(30, 60), range(27, 60)):
        apart = model.predict(frame.iloc[list(rows)]).set_axis(list(rows))
        assert_frame_equal(apart, together.iloc[list(rows)])


def test_a_class_that_varies_less_than_the_others_is_on_the_training_scale():
    data, cohort = (planted(seed, effect=3, sizes=(40, 40)) for seed in (0, 1))
    for own in (data, cohort):
        own.X[:40] *= 0.3
    model = gpufs.find_signature(data, **PLAIN).model
    assert not model.call(model.intake.read(cohort.X[:40])).is_aligned


@pytest.mark.parametrize("n_samples", [1, 2, 9])
def test_too_few_samples_on_another_scale_get_no_call(model, n_samples):
    frame = frame_of(planted(1, effect=3))[16 : 16 + n_samples] + 5
    with pytest.warns(gpufs.GpufsWarning, match=f"10 samples or more, not {n_samples}"):
        calls = model.predict(frame)
    assert (calls["predicted"] == "").all()
    assert calls.iloc[:, 2:].isna().all(axis=None)


def test_a_saved_model_aligns_alike_and_leaves_gaps_empty(model, tmp_path):
    frame = frame_of(planted(1, effect=3)).iloc[:, 1:] * 2 + 5
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.05)
    frame.iloc[3] = np.nan
    calls = model.predict(frame)
    assert list(np.flatnonzero(calls["predicted"] == "")) == [3]
    assert_frame_equal(gpufs.load_model(model.save(tmp_path)).predict(frame), calls)
