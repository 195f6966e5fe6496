import numpy as np
import pandas as pd
import pytest
from scipy import stats

from rse.experiments import significance, statistics


def test_the_papers_constant_stands_beside_the_right_one():
    expected = np.array([[2.728, 0.05, 1.93], [2.1, 0.22, 1.48]])
    assert significance.constants(5, 10).to_numpy() == pytest.approx(expected, abs=5e-3)
    assert significance.constants(6, 8).index.tolist() == ["computed"]


def test_rows_are_blocks_and_rank_one_is_best():
    scores = pd.DataFrame([[0.9, 0.8, 0.7]] * 6, columns=list("abc"))
    ranking = significance.rank_methods(scores)
    assert ranking.ranks.tolist() == [1, 2, 3]
    assert ranking.test == "Friedman"
    assert ranking.friedman == pytest.approx(np.exp(-6))  # χ² = 12 on two degrees of freedom
    assert ranking.iman_davenport == pytest.approx(6**-5)
    assert ranking.critical_difference == pytest.approx(2.343 / 3**0.5, abs=1e-3)
    assert ranking.nemenyi.at["a", "c"] == pytest.approx(statistics.nemenyi_alpha(2 * 3**0.5, 3))
    assert ranking.nemenyi.at["a", "c"] < 0.05 < ranking.nemenyi.at["a", "b"]
    with pytest.raises(ValueError, match="missing values"):
        significance.rank_methods(scores.mask(scores == 0.7))


def test_two_methods_get_wilcoxons_test():
    ranking = significance.rank_methods(pd.DataFrame({"a": np.arange(1, 7) / 10, "b": 0.05}))
    assert ranking.test == "Wilcoxon"
    assert ranking.ranks.tolist() == [1, 2]
    assert ranking.friedman == ranking.nemenyi.at["a", "b"] == pytest.approx(2 / 2**6)


def test_two_methods_that_differ_on_few_rows():
    ranking = significance.rank_methods(pd.DataFrame({"a": [5, 6, 7, 1, 3, 3, 3], "b": 3}))
    assert ranking.too_few
    assert ranking.nemenyi.to_numpy().tolist() == [[1, 0.375], [0.375, 1]]


def test_rounding_breaks_no_tie():
    scores = pd.DataFrame({"a": [0.1 + 0.2] * 7, "b": 0.3})
    assert significance.rank_methods(scores).ranks.tolist() == [1.5, 1.5]
    assert significance.compare(scores, [("a", "b")]).wins.item() == 0


def test_planned_comparisons():
    lead = np.arange(1, 7) / 100
    scores = pd.DataFrame({"a": 0.5 + lead, "b": 0.5, "c": 0.5})
    ahead, level = significance.compare(scores, [("a", "b"), ("b", "c")]).to_dict("records")
    interval = stats.ttest_1samp(100 * lead, 0).confidence_interval()
    assert [ahead["lead"], ahead["low"], ahead["high"]] == pytest.approx([3.5, *interval])
    assert ahead["p"] == pytest.approx(2 * 2 / 2**6)  # six wins of six, doubled by Holm
    assert [ahead["wins"], ahead["losses"]] == [6, 0]
    assert [level["p"], level["wins"], level["losses"]] == [1, 0, 0]


@pytest.mark.parametrize(("n", "k"), [(1, 3), (2, 3), (3, 3), (2, 7), (3, 7), (5, 2), (6, 2)])
def test_a_ranking_is_of_too_few_exactly_when_full_agreement_would_not_do(n, k):
    ranking = significance.rank_methods(pd.DataFrame([np.arange(k)] * n))
    assert ranking.too_few == (ranking.nemenyi.min(axis=None) >= 0.05)


def said(leads, metric="accuracy", share=0.3):
    """The conclusion from each dataset's leads of A over B, on its splits."""
    rows = [
        (f"d{i}", method, repeat, score)
        for i, of_dataset in enumerate(leads)
        for repeat, lead in enumerate(np.atleast_1d(of_dataset))
        for method, score in {"A": 0.5 + lead, "B": 0.5}.items()
    ]
    results = pd.DataFrame(rows, columns=["dataset", "method", "repeat", metric])
    if share is not None:
        results.attrs["test_share"] = share
    return significance.conclusion(results, "A", "B", metric)


SIX = np.arange(1, 7) / 100


@pytest.mark.parametrize(
    ("leads", "metric", "words"),
    [
        (
            SIX,
            "accuracy",
            "A beats B: its lead is +3.5 points (95% interval +1.5 to +5.5; 6 wins and 0 losses on "
            "6 datasets, Wilcoxon's p = 0.031).",
        ),
        (-SIX, "f1_macro", "A loses to B: its lead in f1_macro is -3.5 points"),
        (SIX, "balanced accuracy", "its lead in balanced accuracy is +3.5 points"),
        (SIX + 4.095, "neg_log_loss", "A beats B: its lead in neg_log_loss is +4.13 (95%"),
        (SIX, "matthews_corrcoef", "is +0.035 (95%"),
        (-33.965 - SIX, "leaves", "A has 34 fewer leaves than B, which is more than chance (95%"),
        (100 * SIX - 2.5, "leaves", "A has 1 more leaves than B, which could be chance"),
        (SIX, "depth", "A's depth is 0.035 higher than B's"),
        (-SIX, "error", "A's error is 0.035 lower than B's, which is more than chance"),
        (-SIX, "error", "higher on 0 and lower on 6 of 6 datasets"),
        (
            [0.01] * 19 + [-0.45],
            "accuracy",
            "A wins on most datasets, yet has the lower mean: A's lead over B is -1.3 points",
        ),
        ([-0.01] * 19 + [0.45], "accuracy", "B wins on most datasets, yet has the lower mean"),
        ([0.01] * 19 + [-0.45], "accuracy", "19 wins and 1 loss on 20 datasets"),
        ([0.01] * 11 + [-0.01] * 3, "accuracy", "A cannot be told from B"),
        ([0.01] * 11 + [-0.01] * 3, "accuracy", "p = 0.057"),
        ([*SIX[:4], 0, 0, 0, 0], "accuracy", "differ on 4 of the datasets, which is too few"),
        (SIX[:5], "accuracy", "differ on 5 of the datasets, which is too few"),
        (
            [[-0.21, -0.23, -0.25]],
            "accuracy",
            "A loses to B: its lead is -23.0 points (95% interval -30.5 to -15.5; 3 splits of this "
            "one dataset, Nadeau and Bengio's corrected t-test, p = 0.006).",
        ),
        ([[0.01, 0.02, 0.04]], "accuracy", "cannot be told"),
        (
            [[0.02, 0.02]],
            "accuracy",
            "+2.0 points, on each of 2 splits of one dataset. That cannot",
        ),
        ([[0.2]], "accuracy", "cannot be tested without two or more splits"),
        ([0.01, 0.01], "accuracy", "(the same on each; 2 wins and 0 losses on 2 datasets)"),
        ([0.001, -0.002], "accuracy", "1 win and 1 loss on 2 datasets"),
        (SIX / 100, "accuracy", "A beats B: its lead is +0.0 points"),
        (SIX + 4.0987, "neg_log_loss", "is +4.13 (95%"),
        (SIX, "error", "A's error is 0.035 higher than B's"),
        (SIX, "leaves", "A has 0.035 more leaves"),
    ],
)
def test_sentences(leads, metric, words):
    assert words in said(leads, metric)


def test_tuning_scores_are_said_to_be():
    assert "cannot be tested" in said([[0.2, 0.3]], share=0.0)
    assert "tuning was done on the very rows" in said(SIX, share=0.0)
    assert "tuning" not in said(SIX)


def test_what_cannot_be_known_is_asked_for():
    with pytest.raises(ValueError, match="give test_share"):
        said([[0.2, 0.3]], share=None)
    with pytest.raises(ValueError, match="no split on which both"):
        said([[np.nan]])
