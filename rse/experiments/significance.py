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
    """Nemenyi's constant as computed and as the paper has it, and what follows from each."""
    rows = {
        name: (q, nemenyi_alpha(q, k), critical_difference(k, n, q))
        for name, q in {"computed": nemenyi_q(k), "paper": PAPER_Q}.items()
    }
    return pd.DataFrame(rows, ["q", "significance level", "critical difference"]).T


@dataclass(frozen=True)
class Ranking:
    """Mean ranks (1 is best), Friedman's p-value, and Nemenyi's for each pair."""

    ranks: pd.Series
    friedman: float
    nemenyi: pd.DataFrame
    critical_difference: float


def rank_methods(scores: pd.DataFrame) -> Ranking:
    if scores.isna().any(axis=None):
        raise ValueError("scores has gaps, and a rank test would silently drop their rows")
    scores = scores.round(12)
    all_tied = (scores.nunique(axis=1) == 1).all()
    return Ranking(
        scores.rank(axis=1, ascending=False).mean(),
        1.0 if all_tied else float(stats.friedmanchisquare(*scores.to_numpy().T).pvalue),
        scikit_posthocs.posthoc_nemenyi_friedman(scores.reset_index(drop=True)),
        critical_difference(scores.shape[1], len(scores)),
    )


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
            "p": stats.wilcoxon(lead[lead != 0]).pvalue if (lead != 0).sum() > 1 else 1.0,
            "within 1": mean.cdf(1) - mean.cdf(-1),
        }
    table = pd.DataFrame.from_dict(rows, orient="index")
    return table.assign(p=multipletests(table.p, method="holm")[1])
