import numpy as np
import pandas as pd
import pytest
from scipy import stats

from rse.experiments import significance


def test_the_constants_of_demsars_table():
    constants = [significance.nemenyi_q(k) for k in (2, 3, 5, 10)]
    assert constants == pytest.approx([1.960, 2.343, 2.728, 3.164], abs=1e-3)
    assert significance.constants(5, 10).to_numpy() == pytest.approx(
        np.array([[2.728, 0.05, 1.93], [2.1, 0.22, 1.48]]), abs=5e-3
    )


def test_rows_are_blocks_and_rank_one_is_best():
    scores = pd.DataFrame([[0.9, 0.8, 0.7]] * 6, columns=list("abc"))
    ranking = significance.rank_methods(scores)
    assert ranking.ranks.tolist() == [1, 2, 3]
    assert ranking.friedman == pytest.approx(np.exp(-6))  # χ² = 12 on two degrees of freedom
    assert ranking.nemenyi.at["a", "c"] == pytest.approx(significance.nemenyi_alpha(2 * 3**0.5, 3))
    assert ranking.nemenyi.at["a", "c"] < 0.05 < ranking.nemenyi.at["a", "b"]
    with pytest.raises(ValueError, match="gaps"):
        significance.rank_methods(scores.mask(scores == 0.7))


def test_iman_and_davenports_form():
    scores = pd.DataFrame(np.random.default_rng(0).random((8, 6)) + np.arange(6) / 8)
    chi2 = stats.friedmanchisquare(*scores.to_numpy().T)
    ranking, f = significance.rank_methods(scores), 7 * chi2[0] / (8 * 5 - chi2[0])
    assert (ranking.test, ranking.friedman) == ("Friedman", pytest.approx(chi2.pvalue))
    assert ranking.iman_davenport == pytest.approx(stats.f.sf(f, 5, 5 * 7))
    assert ranking.critical_difference == pytest.approx(2.850 * (42 / 48) ** 0.5, abs=1e-3)
    assert significance.constants(6, 8).index.tolist() == ["computed"]
    assert significance.rank_methods(scores * 0).iman_davenport == 1
    assert significance.rank_methods(scores * 0 + np.arange(6)).iman_davenport < 1e-12


def test_two_methods_get_wilcoxons_test():
    ranking = significance.rank_methods(pd.DataFrame({"a": np.arange(1, 7) / 10, "b": 0.0}))
    assert (ranking.test, ranking.ranks.tolist()) == ("Wilcoxon", [1, 2])
    assert ranking.friedman == ranking.nemenyi.at["a", "b"] == pytest.approx(2 / 2**6)


def test_planned_comparisons():
    lead = np.arange(1, 7) / 100
    scores = pd.DataFrame({"a": 0.5 + lead, "b": 0.5, "c": 0.5})
    ahead, level = significance.compare(scores, [("a", "b"), ("b", "c")]).to_dict("records")
    interval = stats.ttest_1samp(100 * lead, 0).confidence_interval()
    assert [ahead["lead"], ahead["low"], ahead["high"]] == pytest.approx([3.5, *interval])
    assert ahead["p"] == pytest.approx(2 * 2 / 2**6)  # six wins of six, doubled by Holm
    assert ahead["within 1"] < 0.02
    assert (level["p"], level["within 1"]) == (1, 1)
