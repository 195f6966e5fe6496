"""Whether methods differ, as a ranking, a table of pairs or a sentence.

In a table of scores, the rows are datasets or splits, and the columns are methods.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scikit_posthocs

from rse.experiments import statistics
from rse.experiments.metrics import Metric
from rse.experiments.statistics import ALPHA, LEAST_LEADS

#: The constant that Section 4.2.4 uses for five methods.
PAPER_Q = 2.1
#: Leads are rounded to this many decimals, so that the order of a sum cannot break a tie.
_DECIMALS = 9


def constants(k: int, n: int) -> pd.DataFrame:
    """Nemenyi's constant as computed and, for five methods, as printed, with what follows."""
    values = {"computed": statistics.nemenyi_q(k)}
    if k == 5:
        values["paper"] = PAPER_Q
    rows = {
        name: (q, statistics.nemenyi_alpha(q, k), statistics.critical_difference(k, n, q))
        for name, q in values.items()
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
    iman_davenport: float
    #: The rows are so few that no scores at all could separate a pair.
    too_few: bool

    @property
    def test(self) -> str:
        return "Wilcoxon" if len(self.ranks) == 2 else "Friedman"


def rank_methods(scores: pd.DataFrame) -> Ranking:
    """Rank the methods in each row, from the highest score. Negate scores such as sizes."""
    n, k = scores.shape
    if scores.isna().any(axis=None):
        raise ValueError(
            "scores has missing values, and a rank test would silently drop their rows"
        )
    if k < 2:
        raise ValueError("a rank test needs at least two methods")
    scores = scores.round(12).reset_index(drop=True)
    ranks = scores.rank(axis=1, ascending=False).mean()
    length = statistics.critical_difference(k, n)
    if k == 2:
        leads = (scores.iloc[:, 0] - scores.iloc[:, 1]).round(11)
        p = statistics.wilcoxon(leads)
        pairs = pd.DataFrame([[1, p], [p, 1]], list(scores), list(scores))
        return Ranking(ranks, p, pairs, length, p, too_few=len(leads[leads != 0]) < LEAST_LEADS)
    by_chi2, by_f = statistics.friedman(scores)
    pairs = scikit_posthocs.posthoc_nemenyi_friedman(scores)
    return Ranking(ranks, by_chi2, pairs, length, by_f, too_few=length >= k - 1)


def compare(scores: pd.DataFrame, pairs: list[tuple[str, str]]) -> pd.DataFrame:
    """For each pair, the first's lead in percentage points. The scores are shares, by dataset.

    `low` and `high` bound a 95% t-interval. `p` is Wilcoxon's, with Holm's correction for
    these pairs.
    """
    rows = {}
    for first, second in pairs:
        leads = (100 * (scores[first] - scores[second])).dropna().round(_DECIMALS)
        low, high = statistics.mean_interval(leads)
        rows[f"{first} − {second}"] = {
            "lead": leads.mean(),
            "low": low,
            "high": high,
            "wins": (leads > 0).sum(),
            "losses": (leads < 0).sum(),
            "p": statistics.wilcoxon(leads),
        }
    table = pd.DataFrame.from_dict(rows, orient="index")
    return table.assign(p=statistics.holm(table.p))


def conclusion(
    results: pd.DataFrame,
    first: str,
    second: str,
    metric: str = "accuracy",
    test_share: float | None = None,
) -> str:
    """How one method differs from another in the results of `rse.compare`, in a sentence.

    Across datasets, the test is Wilcoxon's. For one dataset it is a t-test across the splits.
    Those share rows, so the variance is widened by Nadeau and Bengio's (2003) correction, for
    which each split tests on `test_share` of the rows. By default, `results` says how many.

    A method "beats" another only by a score in which higher is known to be better. For a size,
    or a scorer of your own, the sentence says which is lower.
    """
    methods = results.method.unique().tolist()
    if unknown := [name for name in (first, second) if name not in methods]:
        raise ValueError(f"the results have no method {unknown[0]!r}; they have {methods}")
    pair = _Pair(first, second, Metric.of(results, metric))
    scores = results.pivot(index=["dataset", "repeat"], columns="method", values=metric)
    leads = (scores[first] - scores[second]).dropna().astype(float)
    if leads.empty:
        raise ValueError(f"there is no split on which both methods have a value of {metric}")
    if pair.metric.is_share:
        leads = 100 * leads
    if test_share is None:
        test_share = results.attrs.get("test_share")

    means = leads.groupby("dataset").mean().round(_DECIMALS)
    if len(means) > 1:
        sentence = _across_datasets(pair, means)
    elif test_share is None:
        raise ValueError("give test_share, the share of the rows that each split tests on")
    else:
        sentence = _across_splits(pair, leads.round(_DECIMALS), test_share)
    if test_share == 0 or metric == "tuning":
        sentence += " Any tuning was done on the very rows that these scores are measured on."
    return sentence


@dataclass(frozen=True)
class _Pair:
    """Two methods and a metric, in words."""

    first: str
    second: str
    metric: Metric

    @property
    def is_contest(self) -> bool:
        return self.metric.better == "higher"

    def number(self, value: float) -> str:
        if self.metric.is_share:
            return f"{value:+z.1f}"
        return np.format_float_positional(value + 0.0, 3, fractional=False, trim="-", sign=True)

    def lead(self, mean: float) -> str:
        """Such as "in f1_macro is +1.2 points"."""
        name = "" if self.metric.name == "accuracy" else f"in {self.metric.name} "
        unit = " points" if self.metric.is_share else ""
        return f"{name}is {self.number(mean)}{unit}"

    def difference(self, mean: float) -> str:
        if self.is_contest:
            return f"{self.first}'s lead over {self.second} {self.lead(mean)}"
        size = self.number(mean).lstrip("+-")
        if self.metric.name == "leaves":
            fewer = "fewer" if mean < 0 else "more"
            return f"{self.first} has {size} {fewer} leaves than {self.second}"
        lower = "lower" if mean < 0 else "higher"
        return f"{self.first}'s {self.metric.name} is {size} {lower} than {self.second}'s"

    def interval(self, leads: pd.Series, test_share: float = 0.0) -> str:
        if leads.nunique() == 1:
            return "the same on each"
        low, high = statistics.mean_interval(leads, test_share)
        return f"95% interval {self.number(low)} to {self.number(high)}"

    def tally(self, leads: pd.Series) -> str:
        above = (leads > 0).sum()
        below = (leads < 0).sum()
        if not self.is_contest:
            return f"higher on {above} and lower on {below} of {len(leads)} datasets"
        wins = "win" if above == 1 else "wins"
        losses = "loss" if below == 1 else "losses"
        return f"{above} {wins} and {below} {losses} on {len(leads)} datasets"

    def verdict(self, mean: float, p: float, evidence: str) -> str:
        if not self.is_contest:
            chance = "is more than chance" if p < ALPHA else "could be chance"
            return f"{self.difference(mean)}, which {chance} ({evidence})."
        verb = "beats" if mean > 0 else "loses to"
        if p >= ALPHA:
            verb = "cannot be told from"
        return f"{self.first} {verb} {self.second}: its lead {self.lead(mean)} ({evidence})."


def _spelt(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def _across_datasets(pair: _Pair, leads: pd.Series) -> str:
    mean = leads.mean()
    evidence = f"{pair.interval(leads)}; {pair.tally(leads)}"
    ranks = statistics.signed_ranks(leads)
    if len(ranks) < LEAST_LEADS:
        return (
            f"{pair.difference(mean)} ({evidence}). They differ on {len(ranks)} of the datasets, "
            f"which is too few to tell: Wilcoxon's test needs {LEAST_LEADS}."
        )
    p = statistics.wilcoxon(leads)
    evidence += f", Wilcoxon's {_spelt(p)}"
    if p >= ALPHA or ranks.sum() * mean > 0:
        return pair.verdict(mean, p, evidence)

    # The test goes by ranks, and a few large leads can take the mean the other way.
    higher = pair.first if ranks.sum() > 0 else pair.second
    verb = "wins" if pair.is_contest else "is higher"
    where = "on most datasets" if np.sign(ranks).sum() * ranks.sum() > 0 else "by ranks"
    but = "has the lower mean" if mean else "the means are equal"
    return f"{higher} {verb} {where}, yet {but}: {pair.difference(mean)} ({evidence})."


def _across_splits(pair: _Pair, leads: pd.Series, test_share: float) -> str:
    mean = leads.mean()
    if not test_share or len(leads) < 2:
        return (
            f"{pair.difference(mean)}, on one dataset. That cannot be tested without two or more "
            "splits whose test rows were held out."
        )
    if leads.nunique() == 1:
        return (
            f"{pair.difference(mean)}, on each of {len(leads)} splits of one dataset. That cannot "
            "be tested, since the test needs to see how the difference varies."
        )
    p = statistics.t_test(leads, test_share)
    test = f"{len(leads)} splits of this one dataset, Nadeau and Bengio's corrected t-test"
    return pair.verdict(mean, p, f"{pair.interval(leads, test_share)}; {test}, {_spelt(p)}")
