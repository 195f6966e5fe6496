"""The paper's claims, each as a list of checks, and one rule that turns checks into a verdict."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rse import entropy
from rse.criterion import split_scores
from rse.experiments import protocols, significance
from rse.experiments.description import describe_datasets
from rse.experiments.nested import PLANNED
from rse.experiments.protocols import Setup, by_method
from rse.files.datasets import paper_values

#: Accuracies agree within this much, about the standard error on the smaller datasets.
AGREEMENT = 0.03
REPRODUCED, PARTLY = 3 / 4, 1 / 4


@dataclass(frozen=True)
class Claim:
    section: str
    says: str
    measured: str
    checks: Any = ()

    @property
    def passed(self) -> np.ndarray:
        return np.asarray(self.checks, dtype=bool).ravel()

    @property
    def verdict(self) -> str:
        if not self.passed.size:
            return "cannot be checked"
        share = self.passed.mean()
        return (
            "reproduced"
            if share >= REPRODUCED
            else "partly"
            if share >= PARTLY
            else "not reproduced"
        )


def tabulate(claims: list[Claim]) -> pd.DataFrame:
    rows = [
        (
            c.section,
            c.says,
            c.measured,
            f"{c.passed.sum()} of {c.passed.size}" * bool(c.passed.size),
            c.verdict,
        )
        for c in claims
    ]
    return pd.DataFrame(
        rows, columns=["section", "the paper says", "we check that", "holds in", "verdict"]
    )


def _agree(ours: Any, printed: Any) -> Any:
    return np.round(np.abs(ours - printed), 12) <= AGREEMENT


def worked_values() -> pd.DataFrame:
    """The six scores that Section 3.2 works out, beside ours."""
    unimproved: dict[str, Any] = {"lam": 1.0, "numeric_penalty": "entropy"}
    cases = {
        "Table 1, entropy": ("table_1", unimproved),
        "Table 2, entropy": ("table_2", unimproved),
        "Table 2, variance": ("table_2", {"lam": 0.5, "penalty_scale": None}),
    }
    ours = {}
    for case, (name, options) in cases.items():
        table = paper_values(name)
        scores = split_scores(table[["X1", "X2"]], table.Y, r=1.0, **options)
        ours[case] = scores[scores.impurity == 0].set_index("feature").score
    return (
        paper_values("worked_values").set_index("feature", append=True).assign(ours=pd.concat(ours))
    )


def of_theory() -> Iterator[Claim]:
    p = np.array([0.5, 0.3, 0.2])
    older = {
        (1 + 1e-9, 1.0): -(p * np.log(p)).sum(),
        (3.0, 1e-9): np.log((p**3).sum()) / -2,
        (3.0, 1.0): ((p**3).sum() - 1) / -2,
        (2.0, 1.0): 1 - (p**2).sum(),
        (0.5, 2.0): np.sqrt(p).sum() ** 2 - 1,
    }
    yield Claim(
        "2.2",
        "RS-entropy contains the Shannon, Rényi, Tsallis, Gini and type-r entropies",
        "each formula equals it at its point",
        [np.isclose(entropy.rs_entropy(p, r, s), value) for (r, s), value in older.items()],
    )
    worked = worked_values()
    yield Claim(
        "3.2",
        "The worked examples have these six scores",
        "ours are the same",
        np.isclose(worked.ours, worked.paper, atol=1e-6),
    )
    yield Claim(
        "3.3", "The new importance ranks features more scientifically", "the paper gives no measure"
    )
    printed = paper_values("table_3")
    yield Claim(
        "4.1",
        "The datasets are as in Table 3",
        "each row is the same",
        (describe_datasets("paper")[printed.columns] == printed).all(axis=1),
    )


def of_tuning(setup: Setup, n_jobs: int = -1) -> Iterator[Claim]:
    """The claims that rest on the tuning score."""
    tuned = protocols.tuning_scores("paper", setup, n_jobs)
    mean, std = by_method(tuned, "mean"), by_method(tuned, "std")
    points = paper_values("figure_3")
    grids = protocols.rs_grids(list(points.index.unique()), setup, n_jobs)
    yield Claim(
        "4.2.1",
        "Some (r, s) beats both GN and SE",
        "the best cell does, on each dataset's own folds",
        mean[["GN", "SE"]].max(axis=1) < mean.RSE,
    )
    yield Claim(
        "4.2.1",
        "Fig. 3 has these accuracies at six points",
        "ours agree",
        [
            _agree(grids[name].at[point.s, point.r], point.accuracy)
            for name, point in points.iterrows()
        ],
    )
    yield Claim(
        "4.2.2",
        "Forty generations add 2 to 4 points",
        "the best score gains at least 2, on each dataset",
        [
            h.best.iloc[-1] - h.best.iloc[0] >= 0.02
            for h in protocols.histories("paper", setup, n_jobs).values()
        ],
    )
    yield Claim(
        "4.2.2",
        "The genetic search ends within a point of the full grid",
        "it ends no more than a point below, on each dataset",
        mean.RSEIM >= mean.RSE - 0.01,
    )
    printed = paper_values("table_4")
    yield Claim(
        "4.2.2",
        "Table 4's settings give Table 4's accuracies",
        "ours at those settings agree",
        _agree(protocols.at_settings(printed, setup), printed.accuracy),
    )
    yield Claim(
        "4.2.3",
        "The accuracies are as in Table 5",
        "our tuning scores agree",
        _agree(mean, paper_values("table_5")),
    )
    yield Claim(
        "4.2.3",
        "RSEIM varies less over the folds",
        "its standard deviation is below GN's, and SE's, on each dataset",
        std[["GN", "SE"]].gt(std.RSEIM, axis=0),
    )
    counts = protocols.correct_counts(protocols.confusion_matrices("Car", tuned.loc["Car"], setup))
    printed = paper_values("figure_7")
    size = counts.rows[printed.index]
    yield Claim(
        "4.2.3",
        "Car has these eight counts of correct predictions",
        "ours agree, as shares of the class",
        _agree(
            counts.loc[printed.index, printed.columns].div(size, axis=0), printed.div(size, axis=0)
        ),
    )


def of_held_out(held: pd.DataFrame, setup: Setup) -> Iterator[Claim]:
    """The claims that rest on the 70/30 splits."""
    mean, leaves = by_method(held, "accuracy"), by_method(held, "leaves")
    yield Claim(
        "4.2.3",
        "RSE and RSEIM beat GN and SE on test data",
        "each is above both in held-out accuracy, on each dataset",
        mean[["RSE", "RSEIM"]].gt(mean[["GN", "SE"]].max(axis=1), axis=0),
    )
    yield Claim(
        "4.2.3",
        "RSEIM is the best of the five on every dataset",
        "it has the highest held-out accuracy",
        mean.RSEIM.ge(mean.max(axis=1)),
    )
    optimism = by_method(held, "tuning") - mean
    yield Claim(
        "4.2.3",
        "Overfitting can be ruled out",
        "RSEIM's tuning score overstates its held-out score by at most a point more than GN's does",
        optimism.RSEIM <= optimism.GN + 0.01,
    )
    scores, four = (
        by_method(held, "accuracy", ["dataset", "repeat"]),
        ["Car", "Glass", "Scale", "Wine"],
    )
    ranks = pd.DataFrame(
        {name: significance.rank_methods(scores.loc[name]).ranks for name in four}
    ).T
    least = significance.critical_difference(ranks.shape[1], held.repeat.nunique())
    yield Claim(
        "4.2.4",
        "RSEIM is significantly ahead of GN on four datasets, and of SE on three",
        "its mean rank is ahead by the correct critical difference",
        [*(least < ranks.GN - ranks.RSEIM), *(least < ranks.SE - ranks.RSEIM).drop("Wine")],
    )
    yield Claim(
        "4.2.4",
        "GN and SE do not differ significantly",
        "their mean ranks are within the critical difference",
        (ranks.GN - ranks.SE).abs() <= least,
    )
    yield Claim(
        "4.2.5",
        "RSE and RSEIM do not grow more complex trees",
        "each has at most 10% more leaves than GN, on each dataset",
        leaves[["RSE", "RSEIM"]].le(1.1 * leaves.GN, axis=0),
    )
    wine = by_method(
        protocols.by_depth(held[held.dataset == "Wine"], setup), "accuracy", "max_depth"
    )
    yield Claim(
        "4.2.5",
        "On Wine, accuracy falls beyond depth 15",
        "each method is lower at depth 20 than at 15",
        wine.loc[20] < wine.loc[15],
    )


def of_noise(study: pd.DataFrame) -> Iterator[Claim]:
    """Table 7's claims, by the reading that is nearer to it: how often Y is chosen."""
    share = by_method(study, "chosen", "noise")
    yield Claim(
        "4.2.6",
        "GN, SE and TE cannot tell the two features apart",
        "each chooses Y 40% to 60% of the time, at each noise level",
        (share[["GN", "SE", "TE"]] - 0.5).abs().round(12) <= 0.1,
    )
    yield Claim(
        "4.2.6", "RSEIM prefers feature Y", "it chooses Y over 60% of the time", share.RSEIM > 0.6
    )
    yield Claim(
        "4.2.6", "RSE prefers feature X", "it chooses X over 60% of the time", share.RSE < 0.4
    )


def of_abstract(nested: pd.DataFrame) -> Iterator[Claim]:
    """The headline, by nested cross-validation."""
    table = significance.compare(by_method(nested, "accuracy"), PLANNED)
    ahead = (table.lead > 0) & (table.p < significance.ALPHA)
    yield Claim(
        "Abstract",
        "RSE and RSEIM significantly outperform traditional trees",
        f"each is significantly ahead of GN, and of SE, across {nested.dataset.nunique()} datasets",
        ahead.iloc[:4],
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
