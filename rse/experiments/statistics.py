"""Every test and interval that the notebooks and the sentences use.

A *block* is a dataset, or a split of one. A *lead* is one method's score on a block, less
another's. In a table of scores, the rows are blocks and the columns are methods.
"""

import math
from collections import Counter

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint
from statsmodels.stats.weightstats import DescrStatsW

ALPHA = 0.05
#: With fewer leads that are not 0, Wilcoxon's p is above ALPHA even if one method wins them all.
LEAST_LEADS = 6
#: Friedman's test is exact if the blocks' ranks can be arranged in at most this many ways.
_MOST_ARRANGEMENTS = 20_000


def standard_error(values: ArrayLike, test_share: float = 0.0) -> float:
    """The standard error of the mean.

    Splits of one dataset share rows, which makes their scores look steadier than they are. For
    those, give the share of the rows that each tests on, for Nadeau and Bengio's (2003) correction.
    """
    series = pd.Series(values, dtype=float)
    overlap = test_share / (1 - test_share)
    return math.sqrt(series.var(skipna=False) * (1 / len(series) + overlap))


def mean_interval(values: ArrayLike, test_share: float = 0.0) -> tuple[float, float]:
    """The 95% t-interval of the mean. `test_share` is as in `standard_error`."""
    series = pd.Series(values, dtype=float)
    margin = stats.t.ppf(1 - ALPHA / 2, len(series) - 1) * standard_error(series, test_share)
    return series.mean() - margin, series.mean() + margin


def t_test(leads: ArrayLike, test_share: float = 0.0) -> float:
    """The two-sided p-value that the mean lead is 0. It is NaN unless the leads vary."""
    series = pd.Series(leads, dtype=float)
    if series.nunique() < 2:
        return math.nan
    t = series.mean() / standard_error(series, test_share)
    return float(2 * stats.t.sf(abs(t), len(series) - 1))


def equivalence(leads: ArrayLike, margin: float) -> float:
    """The p-value of two one-sided t-tests. A small one shows that the mean is within ± margin."""
    with np.errstate(divide="ignore", invalid="ignore"):  # the leads may all be equal
        return float(DescrStatsW(np.asarray(leads, float)).ttost_mean(-margin, margin)[0])


def signed_ranks(leads: ArrayLike) -> np.ndarray:
    """The leads that are not 0, each replaced by the rank of its size, with its sign."""
    values = np.asarray(leads, float)
    values = values[values != 0]
    return np.sign(values) * stats.rankdata(np.abs(values))


def wilcoxon(leads: ArrayLike) -> float:
    """The exact two-sided p-value of Wilcoxon's signed-rank test. Leads of 0 are left out.

    Where leads tie, SciPy approximates or samples. So we find the chance of each sum of ranks,
    when every rank is as likely to be won as lost.
    """
    ranks = np.rint(2 * signed_ranks(leads)).astype(int)  # doubled, since ties give halves
    chance = np.ones(1)
    for rank in np.abs(ranks):
        chance = (np.pad(chance, (0, rank)) + np.pad(chance, (rank, 0))) / 2
    smaller_sum = min(ranks[ranks > 0].sum(), -ranks[ranks < 0].sum())
    return min(1.0, float(2 * chance[: smaller_sum + 1].sum()))


def holm(p_values: ArrayLike) -> np.ndarray:
    """The p-values, raised to allow for there being several."""
    return multipletests(p_values, method="holm")[1]


def friedman(scores: pd.DataFrame) -> tuple[float, float]:
    """The p-value that three or more methods are alike: by χ², and by Iman and Davenport's F.

    Both approximate the chance that shuffled ranks would agree as well as these do. For a very
    small table they are poor, so each is then that chance itself.
    """
    n, k = scores.shape
    ranks = stats.rankdata(scores, axis=1)
    if (ranks == ranks[:, :1]).all():
        return 1.0, 1.0
    n_orders = [_n_orders(block) for block in ranks]
    if math.prod(n_orders) <= _MOST_ARRANGEMENTS:
        exact = _exact_friedman(ranks)
        return exact, exact
    chi2, p = stats.friedmanchisquare(*ranks.T)
    # F = (n - 1) χ² / (n (k - 1) - χ²). Its beta form stays finite when all blocks agree.
    by_f = stats.beta.sf(chi2 / (n * (k - 1)), (k - 1) / 2, (k - 1) * (n - 1) / 2)
    # It then gives 0, though the other blocks could match one of them by chance.
    least = max(n_orders) / math.prod(n_orders)
    return float(p), max(float(by_f), least)


def _n_orders(ranks: np.ndarray) -> int:
    """How many different orders one block's ranks have. Ties leave fewer."""
    return math.factorial(len(ranks)) // math.prod(map(math.factorial, Counter(ranks).values()))


def _orders(ranks: np.ndarray) -> np.ndarray:
    orders: set[tuple] = {()}
    for rank in ranks:
        orders = {(*o[:i], rank, *o[i:]) for o in orders for i in range(len(o) + 1)}
    return np.array(list(orders))


def _exact_friedman(ranks: np.ndarray) -> float:
    """The share of all arrangements whose sums of ranks are at least as uneven as these."""
    k = ranks.shape[1]
    sums = np.zeros((1, k))
    for block in ranks:
        sums = (sums[:, None] + _orders(block)).reshape(-1, k)
    unevenness = (sums**2).sum(axis=1)
    return float(np.mean(unevenness >= (ranks.sum(axis=0) ** 2).sum()))


def nemenyi_q(k: int, alpha: float = ALPHA) -> float:
    """The constant of Eq. 33: a quantile of the studentised range, over √2."""
    return float(stats.studentized_range.ppf(1 - alpha, k, np.inf) / np.sqrt(2))


def nemenyi_alpha(q: float, k: int) -> float:
    """The significance level that a constant stands for."""
    return float(stats.studentized_range.sf(q * np.sqrt(2), k, np.inf))


def critical_difference(k: int, n: int, q: float | None = None) -> float:
    """Eq. 33, for k methods on n blocks."""
    return (q or nemenyi_q(k)) * math.sqrt(k * (k + 1) / (6 * n))


def wilson_interval(share: float, n_rows: float) -> tuple[float, float]:
    """Wilson's 95% interval of a share of independent rows."""
    return proportion_confint(share * n_rows, n_rows, ALPHA, method="wilson")


def mcnemar(leads: ArrayLike) -> float:
    """The two-sided p-value that each of these independent leads is as likely won as lost.

    A lead is a row's 1, 0 or -1, for which this is McNemar's exact test. Leads of other sizes,
    such as those of weighted rows or the sums of groups of rows, get its normal approximation.
    """
    values = np.asarray(leads, float)
    values = values[values != 0]
    if not len(values):
        return 1.0
    if np.ptp(np.abs(values)) == 0:
        return float(stats.binomtest(int((values > 0).sum()), len(values)).pvalue)
    return float(2 * stats.norm.sf(abs(values.sum()) / np.linalg.norm(values)))


def auc_by_row(probabilities: pd.DataFrame, true: pd.Series) -> pd.Series:
    """Share the AUC out among the rows, as DeLong, DeLong and Clarke-Pearson (1988) do.

    The mean of the result is the AUC of each class against the rest, weighted by the classes'
    sizes, and its spread gives the standard error. `probabilities` has a column for each class.
    """
    shares = true.value_counts(normalize=True)
    total = pd.Series(0.0, true.index)
    for label, probability in probabilities.reindex(columns=shares.index, fill_value=0).items():
        is_member = true == label
        share = shares[label]
        # The rows of the other side that lie below each row, with ties halved.
        below = probability.rank() - probability.groupby(is_member).rank()
        in_order = (below / (~is_member).sum()).where(is_member, 1 - below / is_member.sum())
        area = in_order[is_member].mean()
        total += share * (area + (in_order - area) / np.where(is_member, share, 1 - share))
    return total
