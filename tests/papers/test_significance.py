import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from gpufs.metrics.paired_tests import corrected_t, holm, paired_t, wilcoxon

TESTS = [paired_t, wilcoxon, lambda differences: corrected_t(differences, 10)]


@pytest.mark.parametrize("n", [2, 5, 30, 100])
def test_paired_t_is_scipys(n):
    one, other = np.random.default_rng(n).normal(size=(2, n))

    assert_allclose(paired_t(one - other), stats.ttest_rel(one, other).pvalue, rtol=1e-9)


def test_corrected_t_shrinks_scipys_statistic_by_the_overlap():
    differences = np.random.default_rng(0).normal(0.3, 1, size=100)
    t = stats.ttest_1samp(differences, 0).statistic / np.sqrt(1 + 100 / 9)

    assert_allclose(corrected_t(differences, 10), 2 * stats.t.sf(abs(t), 99), rtol=1e-9)


def test_repeating_the_same_folds_fools_only_the_plain_test():
    differences = np.array([3, -1, 2, 0, -2, 1, 1, -1, 2, 0]) / 7

    assert paired_t(np.tile(differences, 100)) < 1e-6
    assert corrected_t(np.tile(differences, 100), 10) > 0.05


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("n", "method"), [(1, "exact"), (6, "exact"), (50, "exact"), (51, "approx")]
)
def test_wilcoxon_is_scipys(n, method, seed):
    differences = np.random.default_rng(seed).normal(0.3, 1, size=n)

    assert_allclose(wilcoxon(differences), stats.wilcoxon(differences, method=method).pvalue)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("n", "method"), [(8, stats.PermutationMethod()), (200, "approx")])
def test_wilcoxon_is_scipys_with_ties_and_zeros_that_rounding_would_hide(n, method, seed):
    one, other = np.random.default_rng(seed).integers(3, 8, size=(2, n))
    whole = (one - other)[one != other]

    assert_allclose(wilcoxon(one / 7 - other / 7), stats.wilcoxon(whole, method=method).pvalue)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("test", TESTS)
@pytest.mark.parametrize("differences", [[], [0.25], [0.0] * 100, [0.1 + 0.2 - 0.3] * 100])
def test_no_evidence_gives_a_p_of_one(test, differences):
    assert test(differences) == 1


@pytest.mark.filterwarnings("error")
def test_a_constant_difference():
    differences = np.arange(1, 11) / 7 - np.arange(10) / 7

    assert paired_t(differences) == corrected_t(-differences, 10) == 0
    assert wilcoxon(differences) == wilcoxon(-differences) == 2 / 2**10


def test_holm_on_a_worked_example_with_ties():
    adjusted = holm([0.04, 0.01, 0.6, 0.01, 0.03, 0.9])

    assert_allclose(adjusted, [0.12, 0.06, 1, 0.06, 0.12, 1])
    assert holm([]).size == 0
