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


def results(leads, share=0.3):
    """As `compare` gives them, from each dataset's leads of a over b."""
    rows = [
        (f"d{i}", method, repeat, 0.5 + lead * (method == "a"))
        for i, own in enumerate(leads)
        for repeat, lead in enumerate(own)
        for method in "ab"
    ]
    table = pd.DataFrame(rows, columns=["dataset", "method", "repeat", "accuracy"])
    table.attrs = {} if share is None else {"test_share": share}
    return table


def test_one_dataset_gets_nadeau_and_bengios_test():
    # The mean is -23 and the variance 4, so the error is √(4 (1/3 + 3/7)) = 1.746.
    said = significance.conclusion(results([[-0.21, -0.23, -0.25]]), "a", "b")
    assert said.startswith("a loses to b: its lead is -23.0 points (95% interval -30.5 to -15.5")
    assert f"p = {2 * stats.t.sf(23 / 1.746, 2):.3f}" in said
    assert "cannot be told" in significance.conclusion(results([[0.01, 0.02, 0.04]]), "a", "b")
    assert "cannot be told" in significance.conclusion(results([[0, 0]]), "a", "b")
    for untestable in (results([[0.2]]), results([[0.2, 0.3]], share=0.0)):
        assert "cannot be tested" in significance.conclusion(untestable, "a", "b")
    with pytest.raises(ValueError, match="give test_share"):
        significance.conclusion(results([[0.2, 0.3]], share=None), "a", "b")


@pytest.mark.parametrize(("n", "words"), [(2, "too few"), (5, "too few"), (6, "a beats b")])
def test_too_few_datasets_are_said_to_be(n, words):
    leads = [[0.1 + i / 100] for i in range(n)]
    assert words in significance.conclusion(results(leads), "a", "b")
    scores = pd.DataFrame({"a": np.ravel(leads), "b": 0.0})
    assert significance.rank_methods(scores).too_few == (n < 6)


@pytest.mark.parametrize(("n", "k"), [(1, 3), (2, 3), (3, 3), (2, 7), (3, 7)])
def test_a_ranking_is_of_too_few_exactly_when_full_agreement_would_not_do(n, k):
    ranking = significance.rank_methods(pd.DataFrame([np.arange(k)] * n))
    assert ranking.too_few == (ranking.nemenyi.min(axis=None) >= 0.05)
