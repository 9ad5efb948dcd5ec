"""Shuffles of numbers and of times to an event."""

import numpy as np
import pytest

from gpufs.core.exchanges import Exchanges
from gpufs.core.outcome import Numbers, Survival
from gpufs.core.permutations import Permutations


@pytest.mark.parametrize("seed", range(24))
def test_the_count_is_that_of_the_labellings_that_shuffles_reach(seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(0, 3, 6)
    outcome = Numbers.of(values) if seed % 2 else Survival.of(values // 2, values % 2)
    groups = rng.permutation(6) // 2 if seed % 3 else rng.integers(0, 4, 6)
    batches = rng.integers(0, 2, 6) if seed % 5 < 2 else None
    exchanges = Exchanges.of(outcome, groups, batches)
    drawn = {tuple(values[exchanges.shuffled(rng)]) for _ in range(600)}
    assert exchanges.n_distinct == len(drawn)
    every = Permutations(exchanges, seed, 999)
    assert {tuple(values[every[n]]) for n in range(len(drawn))} == drawn


def test_a_patients_values_move_together_and_stay_in_their_batch():
    rng = np.random.default_rng(0)
    patient = rng.permutation(np.repeat(np.arange(12), [2, 3] * 6))
    batch = patient // 6
    outcome = Numbers.of(patient + rng.random(len(patient)))
    sources = Exchanges.of(outcome, patient, batch).shuffled(rng)
    assert sorted(sources) == list(range(len(patient)))
    assert np.array_equal(batch[sources], batch)
    assert len(set(zip(patient, patient[sources], strict=True))) == 12
    assert np.any(patient[sources] != patient)


def test_distinct_values_have_every_order():
    assert Exchanges.of(Numbers.of([3.1, 0.2, 7.0, 1.5])).n_distinct == 24
