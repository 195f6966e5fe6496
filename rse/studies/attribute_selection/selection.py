"""Cross-validate the filters and their votes, beside GN and RSEIM, which search every column."""

from dataclasses import replace
from statistics import fmean

import numpy as np
import pandas as pd

from rse.encoding import Sample
from rse.experiments.cache import run_all
from rse.experiments.design import small_classes_allowed
from rse.files.datasets import Dataset, load_datasets
from rse.nodes import Nodes
from rse.search.estimator import RSESearchCV
from rse.search.folds import Folds, make_folds
from rse.search.methods import DEFAULT_LIMITS
from rse.studies.attribute_selection.filters import FILTERS
from rse.studies.attribute_selection.voting import groups, grow_filtered, scaled, vote
from rse.tree import RSETreeClassifier

CHOSEN = "filter chosen in training"


def _rows(sample: Sample, rows: np.ndarray) -> Sample:
    return replace(sample, X=sample.X[rows], y=sample.y[rows], weight=sample.weight[rows])


def _folds(sample: Sample, n: int, seed: int) -> Folds:
    with small_classes_allowed():
        return make_folds(n, sample.X, sample.y, random_state=seed)


def _accuracy(tree: Nodes, test: Sample) -> float:
    return float(np.mean(tree.majority[tree.apply(test.X)] == test.y))


def score_fold(
    train: Sample, test: Sample, inner_folds: int, n_evaluations: int, limits: dict, seed: int
) -> pd.DataFrame:
    """Each method's accuracy on `test`. Teams, weights and settings come from `train` alone."""
    inner = _folds(train, inner_folds, seed)
    parts = [(_rows(train, a), _rows(train, b)) for a, b in inner]
    merit = {
        name: fmean(_accuracy(grow_filtered(a, f, **limits), b) for a, b in parts)
        for name, f in FILTERS.items()
    }
    teams = groups(pd.Series(merit))
    trees = {("filter", name): grow_filtered(train, f, **limits) for name, f in FILTERS.items()}
    trees["chosen", CHOSEN] = trees["filter", teams["all"][0]]
    for team, names in teams.items():
        plain = dict.fromkeys(names, 1.0)
        weighted = {name: merit[name] for name in names}
        trees["vote", team] = grow_filtered(train, vote(plain), **limits)
        trees["vote", f"{team}, weighted"] = grow_filtered(train, vote(weighted), **limits)
    rows = [(*key, _accuracy(tree, test), tree.is_leaf.sum()) for key, tree in trees.items()]

    search = RSESearchCV(cv=inner, n_evaluations=n_evaluations, random_state=seed, **limits)
    exhaustive = {
        "GN": RSETreeClassifier(**limits).fit(train.X, train.y),
        "RSEIM": search.fit(train.X, train.y).best_estimator_,
    }
    for name, model in exhaustive.items():
        rows.append(("exhaustive", name, model.score(test.X, test.y), model.get_n_leaves()))
    return pd.DataFrame(rows, columns=["kind", "method", "accuracy", "leaves"])


def _outer_fold(data: Dataset, fold: int, folds: int, design: dict) -> pd.DataFrame:
    sample = Sample.of(data.X, data.y)
    train, test = _folds(sample, folds, design["seed"])[fold]
    return score_fold(_rows(sample, train), _rows(sample, test), **design)


def compare(
    datasets: list[str],
    *,
    folds: int = 5,
    inner_folds: int = 3,
    n_evaluations: int = 200,
    max_depth: int = DEFAULT_LIMITS["max_depth"],
    min_samples_leaf: int = DEFAULT_LIMITS["min_samples_leaf"],
    seed: int = 0,
    n_jobs: int = -1,
) -> pd.DataFrame:
    """Nested cross-validation: a row for each dataset, outer fold and method."""
    limits = {"max_depth": max_depth, "min_samples_leaf": min_samples_leaf}
    calls: dict[tuple[str, int], tuple] = {}
    design = {"inner_folds": inner_folds, "n_evaluations": n_evaluations, "limits": limits}
    for name, data in load_datasets(datasets).items():
        scaled(Sample.of(data.X, data.y))  # refuses an unsuitable dataset before any work starts
        calls |= {(name, k): (data, k, folds, design | {"seed": seed}) for k in range(folds)}
    results = run_all(_outer_fold, calls.values(), n_jobs)
    return pd.concat(results, keys=list(calls), names=["dataset", "fold"]).reset_index([0, 1])
