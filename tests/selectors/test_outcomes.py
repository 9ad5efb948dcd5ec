import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import gpufs
from gpufs.core.outcome import Classes, Numbers, Survival
from gpufs.selectors.inputs import outcome_of


def records(event, time, names=("event", "time")):
    return np.rec.fromarrays([np.array(event), np.array(time)], names=names)


@pytest.mark.parametrize(
    ("y", "kind"),
    [
        (["a", "b", "a"], Classes),
        ([True, False, True], Classes),
        ([3.0, 7.0, 3.0], Classes),
        (np.arange(260) % 26, Classes),
        ([0.5, 1, 1], Numbers),
        (np.arange(12), Numbers),
        (np.arange(400.0) % 40, Numbers),
        (pd.Series([0.5, 1, 2], dtype="Float64"), Numbers),
        (records([1, 0], [0, 2]), Survival),
        (records([True, False], [3, 2.5], ("Status", "Days")), Survival),
    ],
)
def test_the_kind_of_y(y, kind):
    assert type(outcome_of(y)) is kind


def test_the_fields_of_survival_are_read_by_name():
    outcome = outcome_of(records([1.0, 0.0], [0, 1], ("time", "event")))
    assert_array_equal(outcome.time, [1, 0])
    assert_array_equal(outcome.event, [False, True])


def test_a_taker_of_one_kind_reads_whole_numbers_as_that_kind():
    assert type(outcome_of([0, 1, 2, 1], (Numbers,))) is Numbers
    assert type(outcome_of(np.arange(400.0) % 40, (Classes,))) is Classes


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([0.5, np.nan, 2], "target is missing"),
        ([0.5, np.inf, 2], "infinite in row 1"),
        ([0.5, 0.5], "same value"),
        (records([1, 2], [1, 2]), "true or 1"),
        (records([1, 0], [1, -2]), "negative in row 1"),
        (records([1, 0], [1, np.nan]), "time is missing"),
        (records([0, 0], [1, 2]), "No sample has the event"),
        (records([1, 0], [1, 2], ("a", "b")), "fields event and time"),
    ],
)
def test_bad_outcomes(y, message):
    with pytest.raises(gpufs.InputError, match=message):
        outcome_of(y)


def test_a_selector_of_classes_refuses_survival():
    y = records([1, 0, 1, 1], [1, 2, 3, 4])
    with pytest.raises(gpufs.InputError, match="takes classes, but y is a time to an event"):
        gpufs.Bagging(gpufs.ReliefF(1)).fit(np.eye(4), y)
