"""Score any methods on any datasets, on shared folds, by one of three protocols."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import product
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.dummy import DummyClassifier
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, StratifiedKFold, StratifiedShuffleSplit
from sklearn.tree import DecisionTreeClassifier

from rse.base import TableClassifier
from rse.encoding import Table, UnseenLevelWarning, take_rows
from rse.experiments.cache import run_all
from rse.experiments.metrics import Metrics, _by_column, _measured, _warn_of_undefined
from rse.files.datasets import Dataset, Source, load_dataset, load_datasets
from rse.search.estimator import RSESearchCV
from rse.search.methods import BUILT_IN, DEFAULT_LIMITS, METHODS, Method, as_method
from rse.search.scoring import balanced_accuracy_of
from rse.search.sweeps import Folds, make_folds
from rse.tree import RSETreeClassifier

SETTING = ["r", "s", "lam", "mu"]
FOLDS, TEST_SHARE = 10, 0.3
#: Methods that have a name here, though they are no `Method`.
BASELINES = ("majority", "gain ratio", "scikit-learn")
#: The 36 settings of "scikit-learn", the outside check.
PEER_GRID = {
    "criterion": ["gini", "entropy"],
    "max_depth": [2, 3, 5, 8, 12, None],
    "min_samples_leaf": [1, 5, 20],
}
#: A name, a `Method`, or (name, any scikit-learn classifier).
Entrant = str | Method | tuple[str, BaseEstimator]


@dataclass(frozen=True)
class Study:
    """The design of a study, by default the nested one. See `PROTOCOLS` for the others."""

    seed: int = 0
    outer_folds: int = 5
    inner_folds: int = 5
    #: The most settings that a search tries. None gives each the paper's number.
    evaluations: int | None = 100
    #: A larger dataset is sampled.
    max_rows: int | None = 2000
    #: These two bind the methods that do not tune the tree's size.
    max_depth: int | None = DEFAULT_LIMITS["max_depth"]
    min_samples_leaf: int = DEFAULT_LIMITS["min_samples_leaf"]
    penalty_scale: str | None = "minmax"
    optimiser: str = "genetic"
    #: Keep rows with identical columns in one fold, outer and inner.
    group_repeats: bool = False
    #: Shuffle the labels, so that there is nothing to learn.
    shuffle_labels: bool = False
    #: If false, folds are cut in the order of the rows.
    shuffle_folds: bool = True


_AS_IN_PAPER = Study(inner_folds=FOLDS, evaluations=None, max_rows=None)
PROTOCOLS = {"tuning": _AS_IN_PAPER, "held-out": _AS_IN_PAPER, "nested": Study()}


@contextmanager
def small_classes_allowed() -> Iterator[None]:
    """Where we hold rows out, a rare class, as in Glass, or level may be absent from one side."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        warnings.filterwarnings("ignore", category=UnseenLevelWarning)
        yield


def split(y: pd.Series | np.ndarray, repeat: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows of one stratified 70/30 split."""
    splitter = StratifiedShuffleSplit(repeat + 1, test_size=TEST_SHARE, random_state=seed)
    return list(splitter.split(y, y))[repeat]


def study_rows(dataset: Source, study: Study) -> tuple[pd.DataFrame, np.ndarray, np.ndarray | None]:
    """The rows, labels and groups that every method of a study shares."""
    X, y = load_dataset(dataset)
    rng = np.random.default_rng(study.seed)
    rows = np.sort(rng.permutation(len(y))[: study.max_rows])
    X, labels = X.iloc[rows], y.to_numpy()[rows]
    groups = X.groupby(list(X), dropna=False).ngroup().to_numpy() if study.group_repeats else None
    return X, rng.permutation(labels) if study.shuffle_labels else labels, groups


def peer_search(folds: Folds | int, scoring: str | Callable = "accuracy") -> GridSearchCV:
    return GridSearchCV(
        DecisionTreeClassifier(random_state=0), PEER_GRID, cv=folds, scoring=scoring
    )


def _folds(n: int, y: np.ndarray, groups: np.ndarray | None, study: Study) -> Folds:
    return make_folds(n if study.shuffle_folds else StratifiedKFold(n), y, y, groups, study.seed)


def _model(method: Entrant, folds: Folds, study: Study, scoring: str | Callable) -> BaseEstimator:
    """The unfitted classifier that a method stands for. It tunes itself on `folds`."""
    limits = {name: getattr(study, name) for name in DEFAULT_LIMITS}
    match method:
        case "majority":
            return DummyClassifier()
        case "gain ratio":
            return RSETreeClassifier(criterion="gain_ratio", **limits)
        case "scikit-learn":
            return peer_search(folds, scoring)
        case (_, classifier):
            unset = [name for name, value in classifier.get_params().items() if value is None]
            seeds = {name: study.seed for name in unset if name.endswith("random_state")}
            return clone(classifier).set_params(**seeds)
    return RSESearchCV(
        method,
        cv=study.inner_folds if study.shuffle_folds else folds,  # "auto" repeats a number
        scoring=scoring,
        n_evaluations=study.evaluations,
        optimiser=study.optimiser,
        penalty_scale=study.penalty_scale,
        random_state=study.seed,
        **({} if as_method(method).tunes_size else limits),
    )


def _takes_levels(model: BaseEstimator) -> bool:
    parts = [model, *model.get_params().values()]
    return any(isinstance(part, TableClassifier | ColumnTransformer) for part in parts)


def _rows(
    y: np.ndarray, groups: np.ndarray | None, protocol: str, repeat: int, study: Study
) -> tuple[np.ndarray, np.ndarray, int]:
    """The rows to tune on, the rows to test on, and the seed for tuning."""
    if protocol == "nested":
        shuffle, fold = divmod(repeat, study.outer_folds)
        study = replace(study, seed=study.seed + shuffle)
        return *_folds(study.outer_folds, y, groups, study)[fold], study.seed
    train, test = np.arange(len(y)), np.arange(0)
    if protocol == "held-out":
        train, test = split(y, repeat, study.seed)
    return train if study.shuffle_folds else np.sort(train), test, study.seed + repeat


def _cross_validated(
    tree: BaseEstimator, X: Table, y: np.ndarray, folds: Folds, metrics: Mapping
) -> dict:
    """The mean of each metric over the folds, and the `std` of the accuracy."""
    rows = []
    for train, test in folds:
        fitted = clone(tree).fit(take_rows(X, train), y[train])
        rows.append(_measured(metrics, fitted, take_rows(X, test), y[test]))
    scores = pd.DataFrame(rows)
    undefined = {name: why for own in scores.pop("undefined") for name, why in own.items()}
    if "accuracy" in undefined:
        raise ValueError(undefined["accuracy"])
    means = scores.mean(skipna=False).to_dict()
    return means | {"std": scores.accuracy.std(), "undefined": undefined}


def trial(
    data: Dataset,
    method: Entrant,
    protocol: str,
    repeat: int,
    study: Study,
    scoring: str | Callable = "accuracy",
    metrics: Mapping | None = None,
) -> dict:
    """Tune one method on one split of one dataset, and score it."""
    try:
        return _trial(data, method, protocol, repeat, study, scoring, dict(metrics or {}))
    except Exception as error:
        place = f"{next(iter(_named([method])))} failed on {getattr(data, 'name', data)}"
        if len(error.args) == 1:  # the error keeps its type, which callers may catch
            error.args = (f"{place}: {error}",)
        else:
            error.add_note(place)
        raise


@small_classes_allowed()
def _trial(
    data: Dataset,
    method: Entrant,
    protocol: str,
    repeat: int,
    study: Study,
    scoring: str | Callable,
    metrics: dict,
) -> dict:
    X, y, groups = study_rows(data, study)
    train, test, seed = _rows(y, groups, protocol, repeat, study)
    study, groups = replace(study, seed=seed), None if groups is None else groups[train]
    folds = _folds(study.inner_folds, y[train], groups, study)
    model = _model(method, folds, study, scoring)
    if not _takes_levels(model):
        X = pd.get_dummies(X).to_numpy(float)
    ours = isinstance(model, RSESearchCV)
    model.fit(X.take(train, axis=0), y[train], **({"groups": groups} if ours else {}))
    tree = getattr(model, "best_estimator_", model)
    row: dict[str, Any] = {"accuracy": np.nan, "tuning": getattr(model, "best_score_", np.nan)}
    if protocol != "tuning":
        predicted = model.predict(new := X.take(test, axis=0))
        row["accuracy"] = np.mean(predicted == y[test])
        row["balanced accuracy"] = balanced_accuracy_of(y[test], predicted)
        row |= _measured(metrics, model, new, y[test]) if metrics else {}
    elif isinstance(method, tuple) or method in BASELINES:
        wanted = {"accuracy": "accuracy", "tuning": scoring} | metrics
        row |= _cross_validated(tree, X, y, folds, wanted)
    else:
        found, tuned = model.cv_results_, "accuracy" if scoring == "accuracy" else "tuning"
        scores = [found[f"split{i}_test_score"][model.best_index_] for i in range(model.n_splits_)]
        tried = pd.DataFrame(found["params"]).assign(**{tuned: found["mean_test_score"]})
        row |= {"accuracy": model.best_score_, "std": np.std(scores, ddof=1)}
        row |= {"tried": tried, "history": model.history_}
        if metrics or scoring != "accuracy":
            for more in range(1, model.n_splits_ // len(folds)):  # as "auto" repeats its folds
                folds += _folds(study.inner_folds, y, groups, replace(study, seed=seed + more))
            row |= _cross_validated(tree, X, y, folds, {"accuracy": "accuracy"} | metrics)
    if hasattr(tree, "get_n_leaves"):
        row |= {"leaves": int(tree.get_n_leaves()), "depth": int(tree.get_depth())}
    elif isinstance(tree, DummyClassifier):
        row |= {"leaves": 1, "depth": 0}
    built_in = isinstance(tree, RSETreeClassifier) and not callable(tree.criterion)
    chosen = {name: getattr(tree, name) for name in SETTING if built_in}
    chosen |= model.best_params_ if ours else {}
    taken = {*row, "dataset", "method", "repeat"}
    return row | {f"param_{k}" if k in taken else k: value for k, value in chosen.items()}


def _named(methods: Entrant | Iterable[Entrant]) -> dict[str, Entrant]:
    match methods:
        case str():
            listed: Iterable = [name.strip() for name in methods.split(",")]
        case Method() | BaseEstimator() | (str(), BaseEstimator()):
            listed = [methods]
        case _:
            listed = methods
    known = {name.lower(): name for name in [*(each.name for each in BUILT_IN), *BASELINES]}
    named: dict[str, Entrant] = {}
    for method in listed:
        match method:
            case str() if method.lower() in known:
                name = method = known[method.lower()]
            case str():
                raise ValueError(
                    f"unknown method {method!r}; choose from {', '.join(known.values())}, or give "
                    "a Method or (name, classifier)"
                )
            case Method(name=name):
                pass
            case (str(name), BaseEstimator() as classifier) if is_classifier(classifier):
                method = (name, classifier)
            case _:
                raise TypeError(
                    f"a method is a name, a Method or (name, classifier), not {method!r}"
                )
        if name in named:
            raise ValueError(f"two methods are named {name!r}; rename one")
        named[name] = method
    return named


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
        The names are those of `RSESearchCV`, and `BASELINES`. A classifier gets levels one-hot,
        unless it is ours or holds a ColumnTransformer, and `seed` for an unset `random_state`.
    protocol : "held-out", "tuning" or "nested"
        "held-out" tunes by ten folds on 70% of the rows, and scores on the rest (Section 4.2).
        "tuning" reports the best ten-fold mean on all the rows, which is optimistic. "nested"
        tunes by five folds within each of five, with 100 settings and 2,000 rows at most.
    repeats : int
        How many 70/30 splits, shuffles of the ten folds (Table 5 has one), or outer folds
        (reshuffled after every five).
    scoring : str or scikit-learn scorer
        What the searches tune for. The `tuning` column holds it, and `accuracy` stays accuracy.
    metrics : list of scikit-learn's names of scores, or {name: scorer}
        A further column each, measured on the same trees and rows as the accuracy. Where one is
        undefined, as AUC is when the test rows lack a class, it is NaN, with one warning.
    max_depth, min_samples_leaf
        For every `Method` that does not tune the tree's size.
    cache_data : bool
        Keep on disk the results for your own data, as for the bundled data.
    details : bool
        Under "tuning", add two columns of tables: each search's settings `tried`, and `history`.
    **design
        Changes to the protocol's `Study`, such as `evaluations` or `max_rows`.

    Returns
    -------
    A row per `dataset`, `method` and `repeat`: the `accuracy`, the `tuning` score that chose the
    setting, `balanced accuracy` (or under "tuning" the folds' `std`), the `metrics`, the tree's
    `leaves` and `depth`, and the setting. `attrs["test_share"]` is the share of the rows that a
    split tests on, which `significance.conclusion` needs.
    """
    if protocol not in PROTOCOLS:
        raise ValueError(f"protocol must be one of {', '.join(PROTOCOLS)}, not {protocol!r}")
    if not isinstance(repeats, Integral) or repeats < 1:
        raise ValueError(f"repeats must be a whole number from 1, not {repeats!r}")
    design |= {"seed": seed, "max_depth": max_depth, "min_samples_leaf": min_samples_leaf}
    study = replace(PROTOCOLS[protocol], **design)
    named, tables, metrics = _named(methods), load_datasets(datasets), _by_column(metrics)
    get_scorer(scoring := scoring or "accuracy")
    if study.group_repeats and (protocol == "held-out" or not study.shuffle_folds):
        raise ValueError('group_repeats needs shuffled folds, and "nested" or "tuning"')
    if not (tables and named):
        raise ValueError("a comparison needs at least one dataset and one method")
    if cache_data:
        tables = {name: replace(data, private=False) for name, data in tables.items()}
    keys = list(product(tables, named, range(repeats)))
    calls = [(tables[d], named[m], protocol, i, study, scoring, metrics) for d, m, i in keys]
    index = pd.MultiIndex.from_tuples(keys, names=["dataset", "method", "repeat"])
    results = pd.DataFrame(run_all(trial, calls, n_jobs), index).reset_index()
    if "undefined" in results:
        _warn_of_undefined(results.set_index("dataset").undefined.dropna())
        del results["undefined"]
    shares = {"held-out": TEST_SHARE, "nested": 1 / study.outer_folds, "tuning": 0.0}
    results.attrs["test_share"] = shares[protocol]
    return results if details else results.drop(columns=["tried", "history"], errors="ignore")
