"""Score any methods on any datasets, on shared folds, by one of three protocols."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import fields, replace
from itertools import product
from numbers import Integral
from typing import Any

import pandas as pd
from sklearn.metrics import get_scorer

from rse.experiments.cache import run_all
from rse.experiments.design import PROTOCOLS, TEST_SHARE, Study
from rse.experiments.methods import Entrant, by_name
from rse.experiments.metrics import Metrics, by_column, warn_of_undefined
from rse.experiments.trials import Trial, trial
from rse.files.datasets import Dataset, Source, load_datasets
from rse.search.methods import DEFAULT_LIMITS, METHODS, Method
from rse.search.scorers import with_positive_class


def compare(
    datasets: Source | Iterable[Source],
    methods: Entrant | Iterable[Entrant] = METHODS,
    *,
    protocol: str = "held-out",
    repeats: int = 10,
    scoring: str | Callable = "accuracy",
    metrics: Metrics = (),
    seed: int = 0,
    max_depth: int | None = DEFAULT_LIMITS["max_depth"],
    min_samples_leaf: int = DEFAULT_LIMITS["min_samples_leaf"],
    n_jobs: int | None = -1,
    cache_data: bool = False,
    details: bool = False,
    **design: Any,
) -> pd.DataFrame:
    """Tune and score each method on each dataset. All the methods get the same rows and folds.

    Parameters
    ----------
    datasets : list of bundled names, "FILE:TARGET" or (name, X, y)
    methods : list of names, `Method`s or (name, scikit-learn classifier)
        The names are those of `RSESearchCV`; "majority", "gain ratio" and "scikit-learn"; and
        "FILE.py:NAME", for a `Method` in a file. A classifier gets levels one-hot, unless it is
        ours or holds a ColumnTransformer, and `seed` for an unset `random_state`.
    protocol : "held-out", "tuning" or "nested"
        "held-out" tunes by ten folds on 70% of the rows, and scores on the rest (Section 4.2).
        "tuning" reports the best ten-fold mean on all the rows, which is optimistic. "nested"
        tunes by five folds within each of five, with 100 settings at most.
    repeats : int
        How many 70/30 splits, shuffles of the ten folds (Table 5 has one), or outer folds
        (reshuffled after every five).
    scoring : str or scikit-learn scorer
        What the searches tune for. The `tuning` column holds it, and `accuracy` stays accuracy.
    metrics : list of scikit-learn's names of scores, or {name: scorer}
        A further column each, measured on the same trees and rows as the accuracy. Where one is
        undefined, as AUC is when the test rows lack a class, it is NaN, with one warning.
    max_depth, min_samples_leaf
        Each applies to every `Method` that does not set it, and to "gain ratio".
    seed : int
        For the splits, the folds and the searches.
    n_jobs : int or None
        How many processes to use. -1 is one for each core. It does not change the results.
    cache_data : bool
        Keep on disk the results for your own data, as for the bundled data. What your own
        functions compute is never kept.
    details : bool
        Add the column `trees`, whose `confusion()` and `by_depth(deepest)` describe the trees
        that gave each score. Under "tuning", also add each search's settings `tried`, and its
        `history`.
    **design
        Changes to the protocol: `evaluations`, the most settings that a search tries; `max_rows`,
        to sample a larger dataset; `outer_folds`, `inner_folds`, and the other fields of `Study`.

    Returns
    -------
    A row per `dataset`, `method` and `repeat`: the `accuracy`, the `tuning` score that chose the
    setting, `balanced accuracy` (or under "tuning" the folds' `std`), the `metrics`, the tree's
    `leaves` and `depth`, the search's number of `evaluations`, and the setting, with the tree's
    limits on size. Its `attrs` say what share of the rows a split tests on, and which score each
    column holds, for `conclusion` and `journal_table`.

    Examples
    --------
    >>> import rse
    >>> results = rse.compare("Iris", ["GN", "majority"], repeats=2, n_jobs=1)
    >>> results.groupby("method").accuracy.mean().round(2).to_dict()
    {'GN': 0.97, 'majority': 0.33}
    """
    design |= {"seed": seed, "max_depth": max_depth, "min_samples_leaf": min_samples_leaf}
    study = _study(protocol, design)
    if not isinstance(repeats, Integral) or repeats < 1:
        raise ValueError(f"repeats must be a whole number from 1, not {repeats!r}")
    scoring = scoring or "accuracy"
    get_scorer(scoring)
    scorings = {"tuning": scoring, **by_column(metrics)}
    named = by_name(methods)
    tables = load_datasets(datasets)
    if not (tables and named):
        raise ValueError("a comparison needs at least one dataset and one method")

    calls = {}
    for name, data in tables.items():
        if cache_data:
            data = replace(data, private=False)
        scorers = _scorers(scorings, data)
        tuned_for = scorers.pop("tuning")
        for method, repeat in product(named, range(repeats)):
            arguments = (data, named[method], protocol, repeat, study, tuned_for)
            calls[name, method, repeat] = (*arguments, scorers)
    index = pd.MultiIndex.from_tuples(calls, names=["dataset", "method", "repeat"])
    n_splits = len(tables) * repeats
    slow = [name for name, method in named.items() if _is_one_long_search(method, study, n_splits)]
    results = pd.DataFrame(_rows(calls, slow, n_jobs), index).reset_index()

    if "undefined" in results:
        warn_of_undefined(results.pop("undefined").set_axis(results.dataset).dropna())
    settings = results.pop("setting")
    if details:
        trials = (Trial(*call[:-1]) for call in calls.values())
        results["trees"] = list(map(Trial.trees, trials, settings))
    else:
        results = results.drop(columns=["tried", "history"], errors="ignore")
    shares = {"held-out": TEST_SHARE, "nested": 1 / study.outer_folds, "tuning": 0.0}
    results.attrs["test_share"] = shares[protocol]
    results.attrs["scorings"] = {
        column: scorer if isinstance(scorer, str) else None for column, scorer in scorings.items()
    }
    return results


def _is_one_long_search(method: Entrant, study: Study, n_splits: int) -> bool:
    """Whether a method's trees on one split would keep more cores busy than its splits would."""
    if not (isinstance(method, Method) and method.is_slow):
        return False
    return method.n_settings(study.evaluations) * study.inner_folds > n_splits


def _rows(calls: dict[tuple, tuple], slow: list[str], n_jobs: int | None) -> list[dict]:
    """Each call's row of results. A key holds a dataset's name, a method's and a repeat."""
    rows: dict[tuple, dict] = {}
    try:
        for in_turn in (True, False):
            keys = [key for key in calls if (key[1] in slow) == in_turn]
            arguments = [calls[key] for key in keys]
            rows.update(zip(keys, run_all(trial, arguments, n_jobs, in_turn), strict=True))
    except ValueError as error:
        # The message names the cause, and would be lost below a hundred lines of joblib's and ours.
        raise error.with_traceback(None) from None
    return [rows[key] for key in calls]


def _study(protocol: str, design: dict[str, Any]) -> Study:
    if protocol not in PROTOCOLS:
        raise ValueError(f"protocol must be one of {', '.join(PROTOCOLS)}, not {protocol!r}")
    options = [field.name for field in fields(Study)]
    if unknown := [name for name in design if name not in options]:
        raise TypeError(
            f"compare has no option {unknown[0]!r}. Besides its named arguments, it takes "
            f"{', '.join(options)}. To set an option of a tree, give that tree as a method, in the "
            'form (name, classifier): ("mine", rse.RSETreeClassifier(class_weight="balanced"))'
        )
    return replace(PROTOCOLS[protocol], **design)


def _scorers(scorings: dict[str, str | Callable], data: Dataset) -> dict[str, Any]:
    """Scores such as f1 are of one class, which is chosen here so that every split has the same."""
    names = dict.fromkeys(scoring for scoring in scorings.values() if isinstance(scoring, str))
    scorers = {name: with_positive_class(name, data.y) for name in names}
    return {
        column: scorers[scoring] if isinstance(scoring, str) else scoring
        for column, scoring in scorings.items()
    }
