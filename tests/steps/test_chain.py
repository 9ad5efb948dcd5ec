"""The counts contract of every step, and how chains are named, joined and stored."""

import json
from dataclasses import dataclass, replace

import numpy as np
import pytest
from chains import apply, columns_of, count_table, learn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, VarianceThreshold
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.random_projection import GaussianRandomProjection
from tables import random_counts

from gpufs.backend import device_of
from gpufs.core.outcome import Classes
from gpufs.core.rows import Rows, is_storable
from gpufs.errors import GpufsWarning, InputError
from gpufs.steps import STEPS, Step
from gpufs.steps.chain import Chain, LearnedChain, StoredStep

STORABLE = [
    *STEPS,
    [STEPS["thin"](1000), "normalise_counts"],
    ["filter_counts", "tmm", "log_cpm"],
    StandardScaler(copy=False),
    ["log2", make_pipeline(VarianceThreshold(1), MinMaxScaler(), SimpleImputer())],
    [SimpleImputer(), SelectKBest(k=5)],
    make_pipeline(SimpleImputer(), StandardScaler(), PCA(3, whiten=True)),
]
OTHERS = [[KNNImputer(), GaussianRandomProjection(4)], FunctionTransformer(np.sqrt)]
CATEGORICAL = [0, 17]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore:Features .* constant")


@dataclass(frozen=True)
class Centre(Step):
    share: float = 1.0

    def learn(self, rows):
        return {"mean": device_of(rows.X).xp.mean(rows.X, axis=0), "n_rows": rows.X.shape[0]}

    def apply(self, state, X):
        return X - self.share * device_of(X).put(state["mean"])


@dataclass(frozen=True)
class FirstTwo(Step):
    def apply(self, state, X):
        return X[:, :2]


def label(transform):
    return "+".join(Chain.parse(transform).names)


def assert_same_states(actual, expected):
    for ours, theirs in zip(actual.states, expected.states, strict=True):
        assert ours.keys() == theirs.keys()
        for name in ours.keys() - {"fitted"}:
            assert_array_equal(ours[name], theirs[name])


@pytest.mark.parametrize("transform", [*STORABLE, *OTHERS, Centre()], ids=label)
@pytest.mark.parametrize("seed", [0, 1])
def test_the_counts_contract(transform, seed):
    X, y = count_table(seed, missing=0.05 * seed)
    original, categorical = X.copy(), CATEGORICAL * seed
    for counts in random_counts(seed, y, 3)[1:]:
        learned, values = learn(transform, X, y, counts, categorical)
        assert (values.flags.c_contiguous, values.dtype) == (True, np.float64)
        assert values.shape == (len(X), len(learned.outputs.names))
        assert_array_equal(X, original)

        repeated = X.repeat(counts, axis=0), y.repeat(counts)
        plain, plain_values = learn(transform, *repeated, categorical=categorical)
        assert_same_states(learned, plain)
        assert_allclose(values.repeat(counts, axis=0), plain_values, atol=1e-9)

        held_out = counts == 0
        assert held_out.any()
        other = np.where(held_out[:, None], 50 * count_table(99)[0], X)
        changed, changed_values = learn(transform, other, y ^ held_out, counts, categorical)
        assert_same_states(learned, changed)
        assert_allclose(changed_values[~held_out], values[~held_out], atol=1e-9)

    alone = np.concatenate([apply(learned, row[None]) for row in X])
    assert_allclose(alone, values, atol=1e-9)


@pytest.mark.parametrize("name", STEPS)
def test_learning_and_applying_at_once_changes_nothing(name):
    X, y = count_table(3, missing=0.05)
    step, outcome, counts = STEPS[name](), Classes.of(y), random_counts(3, y)[2]
    state = step.learn(Rows.drawn(X, outcome, columns_of(X).n_levels, counts))
    assert_array_equal(step.learn_and_apply(X, outcome, counts)[1], step.apply(state, X))


@pytest.mark.parametrize("transform", STORABLE, ids=label)
def test_a_stored_chain_gives_the_same_values(transform):
    X, y = count_table(4, missing=0.05)
    learned, values = learn(transform, X, y, categorical=CATEGORICAL)
    steps = []
    for step in learned.stored():
        state = {name: part.tolist() for name, part in step.state.items()}
        name, parameters, state = json.loads(json.dumps([step.name, step.parameters, state]))
        steps.append(StoredStep(name, parameters, {k: np.array(v) for k, v in state.items()}))
    restored = LearnedChain.restore(steps, learned.inputs)
    assert_array_equal(apply(restored, X), values)
    assert_array_equal(restored.outputs.names, learned.outputs.names)
    assert_array_equal(restored.outputs.n_levels, learned.outputs.n_levels)
    assert restored.chain.mixes_columns == learned.chain.mixes_columns


@pytest.mark.parametrize(
    "transform", ["tmm", "filter_counts", "normalise_counts", "quantile", PCA(2)], ids=label
)
def test_a_damaged_step_is_not_restored(transform):
    learned, _ = learn(transform, *count_table(5))
    [step] = learned.stored()
    damaged = [replace(step, name="os.system"), replace(step, parameters={"new": 1})]
    for name, part in step.state.items():
        others = {key: value for key, value in step.state.items() if key != name}
        damaged.append(replace(step, state=others))
        for wrong in (np.append(part, 10**6), part[None], part.astype(str)):
            damaged.append(replace(step, state=others | {name: wrong}))
    for wrong_step in damaged:
        with pytest.raises((ValueError, KeyError, TypeError)):
            LearnedChain.restore([wrong_step], learned.inputs)


def test_a_users_step_is_stored_once_it_is_registered(monkeypatch):
    X, _ = count_table(0)
    learned, values = learn(Centre(0.5), X)
    assert is_storable(learned.states[0])
    with pytest.raises(InputError, match=r"Centre can't be stored.*not registered"):
        learned.stored()
    monkeypatch.setitem(STEPS, "centre", Centre)
    assert_array_equal(apply(LearnedChain.restore(learned.stored(), learned.inputs), X), values)


def test_categorical_columns_pass_through_in_their_places():
    X, y = count_table(6)
    learned, values = learn(["filter_counts", "log_cpm"], X, y, categorical=CATEGORICAL)
    places = np.array([int(name[1:]) for name in learned.outputs.names])
    is_categorical = learned.outputs.n_levels > 0
    assert list(places) == sorted(places)
    assert list(places[is_categorical]) == CATEGORICAL
    assert_array_equal(values[:, is_categorical], X[:, CATEGORICAL])
    expected = learn(["filter_counts", "log_cpm"], np.delete(X, CATEGORICAL, axis=1), y)[1]
    assert_array_equal(values[:, ~is_categorical], expected)
    learned, _ = learn(PCA(2), X, categorical=CATEGORICAL)
    assert list(learned.outputs.names) == ["g0", "g17", "pca0", "pca1"]


@pytest.mark.parametrize("last", [[], [SimpleImputer()]])
def test_a_chain_that_does_not_mix_columns_takes_whole_columns_missing(last):
    X, y = count_table(7)
    learned, values = learn(["filter_counts", "log2", StandardScaler(), *last], X, y)
    assert not learned.chain.mixes_columns
    X[:, ::2] = np.nan
    is_given = learned.states[0]["kept_columns"] % 2 == 1
    expected = np.where(is_given, values, 0 if last else np.nan)
    assert_allclose(apply(learned, X), expected, atol=1e-12)


def test_names_are_parsed():
    assert not any(map(Chain.parse, [None, "none", [], ["None"]]))
    assert Chain.parse("AUTO").has_auto
    tuned = {"filter_counts": STEPS["filter_counts"](min_count=3)}
    chain = Chain.parse(["Filter-Counts", STEPS["rank"](), Centre(), PCA()], tuned)
    assert chain.names == ("filter_counts", "rank", "Centre", "PCA")
    assert chain.parameters()[0]["parameters"]["min_count"] == 3
    assert Chain.parse(make_pipeline(StandardScaler(), PCA())).names == ("Pipeline",)
    with pytest.raises(InputError, match="Did you mean 'quantile'"):
        Chain.parse("quantil")
    with pytest.raises(InputError, match=r"Give an instance: Centre\(\)"):
        Chain.parse(Centre)


def test_log_cpm_does_not_undo_tmm():
    assert Chain.parse(["tmm", "log_cpm"]) == Chain.parse(["tmm", "log2"])
    assert Chain.parse("tmm") + Chain.parse("log_cpm") == Chain.parse(["tmm", "log2"])


def test_a_step_for_counts_warns_if_it_comes_too_late():
    with pytest.warns(GpufsWarning, match="filter_counts is meant for raw counts"):
        Chain.parse(["log_cpm", "filter_counts"])


def test_a_chain_is_split_at_the_first_step_that_learns():
    once, in_folds = Chain.parse(["log2", FirstTwo(), Centre(), "rank"]).split()
    assert (once.names, in_folds.names) == (("log2", "FirstTwo"), ("Centre", "rank"))
    assert (once.uses_outcome, in_folds.uses_outcome) == (False, True)
    assert not any(Chain.parse(name).uses_outcome for name in STEPS)
    assert Chain.parse("clr").split() == (Chain.parse("clr"), Chain())


def test_parameters_are_json_and_tell_transformers_apart():
    def described(k):
        pipeline = make_pipeline(SimpleImputer(), FunctionTransformer(np.sqrt), SelectKBest(k=k))
        return json.dumps(Chain.parse(["clr", pipeline]).parameters(), allow_nan=False)

    assert described(3) == described(np.int64(3)) != described(4)
    assert "0x" not in described(3)


def test_a_step_that_drops_columns_must_say_so():
    with pytest.raises(InputError, match=r"FirstTwo gave the shape .* kept_columns"):
        learn(FirstTwo(), count_table(0)[0])
