"""Tests of whether methods differ. In every table, rows are blocks and columns are methods."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scikit_posthocs
from scipy import stats
from statsmodels.stats.multitest import multipletests

ALPHA = 0.05
#: The constant that Section 4.2.4 uses for five methods.
PAPER_Q = 2.1
#: With fewer blocks, Wilcoxon's p is above ALPHA even if one method wins them all.
_LEAST_BLOCKS = 6


def nemenyi_q(k: int, alpha: float = ALPHA) -> float:
    """The constant of Eq. 33: a quantile of the studentised range, over √2."""
    return float(stats.studentized_range.ppf(1 - alpha, k, np.inf) / np.sqrt(2))


def nemenyi_alpha(q: float, k: int) -> float:
    """The significance level that a constant stands for."""
    return float(stats.studentized_range.sf(q * np.sqrt(2), k, np.inf))


def critical_difference(k: int, n: int, q: float | None = None) -> float:
    """Eq. 33, for k methods on n blocks."""
    return (q or nemenyi_q(k)) * float(np.sqrt(k * (k + 1) / (6 * n)))


def constants(k: int, n: int) -> pd.DataFrame:
    """Nemenyi's constant as computed and, for five methods, as printed, with what follows."""
    given = {"computed": nemenyi_q(k)} | ({"paper": PAPER_Q} if k == 5 else {})
    rows = {
        name: (q, nemenyi_alpha(q, k), critical_difference(k, n, q)) for name, q in given.items()
    }
    return pd.DataFrame(rows, ["q", "significance level", "critical difference"]).T


@dataclass(frozen=True)
class Ranking:
    """Mean ranks (1 is best), the p-value that any differ, and Nemenyi's for each pair.

    With two methods, every p-value is Wilcoxon's, and `test` says so.
    """

    ranks: pd.Series
    friedman: float
    nemenyi: pd.DataFrame
    critical_difference: float
    #: The p-value of Friedman's statistic in Iman and Davenport's less conservative form.
    iman_davenport: float = np.nan
    #: The blocks are so few that no scores at all could separate a pair.
    too_few: bool = False

    @property
    def test(self) -> str:
        return "Wilcoxon" if len(self.ranks) == 2 else "Friedman"


def _wilcoxon(lead: pd.Series) -> float:
    return float(stats.wilcoxon(lead[lead != 0]).pvalue) if (lead != 0).sum() > 1 else 1.0


def rank_methods(scores: pd.DataFrame) -> Ranking:
    if scores.isna().any(axis=None):
        raise ValueError("scores has gaps, and a rank test would silently drop their rows")
    scores, (n, k) = scores.round(12).reset_index(drop=True), scores.shape
    if k < 2:
        raise ValueError("a rank test needs at least two methods")
    ranks, length = scores.rank(axis=1, ascending=False).mean(), critical_difference(k, n)
    if k == 2:
        p = _wilcoxon((scores.iloc[:, 0] - scores.iloc[:, 1]).round(11))
        pairs = pd.DataFrame([[1, p], [p, 1]], *[list(scores)] * 2)
        return Ranking(ranks, p, pairs, length, p, n < _LEAST_BLOCKS)
    all_tied = (scores.nunique(axis=1) == 1).all()
    chi2 = 0.0 if all_tied else stats.friedmanchisquare(*scores.to_numpy().T).statistic
    # F = (n - 1) χ² / (n (k - 1) - χ²). Its beta form stays finite when all blocks agree.
    by_f = stats.beta.sf(chi2 / (n * (k - 1)), (k - 1) / 2, (k - 1) * (n - 1) / 2)
    pairs = scikit_posthocs.posthoc_nemenyi_friedman(scores)
    p = float(stats.chi2.sf(chi2, k - 1))
    return Ranking(ranks, p, pairs, length, float(by_f), too_few=length >= k - 1)


def compare(scores: pd.DataFrame, pairs: list[tuple[str, str]]) -> pd.DataFrame:
    """For each pair, the first's lead in points, with blocks as the unit.

    `low` and `high` bound a 95% t-interval. `p` is Wilcoxon's, with Holm's correction for
    these pairs. `within 1` is the probability that the mean lead lies within one point of 0,
    from the same t-distribution, which is the posterior under the usual flat prior.
    """
    rows = {}
    for a, b in pairs:
        lead = (100 * (scores[a] - scores[b])).round(9)
        mean = stats.t(len(lead) - 1, lead.mean(), max(lead.sem(), 1e-12))
        rows[f"{a} − {b}"] = {
            "lead": lead.mean(),
            "low": mean.ppf(ALPHA / 2),
            "high": mean.ppf(1 - ALPHA / 2),
            "wins": (lead > 0).sum(),
            "losses": (lead < 0).sum(),
            "p": _wilcoxon(lead),
            "within 1": mean.cdf(1) - mean.cdf(-1),
        }
    table = pd.DataFrame.from_dict(rows, orient="index")
    return table.assign(p=multipletests(table.p, method="holm")[1])


def conclusion(
    results: pd.DataFrame,
    first: str,
    second: str,
    metric: str = "accuracy",
    test_share: float | None = None,
) -> str:
    """Whether one method beats another in the results of `rse.compare`, in a sentence.

    Across datasets, the test is Wilcoxon's. For one dataset it is a t-test across the splits.
    Those share rows, so the variance is widened by Nadeau and Bengio's (2003) correction, for
    which each split tests on `test_share` of the rows. By default, `results` says how many.
    """
    methods = results.method.unique().tolist()
    if unknown := [name for name in (first, second) if name not in methods]:
        raise ValueError(f"the results have no method {unknown[0]!r}; they have {methods}")
    scores = results.pivot(index=["dataset", "repeat"], columns="method", values=metric)
    lead = (100 * (scores[first] - scores[second])).dropna()  # where the metric is undefined
    means = lead.groupby("dataset").mean().round(9)
    if means.empty:
        raise ValueError(f"{metric} is undefined on every split")
    if len(means) > 1:
        error, lead = means.sem(), means
        p, wins = _wilcoxon(lead), f"{(lead > 0).sum()} wins and {(lead < 0).sum()} losses"
        how = f"{wins} on {len(lead)} datasets, Wilcoxon's"
    else:
        share = results.attrs.get("test_share") if test_share is None else test_share
        if share is None:
            raise ValueError("give test_share, the share of the rows that each split tests on")
        if not share or len(lead) < 2:
            return (
                f"{first}'s lead over {second} is {lead.mean():+z.1f} points, on one dataset. That "
                "cannot be tested without two or more splits whose test rows were held out."
            )
        error = np.sqrt(lead.var() * (1 / len(lead) + share / (1 - share)))
        p = 2 * stats.t.sf(abs(means.item()) / max(error, 1e-12), len(lead) - 1)
        how = f"{len(lead)} splits of this one dataset, Nadeau and Bengio's corrected t-test,"
    low, high = stats.t.interval(1 - ALPHA, len(lead) - 1, lead.mean(), max(error, 1e-12))
    size = f"{lead.mean():+z.1f} points (95% interval {low:+z.1f} to {high:+z.1f}"
    if 1 < len(means) < _LEAST_BLOCKS:
        return (
            f"{first}'s lead over {second} is {size}), with {wins}. {len(means)} datasets are too "
            f"few for Wilcoxon's test ever to be significant: use {_LEAST_BLOCKS} or more, or test "
            "each one alone."
        )
    ahead = (lead.abs().rank() * np.sign(lead)).sum() > 0 if len(means) > 1 else lead.mean() > 0
    verdict = "cannot be told from" if p >= ALPHA else "beats" if ahead else "loses to"
    chance = "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
    return f"{first} {verdict} {second}: its lead is {size}; {how} {chance})."
