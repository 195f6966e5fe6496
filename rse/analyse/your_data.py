"""Compare the methods on a user's table, on rows that their tuning never saw."""

import math
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import binomtest, norm
from sklearn import metrics
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier
from sklearn.metrics import get_scorer

from rse.experiments.design import small_classes_allowed
from rse.experiments.progress import progress
from rse.files.preparation import MIN_ROWS, Prepared
from rse.files.values import GAPS, value_of
from rse.forest.distilled import RSEDistilledTreeClassifier
from rse.search.estimator import RSESearchCV
from rse.search.folds import make_folds
from rse.search.methods import DEFAULT_LIMITS, METHODS
from rse.search.scoring import balanced_accuracy_of, fast_score
from rse.search.settings import grid
from rse.search.sweeps import sweep

SEARCHES = (*METHODS, "CART", "auto")
#: Fixed in advance: testing whichever method came first would flatter it.
QUESTIONS = (("auto", "majority"), ("auto", "CART"), ("RSEIM", "GN"))
LIMITS: dict[str, Any] = DEFAULT_LIMITS
PARTS = 5
_ENOUGH_TESTS = 2000  # rows; they measure an accuracy to within about two points
_WORK = 70e6  # cells read by one search, over all its settings and folds
_NEARLY = 0.85  # of the mistakes that guessing makes; a column that saves more is suspect
_FLUKE = 1e-5  # the chance that so many rows share a class by luck; below it, they are suspect


@dataclass(frozen=True)
class Plan:
    """What the user asks for, and how much searching the table's size (never a clock) allows."""

    tested: int  # how many of the five parts are held out in turn
    folds: int  # for tuning, within the other four
    evaluations: int  # the most settings that TE, RSE and RSEIM try
    side: int  # of the heatmap
    max_leaves: int | None = None
    weights: dict | None = None  # of the classes
    scoring: str = "accuracy"
    slow: bool = False  # searches must fit their trees one by one, which rules out auto
    method: str = ""  # the user's choice, in place of ours

    @classmethod
    def of(
        cls,
        X: pd.DataFrame,
        y: pd.Series,
        max_leaves: int | None = None,
        cost: Mapping | Iterable[str] = (),
        scoring: str = "accuracy",
        method: str = "",
    ) -> "Plan":
        """`cost` maps classes to weights, or lists "CLASS=WEIGHT"."""
        _check_scoring(y, scoring)
        slow = bool(max_leaves) or not fast_score(scoring, np.unique(y), weightless=False)
        offered = ["distilled", *(name for name in SEARCHES if not (slow and name == "auto"))]
        if method and method not in offered:
            raise ValueError(f"the method here is one of {', '.join(offered)}, not {method!r}")
        tested = min(PARTS, math.ceil(PARTS * _ENOUGH_TESTS / len(X)))
        folds = 5 if X.size <= 200_000 and not slow else 3
        per_setting = X.size * (folds - 1) * max(1, y.nunique() / 4)
        evaluations = _WORK / (per_setting * tested * (PARTS - 1) / PARTS)
        evaluations = np.clip(evaluations / 5, 8, 24) if slow else np.clip(evaluations, 40, 1000)
        side = int(np.clip(math.sqrt(_WORK / per_setting), 4, 25))
        weights = _weights(y, cost, balanced=scoring == "balanced_accuracy")
        cap = max_leaves or None
        return cls(tested, folds, int(evaluations), side, cap, weights, scoring, slow, method)

    @property
    def counts_mistakes(self) -> bool:
        """Whether the score is an accuracy, once the classes have their weights."""
        return self.scoring in ("accuracy", "balanced_accuracy")

    @property
    def recommended(self) -> str:
        """The user's method, or else ours. Only a search can aim at a score other than accuracy."""
        if self.method or self.counts_mistakes:
            return self.method or "distilled"
        return "CART" if self.slow else "auto"

    def row_weights(self, y: pd.Series) -> np.ndarray | None:
        return y.map(self.weights).to_numpy(float) if self.weights else None

    def __str__(self) -> str:
        held = f"{self.tested} of them in turn" if self.tested > 1 else "one of them"
        return (
            f"The search is sized to the table. It cuts the rows into {PARTS} parts and holds "
            f"out {'each in turn' if self.tested == PARTS else held}, tuning on the rest by "
            f"{self.folds}-fold cross-validation. TE tries {min(100, self.evaluations)} of the "
            f"paper's 100 settings, RSE {self.evaluations:,} of its 10,000, and RSEIM "
            f"{self.evaluations:,} of its 1,000."
        ) + self.slow * f" CART tries {self.evaluations}, and auto is left out as too slow."


def _scorer(scoring: str, y: ArrayLike) -> str | Callable:
    """Scores such as f1 are of the class 1, which keeps a file's spelling of it, such as "+1"."""
    ones = [label for label in np.unique(y) if isinstance(label, str) and value_of(label, ".") == 1]
    if not ones or scoring not in ("f1", "precision", "recall", "jaccard", "average_precision"):
        return scoring
    response = "predict_proba" if scoring == "average_precision" else "predict"
    function = getattr(metrics, f"{scoring}_score")
    return metrics.make_scorer(function, response_method=response, pos_label=ones[0])


def _check_scoring(y: pd.Series, scoring: str) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):
            get_scorer(_scorer(scoring, y))(DummyClassifier().fit(y, y), y, y)
    except (ValueError, TypeError) as error:
        raise ValueError(
            f"{scoring!r} is not a score for these {y.nunique()} classes; set scoring to another "
            "of scikit-learn's, such as balanced_accuracy, f1_macro, roc_auc_ovr or neg_log_loss"
        ) from error


def _weights(y: pd.Series, cost: Mapping | Iterable[str], balanced: bool) -> dict | None:
    """Each class's weight. Balanced accuracy is accuracy with the classes weighed equally."""
    counts = y.value_counts().sort_index()
    weights = (counts.max() / counts if balanced else counts * 0 + 1.0).to_dict()
    spelt = {str(label): label for label in weights}
    for item in [f"{k}={v}" for k, v in cost.items()] if isinstance(cost, Mapping) else cost:
        name, _, number = map(str.strip, item.rpartition("="))
        weight = pd.to_numeric(number, errors="coerce")
        same = [text for text in spelt if value_of(text, ".") == value_of(name, ".")]
        name = same[0] if len(same) == 1 else name  # 1 also names the class "+1"
        if name not in spelt or not 1e-9 <= weight <= 1e9:
            raise ValueError(
                f"{item!r} in cost must be CLASS=WEIGHT, with a weight from 1e-9 to 1e9 and each "
                f"class once at most; the classes are {', '.join(map(repr, map(str, weights)))}"
            )
        weights[spelt.pop(name)] *= float(weight)
    return weights if len(set(weights.values())) > 1 else None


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
    return " ".join(words + data.notes)


def cautions(X: pd.DataFrame, y: pd.Series, with_leaks: bool = True) -> list[str]:
    """What about this table makes its scores harder to trust."""
    whys = leaks(X, y).values() if with_leaks and len(y) >= MIN_ROWS else ()
    found = [f"{why} If that is known only after the class, list it in drop." for why in whys]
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


def leaks(X: pd.DataFrame, y: pd.Series) -> dict[Any, str]:
    """The columns that may be known only after the class, and why, up to the worst five."""
    guess, some = y.value_counts(normalize=True).max(), y.sample(min(len(y), 5000), random_state=0)
    enough, depths = 1 - (1 - _NEARLY) * (1 - guess), grid(max_depth=[1, 3, 12])
    with small_classes_allowed():
        folds = make_folds(3, some, some)
    found = []
    for name, column in X.items():
        how, filled = f"Whether {name!r} is missing", y[column.notna()]
        score = pd.crosstab(column.isna(), y).max(axis=1).sum() / len(y) if column.hasnans else 0
        if score <= enough:
            alone = sweep(X.loc[some.index, [name]], some, depths, cv=folds)
            how, score = f"The column {name!r}", alone.mean(1).max()
        if (
            filled.nunique() == 1
            and (n := len(filled)) >= 10
            and y.isin(filled).mean() ** n < _FLUKE
        ):
            why = f"is filled in {n:,} rows, all of the class {str(filled.iloc[0])!r}"
            found.append((1.0, f"The column {name!r} {why}.", name))
        elif score > enough:
            why = f"it gets {score:.1%} of the rows right, where guessing gets {guess:.1%}"
            found.append((score, f"{how} nearly gives the class by itself: {why}.", name))
    return {name: why for _, why, name in sorted(found, reverse=True)[:5]}


def tune(
    X: pd.DataFrame, y: pd.Series, method: str, plan: Plan, seed: int, n_jobs: int | None = None
) -> RSESearchCV:
    """One method's search. The paper's methods have its fixed size, and the plan's budget."""
    options = LIMITS if method in METHODS else {}
    search = RSESearchCV(method, cv=plan.folds, random_state=seed, n_jobs=n_jobs, **options)
    search.set_params(max_leaf_nodes=plan.max_leaves, scoring=_scorer(plan.scoring, y))
    search.set_params(n_evaluations=plan.evaluations if options or plan.slow else None)
    with small_classes_allowed():
        return search.fit(X, y, plan.row_weights(y))


def fit(
    X: pd.DataFrame, y: pd.Series, method: str, plan: Plan, seed: int, n_jobs: int | None = None
) -> BaseEstimator:
    """The tree that a method gives, or for "majority" the best guess that reads no column."""
    if method == "majority":
        return DummyClassifier().fit(X, y, plan.row_weights(y))
    if method == "distilled":
        tree = RSEDistilledTreeClassifier(max_leaf_nodes=plan.max_leaves, random_state=seed)
        return tree.fit(X, y, plan.row_weights(y))
    return tune(X, y, method, plan, seed, n_jobs).best_estimator_


def trial(
    X: pd.DataFrame,
    y: pd.Series,
    plan: Plan,
    seed: int = 0,
    n_jobs: int | None = -1,
    methods: Iterable[str] = (),
    observe: Callable[[str, BaseEstimator, pd.DataFrame], object] = lambda *_: None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Fit each method without one part of the rows, and test it there.

    Returns each held-out row's `true` class and its class by each method; and each method's mean
    over the parts of the plan's score and, for two classes, of AUC. Nothing is cached, since the
    cache would keep extracts of private data. `observe` gets each name, model and test rows.
    """
    usual = [name for name in SEARCHES if not (plan.slow and name == "auto")]
    usual += ["distilled"] * plan.counts_mistakes
    methods = dict.fromkeys(["majority", *(methods or [*usual, plan.recommended])])
    scorers = {"roc_auc": "AUC"} if y.nunique() == 2 else {}
    if not plan.counts_mistakes:
        scorers.setdefault(plan.scoring, plan.scoring)
    with small_classes_allowed():
        parts = make_folds(PARTS, X, y, random_state=seed)[: plan.tested]
    labels: dict[str, list] = {name: [] for name in methods}
    measured = []
    work = [(method, *part) for part in parts for method in methods]
    for method, train, test in progress(work, len(work), "held-out trees"):
        model = fit(X.iloc[train], y.iloc[train], method, plan, seed, n_jobs)
        rows, true = X.iloc[test], y.iloc[test]
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of levels, classes
            labels[method].append(pd.Series(model.predict(rows), rows.index))
            scored = {name: _score(key, model, rows, true) for key, name in scorers.items()}
            observe(method, model, rows)
        measured.append({"method": method} | scored)
    found = pd.DataFrame({name: pd.concat(given) for name, given in labels.items()}).sort_index()
    found.insert(0, "true", y)
    return found, pd.DataFrame(measured).groupby("method").mean()


def _score(scoring: str, model: BaseEstimator, X: pd.DataFrame, y: pd.Series) -> float:
    try:
        return get_scorer(_scorer(scoring, model.classes_))(model, X, y)
    except ValueError:  # this part lacks a class that the score needs
        return np.nan


def scores(labels: pd.DataFrame) -> pd.DataFrame:
    """Each method's accuracy, with Wilson's 95% interval, and its balanced accuracy."""
    rows = {}
    for method, given in labels.drop(columns="true").items():
        right = given == labels["true"]
        interval = binomtest(int(right.sum()), len(right)).proportion_ci(method="wilson")
        rows[method] = (right.mean(), *interval, balanced_accuracy_of(labels["true"], given))
    names = ["accuracy", "low", "high", "balanced accuracy"]
    return pd.DataFrame(rows, index=names).T.rename_axis("method")


def lead(
    labels: pd.DataFrame, first: str, second: str, weights: dict | None = None
) -> tuple[float, float]:
    """The difference in accuracy, and the chance of one so large between equal methods.

    The test is McNemar's: exact, or by the normal approximation where classes have `weights`.
    """
    gain = (labels[first] == labels["true"]).astype(int) - (labels[second] == labels["true"])
    if not gain.any():
        return 0.0, 1.0
    if not weights:
        return gain.mean(), binomtest(int((gain > 0).sum()), int(gain.abs().sum())).pvalue
    weight = labels["true"].map(weights)
    gain = gain * weight
    return gain.sum() / weight.sum(), 2 * norm.sf(abs(gain.sum()) / np.linalg.norm(gain))


def verdict(labels: pd.DataFrame, first: str, second: str, weights: dict | None = None) -> str:
    """`lead` in a sentence, with Bonferroni's correction for the three `QUESTIONS`."""
    gap, p = lead(labels, first, second, weights)
    second, p = "the majority class" if second == "majority" else second, len(QUESTIONS) * p
    if not gap:
        return f"{first} and {second} score the same: no difference is seen."
    chance = "p < 0.001" if p < 0.001 else "p > 0.5" if p > 0.5 else f"p = {p:.3f}"
    return (
        f"{first} is {100 * abs(gap):.2f} percentage points {'ahead of' if gap > 0 else 'behind'} "
        f"{second}, which {'is more than noise' if p < 0.05 else 'could be noise'} ({chance})."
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
