"""What a user asks for, and how much searching the size of their table allows."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier
from sklearn.metrics import get_scorer

from rse.files.values import value_of
from rse.search.fast_scores import fast_score
from rse.search.methods import METHODS
from rse.search.scorers import with_positive_class
from rse.spelling import spelling_key

#: The rows are cut into this many parts, which are held out in turn.
PARTS = 5
_ENOUGH_TESTS = 2000  # rows; they measure an accuracy to within about two points
_WORK = 70e6  # cells read by one search, over all its settings and folds


@dataclass(frozen=True)
class Plan:
    """The sizes follow from the table and never from a clock, so a rerun gives the same tree."""

    tested: int  # how many of the parts are held out
    folds: int  # for tuning, within the other parts
    evaluations: int  # the most settings that TE, RSE and RSEIM try
    side: int  # of the heatmap
    max_leaves: int | None = None
    weights: dict | None = None  # of the classes
    scoring: str = "accuracy"
    scorer: str | Callable = "accuracy"  # the same, with its positive class if it needs one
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
    ) -> Plan:
        """`cost` maps classes to weights, or lists "CLASS=WEIGHT"."""
        scorer = _scorer(scoring, y)
        slow = bool(max_leaves) or not fast_score(scorer, np.unique(y), weightless=False)
        tested = min(PARTS, math.ceil(PARTS * _ENOUGH_TESTS / len(X)))
        folds = 5 if X.size <= 200_000 and not slow else 3
        per_setting = X.size * (folds - 1) * max(1, y.nunique() / 4)
        affordable = _WORK / (per_setting * tested * (PARTS - 1) / PARTS)
        evaluations = np.clip(affordable / 5, 8, 24) if slow else np.clip(affordable, 40, 1000)
        plan = cls(
            tested=tested,
            folds=folds,
            evaluations=int(evaluations),
            side=int(np.clip(math.sqrt(_WORK / per_setting), 4, 25)),
            max_leaves=max_leaves or None,
            weights=_weights(y, cost, balanced=scoring == "balanced_accuracy"),
            scoring=scoring,
            scorer=scorer,
            slow=slow,
            method=method,
        )
        if method and method not in plan.methods:
            raise ValueError(f"the method here is one of {', '.join(plan.methods)}, not {method!r}")
        return plan

    @property
    def methods(self) -> list[str]:
        """The trees that are tested."""
        methods = ["distilled", *METHODS, "CART"]
        return methods if self.slow else [*methods, "auto"]

    @property
    def counts_mistakes(self) -> bool:
        """Whether the score is an accuracy, once the classes have their weights."""
        return self.scoring in ("accuracy", "balanced_accuracy")

    @property
    def chosen(self) -> str:
        """The user's method, or else ours. Only a search can aim at a score other than accuracy."""
        return self.method or ("distilled" if self.counts_mistakes else "CART")

    @property
    def aim(self) -> str:
        """The name, in the report, of the score that the user cares about."""
        if not self.counts_mistakes:
            return "AUC" if self.scoring == "roc_auc" else self.scoring
        return "weighted accuracy" if self.weights else "accuracy"

    def row_weights(self, y: pd.Series) -> np.ndarray | None:
        return y.map(self.weights).to_numpy(float) if self.weights else None

    def __str__(self) -> str:
        held = f"{self.tested} of them in turn"
        if self.tested == 1:
            held = "one of them"
        elif self.tested == PARTS:
            held = "each in turn"
        text = (
            f"The search is sized to the table. It cuts the rows into {PARTS} parts and holds "
            f"out {held}, tuning on the rest by "
            f"{self.folds}-fold cross-validation. TE tries {min(100, self.evaluations)} of the "
            f"paper's 100 settings, RSE {self.evaluations:,} of its 10,000, and RSEIM "
            f"{self.evaluations:,} of its 1,000."
        )
        if self.slow:
            text += f" CART tries {self.evaluations}, and auto is left out as too slow."
        return text


def _scorer(scoring: str, y: pd.Series) -> str | Callable:
    try:
        with warnings.catch_warnings(action="ignore"):  # the report names the positive class
            scorer = with_positive_class(scoring, y)
            get_scorer(scorer)(DummyClassifier().fit(y, y), y, y)
    except (ValueError, TypeError) as error:
        raise ValueError(
            f"{scoring!r} is not a score for these {y.nunique()} classes; set scoring to another "
            "of scikit-learn's, such as balanced_accuracy, f1_macro, roc_auc_ovr or neg_log_loss"
        ) from error
    return scorer


def _weights(y: pd.Series, cost: Mapping | Iterable[str], balanced: bool) -> dict | None:
    """Each class's weight. Balanced accuracy is accuracy with the classes weighed equally."""
    counts = y.value_counts().sort_index()
    weights = (counts.max() / counts).to_dict() if balanced else dict.fromkeys(counts.index, 1.0)
    unnamed = {str(label): label for label in weights}
    if isinstance(cost, Mapping):
        cost = [f"{label}={weight}" for label, weight in cost.items()]
    for item in cost:
        name, _, number = map(str.strip, item.rpartition("="))
        weight = pd.to_numeric(number, errors="coerce")
        # 1 also names the class "+1", and yes the class "Yes".
        alike = [
            text
            for text in map(str, weights)
            if value_of(text, ".") == value_of(name, ".")
            or spelling_key(text) == spelling_key(name)
        ]
        if len(alike) == 1:
            name = alike[0]
        if name not in unnamed or not 1e-9 <= weight <= 1e9:
            raise ValueError(
                f"{item!r} in cost must be CLASS=WEIGHT, with a weight from 1e-9 to 1e9 and each "
                f"class once at most; the classes are {', '.join(map(repr, map(str, weights)))}"
            )
        weights[unnamed.pop(name)] *= float(weight)
    return weights if len(set(weights.values())) > 1 else None
