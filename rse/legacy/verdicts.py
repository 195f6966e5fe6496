"""The claims and verdicts that releases 1.0.0 and 1.1.0 offered. Notebook 12 has its own.

Each claim is a list of checks, and is taken in the most favourable sense that its words allow.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rse import entropy
from rse.experiments import protocols, significance
from rse.experiments.description import describe_datasets, worked_values
from rse.experiments.protocols import Setup, by_method
from rse.experiments.readings import first_generation
from rse.files.datasets import paper_values
from rse.legacy.studies import PLANNED
from rse.search.methods import METHODS

#: Accuracies agree within this much, about the standard error on the smaller datasets.
AGREEMENT = 0.03
REPRODUCED, PARTLY = 1.0, 0.5
OLD, NEW = ["GN", "SE"], ["RSE", "RSEIM"]


@dataclass(frozen=True)
class Claim:
    section: str
    says: str
    measured: str
    checks: ArrayLike = ()
    #: The paper's value, ours, and the notebook that shows the evidence.
    paper: str = ""
    ours: str = ""
    evidence: str = ""

    @property
    def passed(self) -> np.ndarray:
        return np.asarray(self.checks, dtype=bool).ravel()

    @property
    def verdict(self) -> str:
        if not self.passed.size:
            return "cannot be checked"
        if self.passed.mean() >= REPRODUCED:
            return "reproduced"
        return "partly" if self.passed.mean() >= PARTLY else "not reproduced"


def tabulate(claims: list[Claim]) -> pd.DataFrame:
    rows = [
        {
            "section": claim.section,
            "the paper says": claim.says,
            "its value": claim.paper,
            "ours": claim.ours,
            "we check that": claim.measured,
            "holds in": f"{claim.passed.sum()} of {claim.passed.size}",
            "verdict": claim.verdict,
            "evidence": claim.evidence,
        }
        for claim in sorted(claims, key=lambda claim: claim.section)
    ]
    return pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="claim"))


def spread(values: ArrayLike, digits: int = 1) -> str:
    """The mean and the range, in words."""
    values = np.asarray(values).round(9)
    mean, least, most = (f"{v:z.{digits}f}" for v in (values.mean(), values.min(), values.max()))
    return (mean if least == most else f"{mean} ({least} to {most})").replace("-", "−")


def _each(table: pd.DataFrame, digits: int = 1) -> str:
    return "; ".join(f"{name} {spread(column, digits)}" for name, column in table.items())


def _agreement(ours: ArrayLike, printed: ArrayLike, evidence: str) -> tuple:
    """The last arguments of a claim that some printed shares are right."""
    gap = np.abs(np.subtract(np.asarray(ours), np.asarray(printed))).round(12)
    found = f"{spread(ours, 2)}; {spread(100 * gap)} points apart"
    return gap <= AGREEMENT, spread(printed, 2), found, evidence


def of_theory() -> Iterator[Claim]:
    p = np.array([0.5, 0.3, 0.2])
    older = {
        (1 + 1e-9, 1.0): -(p * np.log(p)).sum(),
        (3.0, 1e-9): np.log((p**3).sum()) / -2,
        (3.0, 1.0): ((p**3).sum() - 1) / -2,
        (2.0, 1.0): 1 - (p**2).sum(),
        (0.5, 2.0): np.sqrt(p).sum() ** 2 - 1,
    }
    same = [np.isclose(entropy.rs_entropy(p, r, s), value) for (r, s), value in older.items()]
    yield Claim(
        "2.2",
        "RS-entropy contains Shannon's, Rényi's, Tsallis's, Gini's and the type-r entropy",
        "each formula equals it at its point",
        same,
        "5 special cases",
        f"{sum(same)} of them",
        "01_entropies",
    )
    worked = worked_values()
    yield Claim(
        "3.2",
        "The worked examples have these six scores",
        "ours are the same",
        np.isclose(worked.ours, worked.paper, atol=1e-6),
        ", ".join(worked.printed),
        ", ".join(f"{value:.2g}" for value in worked.ours),
        "02_two_term_criterion",
    )
    printed = paper_values("table_3")
    rows = (describe_datasets("paper")[printed.columns] == printed).all(axis=1)
    yield Claim(
        "4.1",
        "The datasets are as in Table 3",
        "each row is the same",
        rows,
        "8 datasets",
        f"{rows.sum()} the same",
        "03_datasets",
    )


def of_tuning_scores(tuned: pd.DataFrame) -> Iterator[Claim]:
    """The claims that one reading's tuning scores can test."""
    mean, std = 100 * by_method(tuned, "accuracy"), 100 * by_method(tuned, "std")
    two, printed = mean.loc[["Glass", "Scale"]], paper_values("table_5")
    gain = two.RSE - two[OLD].max(axis=1)
    yield Claim(
        "4.2.1",
        "Some (r, s) beats both GN and SE",
        "the grid's best tuning score does, on Glass and on Scale",
        gain > 0,
        "by 1.5 and 2.3 points",
        "by {:.1f} and {:.1f}".format(*gain),
        "04_rs_heatmaps",
    )
    starts = {f"from the {k}": by_method(tuned, f"first {k}").RSEIM for k in ("mean", "best")}
    gains = (-100 * pd.DataFrame(starts)).add(mean.RSEIM, axis=0)
    yield Claim(
        "4.2.2",
        "Forty generations generally raise the accuracy",
        "it gains at least 2 points on most datasets, from the first generation's mean or its best",
        ((gains >= 2).mean() > 0.5).any(),
        "by 2 to 4 points",
        _each(gains),
        "05_genetic_search",
    )
    gap = (two.RSEIM - two.RSE).round(9)
    yield Claim(
        "4.2.2",
        "The genetic search ends within a point of the full grid",
        "it ends no more than a point below, on Glass and on Scale",
        gap >= -1,
        "+0.05 and +0.14",
        "{:+z.2f} and {:+z.2f}".format(*gap),
        "05_genetic_search",
    )
    yield Claim(
        "4.2.3",
        "The accuracies are as in Tables 4 and 5",
        "each of our 40 tuning scores agrees",
        *_agreement(mean.loc[printed.index] / 100, printed, "06_ablation"),
    )
    ahead = mean.RSEIM - mean[mean.mean().drop("RSEIM").idxmax()]
    yield Claim(
        "4.2.3",
        "RSEIM has the best accuracy over the ten folds",
        "its tuning score is the highest of the five, on average",
        ahead.mean() >= 0,
        "in Fig. 6",
        f"ahead by {spread(ahead)} points",
        "06_ablation",
    )
    yield Claim(
        "4.2.3",
        "RSEIM varies less over the folds",
        "its standard deviation is below GN's and below SE's, on average",
        std[OLD].mean() > std.RSEIM.mean(),
        "in Fig. 6",
        _each(std[["RSEIM", "GN"]]),
        "06_ablation",
    )


def of_tuning(setup: Setup, n_jobs: int = -1) -> Iterator[Claim]:
    """The claims that rest on the tuning score."""
    tuned = protocols.searches("paper", METHODS, setup, n_jobs)
    yield from of_tuning_scores(tuned.join(tuned.history.apply(first_generation)).reset_index())
    points = paper_values("figure_3")
    grids = protocols.rs_grids(list(points.index.unique()), setup, n_jobs)
    ours = [grids[name].at[point.s, point.r] for name, point in points.iterrows()]
    yield Claim(
        "4.2.1",
        "Fig. 3 has these accuracies at six points",
        "each of ours agrees",
        *_agreement(ours, points.accuracy, "04_rs_heatmaps"),
    )
    counts = protocols.correct_counts(protocols.confusion_matrices("Car", tuned.loc["Car"], setup))
    printed = paper_values("figure_7")
    shares = [
        t.loc[printed.index, printed.columns].div(counts.rows[printed.index], axis=0)
        for t in (counts, printed)
    ]
    yield Claim(
        "4.2.3",
        "These shares of two classes of Car are predicted correctly",
        "each of our eight agrees",
        *_agreement(shares[0], shares[1], "07_confusion_matrices"),
    )


def of_test_scores(held: pd.DataFrame) -> Iterator[Claim]:
    """The claims that one reading's 70/30 splits can test."""
    mean, printed = 100 * by_method(held, "accuracy"), 100 * paper_values("table_5")
    paper, ours = (t[NEW].gt(t[OLD].max(axis=1), axis=0).sum() for t in (printed, mean))
    yield Claim(
        "4.2.3",
        "RSE and RSEIM beat GN and SE on test data, on most datasets",
        "each is above both in held-out accuracy, on more than half of them",
        ours > len(mean) / 2,
        "on {} and {} of 8".format(*paper),
        "on {} and {}".format(*ours),
        "06_ablation",
    )
    paper, ours = (t.diff(axis=1)[["TE", *NEW]] for t in (printed, mean))
    yield Claim(
        "4.2.3",
        "Each new component adds accuracy: r, then s, then λ and μ",
        "on held-out rows TE leads SE, RSE leads TE, and RSEIM leads RSE, on average",
        ours.mean() > 0,
        _each(paper),
        _each(ours),
        "06_ablation",
    )
    on_folds, kept = (t[NEW].sub(t.GN, axis=0) for t in (100 * by_method(held, "tuning"), mean))
    yield Claim(
        "4.2.3",
        "Overfitting can be ruled out",
        "some of each one's mean lead over GN survives on held-out rows, and at least half",
        [kept.mean() > 0, kept.mean() >= on_folds.mean() / 2],
        "better on both the folds and the test set",
        f"held-out: {_each(kept)}; on the folds: {_each(on_folds)}",
        "11_fair_comparison",
    )
    leaves = by_method(held, "leaves")
    ratio = leaves[NEW].div(leaves.GN, axis=0)
    yield Claim(
        "4.2.5",
        "RSE and RSEIM do not grow more complex trees",
        "each has at most 1.1 times GN's leaves, on average",
        ratio.mean() <= 1.1,
        "no increase",
        f"{_each(ratio, 2)} times GN's leaves",
        "09_tree_depth",
    )


def of_held_out(held: pd.DataFrame, setup: Setup) -> Iterator[Claim]:
    """The claims that rest on the 70/30 splits."""
    yield from of_test_scores(held)
    scores, four = (
        by_method(held, "accuracy", ["dataset", "repeat"]),
        ["Car", "Glass", "Scale", "Wine"],
    )
    ranks = pd.DataFrame({d: significance.rank_methods(scores.loc[d]).ranks for d in four}).T
    correct, printed = significance.constants(5, held.repeat.nunique())["critical difference"]
    ahead = [*(ranks.GN - ranks.RSEIM), *(ranks.SE - ranks.RSEIM).drop("Wine")]
    yield Claim(
        "4.2.4",
        "RSEIM is significantly ahead of GN on four datasets, and of SE on three",
        "its mean rank is ahead by the paper's own critical difference, the smaller one",
        np.greater(ahead, printed),
        "by over 1.48 ranks",
        f"by {spread(ahead, 2)}",
        "08_nemenyi",
    )
    apart = (ranks.GN - ranks.SE).abs()
    yield Claim(
        "4.2.4",
        "GN and SE do not differ significantly",
        "their mean ranks are within the correct critical difference, the larger one, on all four",
        apart <= correct,
        "within 1.48 ranks",
        f"{spread(apart, 2)} apart",
        "08_nemenyi",
    )
    curves = by_method(protocols.by_depth(held, setup), "accuracy", ["dataset", "max_depth"])
    depths = protocols.sufficient_depth(curves)
    deeper = depths[NEW].sub(depths.GN, axis=0)
    yield Claim(
        "4.2.5",
        "The best depth is about the same for every method, on most datasets",
        "RSE and RSEIM each need a depth within 1 of GN's, on more than half of them",
        (deeper.abs() <= 1).mean() > 0.5,
        "in Fig. 11",
        f"{_each(deeper)} deeper",
        "09_tree_depth",
    )
    fall = 100 * (curves.loc["Wine", 15] - curves.loc["Wine", 20])
    yield Claim(
        "4.2.5",
        "On Wine, accuracy falls beyond depth 15",
        "it is lower at depth 20 than at 15, on average over the methods",
        fall.mean() > 0,
        "in Fig. 11",
        f"falls by {spread(fall)} points",
        "09_tree_depth",
    )


def of_noise(study: pd.DataFrame) -> Iterator[Claim]:
    """Table 7's claims. The paper does not say how it has shares, so either measure will do."""
    shares = [by_method(study, measure, "noise") for measure in ("chosen", "vim")]
    printed = paper_values("table_7").filter(like=" Y").rename(columns=lambda name: name[:-2])

    def values(*methods: str) -> tuple[str, str, str]:
        paper, chosen, vim = (spread(table[list(methods)], 2) for table in (printed, *shares))
        return f"Y has {paper}", f"chosen {chosen}; Eq. 28 {vim}", "10_noise_importance"

    yield Claim(
        "4.2.6",
        "GN, SE and TE cannot tell the two features apart",
        "each gives Y a share of 0.4 to 0.6 at every noise level, by either measure",
        np.any([(t[[*OLD, "TE"]] - 0.5).abs().max().round(12) <= 0.1 for t in shares], axis=0),
        *values(*OLD, "TE"),
    )
    yield Claim(
        "4.2.6",
        "RSEIM prefers feature Y",
        "it gives Y over 0.6 on average, by either measure",
        any(t.RSEIM.mean() > 0.6 for t in shares),
        *values("RSEIM"),
    )
    yield Claim(
        "4.2.6",
        "RSE prefers feature X",
        "it gives Y under 0.4 on average, by either measure",
        any(t.RSE.mean() < 0.4 for t in shares),
        *values("RSE"),
    )


def of_abstract(nested: pd.DataFrame) -> Iterator[Claim]:
    """The headline, with Holm's correction for the four comparisons that it implies."""
    table = significance.compare(by_method(nested, "accuracy"), PLANNED[:4])
    printed = 100 * paper_values("table_5").mean()
    for method in NEW:
        own = table.loc[[f"{method} − {old}" for old in OLD]]
        yield Claim(
            "Abstract",
            f"{method} significantly outperforms traditional trees",
            "it is significantly ahead of GN, and of SE, across datasets",
            (own.lead > 0) & (own.p < significance.ALPHA),
            "by {:.1f} and {:.1f} points".format(*printed[method] - printed[OLD]),
            " and ".join(f"{row.lead:z.1f} (p = {row.p:.3f})" for row in own.itertuples()),
            "11_fair_comparison",
        )


def outcome(
    table: pd.DataFrame, tuned: pd.DataFrame, held: pd.DataFrame, nested: pd.DataFrame
) -> list[str]:
    """The headline numbers in words. The README repeats these, and a test holds it to them."""

    def lead(scores: pd.DataFrame, one: str = "RSEIM", other: str = "GN") -> str:
        return f"{100 * (scores[one] - scores[other]).mean():z.1f}"

    count, fair = table.verdict.value_counts(), by_method(nested, "accuracy")
    verdicts = ("reproduced", "partly", "not reproduced", "cannot be checked")
    yes, partly, no, unknown = (count.get(verdict, 0) for verdict in verdicts)
    return [
        f"Of {len(table)} claims, {yes} are reproduced, {partly} partly and {no} not; "
        f"{unknown} cannot be checked.",
        "On the paper's eight datasets, RSEIM leads Gini by "
        f"{lead(paper_values('table_5'))} points in the paper, "
        f"by {lead(by_method(tuned, 'mean'))} in our tuning score, "
        f"and by {lead(by_method(held, 'accuracy'))} on held-out rows.",
        f"In nested cross-validation on {len(fair)} datasets, its lead is {lead(fair)} points, and "
        f"that of an ordinary tree with tuned depth and leaf size is {lead(fair, 'CART')}.",
        "There, our recommended search leads scikit-learn's tuned tree by "
        f"{lead(fair, 'auto', 'scikit-learn')} points.",
    ]
