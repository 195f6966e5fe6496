"""Compare the methods on a user's table, on rows that their tuning never saw."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from rse.experiments.protocols import small_classes_allowed
from rse.files.preparation import Prepared
from rse.files.reading import GAPS
from rse.search.estimator import RSESearchCV
from rse.search.methods import METHODS
from rse.search.settings import grid
from rse.search.sweeps import make_folds, sweep

SEARCHES = (*METHODS, "CART", "auto")
#: Fixed in advance: testing whichever method came first would flatter it.
QUESTIONS = (("auto", "majority"), ("auto", "CART"), ("RSEIM", "GN"))
LIMITS: dict[str, Any] = {"max_depth": 15, "min_samples_leaf": 3}
PARTS = 5
_ENOUGH_TESTS = 2000  # rows; they measure an accuracy to within about two points
_WORK = 70e6  # cells read by one search, over all its settings and folds


@dataclass(frozen=True)
class Plan:
    """How much searching a table can afford. It depends on sizes alone, never on a clock."""

    tested: int  # how many of the five parts are held out in turn
    folds: int  # for tuning, within the other four
    evaluations: int  # the most settings that TE, RSE and RSEIM try
    side: int  # of the heatmap

    @classmethod
    def of(cls, X: pd.DataFrame, y: pd.Series) -> "Plan":
        tested = min(PARTS, math.ceil(PARTS * _ENOUGH_TESTS / len(X)))
        folds = 5 if X.size <= 200_000 else 3
        per_setting = X.size * (folds - 1) * max(1, y.nunique() / 4)
        evaluations = _WORK / (per_setting * tested * (PARTS - 1) / PARTS)
        side = math.sqrt(_WORK / per_setting)
        return cls(tested, folds, int(np.clip(evaluations, 40, 1000)), int(np.clip(side, 4, 25)))

    def __str__(self) -> str:
        held = f"{self.tested} of them in turn" if self.tested > 1 else "one of them"
        return (
            f"The search is sized to the table. It cuts the rows into {PARTS} parts and holds "
            f"out {'each in turn' if self.tested == PARTS else held}, tuning on the rest by "
            f"{self.folds}-fold cross-validation. TE tries {min(100, self.evaluations)} of the "
            f"paper's 100 settings, RSE {self.evaluations:,} of its 10,000, and RSEIM "
            f"{self.evaluations:,} of its 1,000."
        )


def describe(data: Prepared) -> str:
    """What is used and what is not, in a few sentences."""
    X, y, uses = data.X, data.y, data.columns["use"]
    numerical = X.select_dtypes("number").shape[1]
    words = [
        f"The target {y.name!r} has {y.nunique()} classes in {len(y):,} rows. Columns used: "
        f"{numerical} numerical and {X.shape[1] - numerical} categorical."
    ]
    if left := [
        f"{name!r} ({use.partition(': ')[2]})" for name, use in uses.items() if "left out" in use
    ]:
        words.append(f"Columns left out: {', '.join(left)}.")
    if data.unlabelled:
        words.append(f"Rows left out because their class is empty: {len(data.unlabelled):,}.")
    return " ".join(words)


def cautions(X: pd.DataFrame, y: pd.Series) -> list[str]:
    """What about this table makes its scores harder to trust."""
    found = []
    if repeats := X.duplicated().sum():
        found.append(
            f"Rows that repeat an earlier row in every column used: {repeats:,}. If they are "
            "copies, and not separate cases, the held-out scores are too high."
        )
    if rare := (y.value_counts() < PARTS).sum():
        found.append(
            f"Classes with fewer than {PARTS} rows: {rare}. Some folds lack them, so expect "
            "them to be predicted badly."
        )
    if marks := [repr(name) for name in y.unique() if str(name).lower() in GAPS]:
        found.append(
            f"Taken as a class: {', '.join(marks)}. If it marks a gap, list it in na_values."
        )
    return found


def tune(
    X: pd.DataFrame, y: pd.Series, method: str, plan: Plan, seed: int, n_jobs: int | None = None
) -> RSESearchCV:
    """One method's search. The paper's methods have its fixed size, and the plan's budget."""
    options = LIMITS | {"n_evaluations": plan.evaluations} if method in METHODS else {}
    search = RSESearchCV(method, cv=plan.folds, random_state=seed, n_jobs=n_jobs, **options)
    with small_classes_allowed():
        return search.fit(X, y)


def held_out(
    X: pd.DataFrame, y: pd.Series, plan: Plan, seed: int = 0, n_jobs: int | None = -1
) -> pd.DataFrame:
    """For each held-out row: its `true` class, and the class that each method gives it.

    This is not cached, since the cache would keep extracts of private data.
    """
    with small_classes_allowed():
        parts = make_folds(PARTS, X, y, random_state=seed)[: plan.tested]
    found = []
    for train, test in parts:
        labels = {"true": y.iloc[test], "majority": y.iloc[train].mode()[0]}
        for method in SEARCHES:
            search = tune(X.iloc[train], y.iloc[train], method, plan, seed, n_jobs)
            labels[method] = search.predict(X.iloc[test])
        found.append(pd.DataFrame(labels))
    return pd.concat(found).sort_index()


def scores(labels: pd.DataFrame) -> pd.DataFrame:
    """Each method's accuracy, with Wilson's 95% interval, and its balanced accuracy."""
    rows = {}
    for method, given in labels.drop(columns="true").items():
        right = given == labels["true"]
        interval = binomtest(int(right.sum()), len(right)).proportion_ci(method="wilson")
        rows[method] = (right.mean(), *interval, right.groupby(labels["true"]).mean().mean())
    names = ["accuracy", "low", "high", "balanced accuracy"]
    return pd.DataFrame(rows, index=names).T.rename_axis("method")


def verdict(labels: pd.DataFrame, first: str, second: str) -> str:
    """McNemar's exact test in a sentence, with Bonferroni's correction for the `QUESTIONS`."""
    a, b = labels[first] == labels["true"], labels[second] == labels["true"]
    wins, losses = int((a & ~b).sum()), int((b & ~a).sum())
    second = "the majority class" if second == "majority" else second
    if wins == losses:
        return f"{first} and {second} get the same number of rows right: no difference is seen."
    p = min(1, len(QUESTIONS) * binomtest(wins, wins + losses).pvalue)
    return (
        f"{first} is {100 * abs(wins - losses) / len(labels):.2f} percentage points "
        f"{'ahead of' if wins > losses else 'behind'} {second}, which "
        f"{'is more than noise' if p < 0.05 else 'could be noise'} "
        f"({'p < 0.001' if p < 0.001 else f'p = {p:.3f}'}). Of the rows that only one of them "
        f"gets right, {first} has {wins:,} and {second} has {losses:,}."
    )


def confusion_counts(labels: pd.DataFrame, method: str) -> pd.DataFrame:
    """True × predicted, with a row and a column for each class in either."""
    classes = sorted({*labels["true"], *labels[method]})
    counts = pd.crosstab(labels["true"], labels[method].rename("predicted"))
    return counts.reindex(index=classes, columns=classes, fill_value=0)


def landscape(
    X: pd.DataFrame, y: pd.Series, plan: Plan, seed: int = 0, n_jobs: int | None = -1
) -> pd.DataFrame:
    """The tuning score over all the rows, with s as the index and r as the columns."""
    steps = (10 * (np.arange(plan.side) + 0.5) / plan.side).round(2)  # the cells' centres
    settings = grid(r=steps, s=steps)
    with small_classes_allowed():
        found = sweep(X, y, settings, cv=plan.folds, random_state=seed, n_jobs=n_jobs, **LIMITS)
    settings["score"] = found.mean(axis=1).round(12)
    return settings.pivot(index="s", columns="r", values="score")


def labelling_code(model: str, new: str, options: dict[str, Any]) -> str:
    """The lines that load a saved tree and label the rows of the file `new`."""
    given = "".join(f", {name}={value!r}" for name, value in options.items())
    return (
        f"import rse\n\ntree = rse.load_json({model!r})\n"
        f"rows = rse.read_table({new!r}, like=tree{given})\n"
        "labels = tree.predict(rows)"
    )
