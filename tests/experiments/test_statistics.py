"""Published values are from Demšar, "Statistical Comparisons of Classifiers over Multiple Data
Sets", JMLR 7, 2006."""

from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from rse.experiments import statistics


def test_nemenyis_constants_and_critical_difference_are_demsars():
    constants = [statistics.nemenyi_q(k) for k in (2, 3, 4, 5, 10)]
    assert constants == pytest.approx([1.960, 2.343, 2.569, 2.728, 3.164], abs=1e-3)
    assert statistics.nemenyi_q(4, 0.10) == pytest.approx(2.291, abs=1e-3)
    assert statistics.nemenyi_alpha(2.291, 4) == pytest.approx(0.10, abs=1e-3)
    assert statistics.critical_difference(4, 14) == pytest.approx(1.25, abs=5e-3)
    assert statistics.critical_difference(4, 14, 2.291) == pytest.approx(1.12, abs=5e-3)


def leads_with_lost_sum(n, lost):
    """Leads of sizes 1 to n, of which those that are lost add up to `lost`."""
    leads = np.arange(1, n + 1)
    for size in range(n, 0, -1):
        if size <= lost:
            leads[size - 1] = -size
            lost -= size
    return leads


@pytest.mark.parametrize(("n", "critical"), [(6, 0), (8, 3), (10, 8), (14, 21), (20, 52), (25, 89)])
def test_wilcoxons_critical_values(n, critical):
    at, past = (statistics.wilcoxon(leads_with_lost_sum(n, critical + i)) for i in (0, 1))
    assert at <= 0.05 < past


@pytest.mark.parametrize("seed", range(5))
def test_with_ties_wilcoxons_p_is_that_of_trying_every_sign(seed):
    leads = np.random.default_rng(seed).integers(-2, 4, 11)
    differing = leads[leads != 0]
    ranks = stats.rankdata(np.abs(differing))
    sums = np.array(list(product([-1, 1], repeat=len(ranks)))) @ ranks
    expected = np.mean(np.abs(sums) >= abs(np.sign(differing) @ ranks))
    assert statistics.wilcoxon(leads) == pytest.approx(expected)
    assert statistics.wilcoxon(-leads) == pytest.approx(expected)


def test_equal_leads_give_the_sign_test():
    assert statistics.wilcoxon([1] * 11 + [-1] * 3) == pytest.approx(0.0574, abs=1e-4)
    assert statistics.wilcoxon([1, -2, -3, -4]) == statistics.wilcoxon([-1, 2, 3, 4]) == 4 / 16
    assert statistics.wilcoxon([0, 0]) == statistics.wilcoxon([1, -1]) == 1


def test_friedmans_test_and_iman_and_davenports_form():
    scores = pd.DataFrame(np.random.default_rng(0).random((8, 6)) + np.arange(6) / 8)
    mean_ranks = scores.rank(axis=1).mean()
    chi2 = 12 * 8 / (6 * 7) * ((mean_ranks**2).sum() - 6 * 7**2 / 4)
    f = 7 * chi2 / (8 * 5 - chi2)
    expected = stats.chi2.sf(chi2, 5), stats.f.sf(f, 5, 5 * 7)
    assert statistics.friedman(scores) == pytest.approx(expected)
    assert statistics.friedman(scores * 0) == (1, 1)


def test_blocks_that_agree_could_do_so_by_chance():
    assert statistics.friedman(pd.DataFrame([[1, 2, 3]])) == (1, 1)
    assert statistics.friedman(pd.DataFrame([[1, 2, 3]] * 2)) == pytest.approx((1 / 6, 1 / 6))
    assert statistics.friedman(pd.DataFrame([range(7)] * 3))[1] * 5040**2 == pytest.approx(1)


@pytest.mark.parametrize(
    "rows",
    [
        [[1, 2, 3], [1, 3, 2], [1, 2.5, 2.5], [2, 1, 3]],
        [[1, 2, 3], [1, 3, 2], [1, 2, 3], [1, 3, 2], [3, 1, 2]],
        [[1, 2, 3, 4], [1, 3, 4, 2], [2, 3, 1, 4]],
    ],
)
def test_a_small_table_gets_the_chance_of_shuffled_ranks(rows):
    ranks = np.array(rows)
    agreement = [(np.sum(rows, 0) ** 2).sum() for rows in product(*map(permutations, ranks))]
    expected = np.mean(np.array(agreement) >= (ranks.sum(0) ** 2).sum())
    assert statistics.friedman(pd.DataFrame(ranks)) == pytest.approx((expected, expected))


def test_the_interval_and_the_t_test_are_scipys():
    leads = [0.5, -1, 2, 4, 3]
    peer = stats.ttest_1samp(leads, 0)
    assert statistics.mean_interval(leads) == pytest.approx(tuple(peer.confidence_interval()))
    assert statistics.t_test(leads) == pytest.approx(peer.pvalue)
    assert statistics.standard_error(leads) == pytest.approx(stats.sem(leads))
    assert statistics.t_test([1, 3]) == pytest.approx(stats.ttest_1samp([1, 3], 0).pvalue)
    assert np.isnan(statistics.t_test([2, 2]))


def test_nadeau_and_bengios_correction():
    # The variance is 4, so the error is √(4 (1/3 + 3/7)), and t has two degrees of freedom.
    leads = [-21, -23, -25]
    assert statistics.standard_error(leads, 0.3) == pytest.approx(1.7457, abs=1e-4)
    assert statistics.mean_interval(leads, 0.3) == pytest.approx((-30.511, -15.489), abs=1e-3)
    assert statistics.t_test(leads, 0.3) == pytest.approx(0.00571, abs=1e-5)


def test_equivalence_is_the_worse_of_two_one_sided_tests():
    leads = np.array([0.1, 0.3, -0.1, 0.4, 0.2, 0.5])
    expected = stats.ttest_1samp(leads, 0.5, alternative="less").pvalue
    assert statistics.equivalence(leads, 0.5) == pytest.approx(expected)
    assert statistics.equivalence(-leads, 0.5) == pytest.approx(expected)
    assert statistics.equivalence([0, 0, 0], 0.5) == 0


def test_holms_correction():
    assert statistics.holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])


def test_wilsons_interval_is_scipys():
    expected = stats.binomtest(81, 263).proportion_ci(method="wilson")
    assert statistics.wilson_interval(81 / 263, 263) == pytest.approx(tuple(expected))


def test_mcnemars_test_is_exact_for_leads_of_one_size():
    assert statistics.mcnemar([0, 0]) == 1
    assert statistics.mcnemar([2] * 5 + [-2] + [0] * 9) == pytest.approx(2 * 7 / 64)
    assert statistics.mcnemar([4] * 4 + [-1] * 8) == pytest.approx(2 * stats.norm.sf(8 / 72**0.5))


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_auc_by_row_has_scikit_learns_mean_and_the_bootstraps_error(n_classes):
    rng = np.random.default_rng(0)
    true = rng.integers(n_classes + 1, size=300) % n_classes
    truth = np.eye(n_classes)[true]
    chances = (truth + rng.normal(size=truth.shape)).round()  # a tree has many ties
    if n_classes == 2:
        chances[:, 0] = -chances[:, 1]
    found = statistics.auc_by_row(pd.DataFrame(chances), pd.Series(true))
    assert found.mean() == pytest.approx(roc_auc_score(truth, chances, average="weighted"))
    draws = rng.integers(300, size=(200, 300))
    again = [roc_auc_score(truth[i], chances[i], average="weighted") for i in draws]
    assert found.sem() == pytest.approx(np.std(again), rel=0.15)


@pytest.mark.parametrize(("n_blocks", "expected"), [(2, 1 / 6), (3, 1 / 36), (7, 6.0**-6)])
def test_one_method_wins_every_block_and_five_tie(n_blocks, expected):
    scores = pd.DataFrame([[1, 0, 0, 0, 0, 0]] * n_blocks)
    assert statistics.friedman(scores)[1] == pytest.approx(expected)
