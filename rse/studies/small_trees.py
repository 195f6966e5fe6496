"""Notebook 21: the distilled tree against tuned CART, under caps on the number of leaves."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from rse.encoding import Sample
from rse.experiments.cache import run_all
from rse.experiments.design import Study, small_classes_allowed
from rse.experiments.methods import model_of
from rse.files.datasets import Dataset
from rse.forest.distilled import CRITERIA, MOST_LEAVES, choose, prunings
from rse.forest.teacher import Lesson, teach
from rse.nodes import Nodes
from rse.pruning import best_first
from rse.search.folds import Folds, make_folds
from rse.search.methods import METHODS

#: The numbers of leaves among which the inner folds choose, besides the caps themselves.
SIZES = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
SEARCHES = (*METHODS, "auto")
MOST_ROWS = 1500


@dataclass(frozen=True)
class Design:
    caps: tuple[int, ...] = (8, 16, 32, 64)
    outer_folds: int = 5
    inner_folds: int = 5
    #: The settings that each of `SEARCHES` tries.
    evaluations: int = 0
    seed: int = 0

    @property
    def sizes(self) -> list[int]:
        return sorted({*SIZES, *self.caps})

    @property
    def caps_and_none(self) -> list[int | None]:
        return [*self.caps, None]


class Fold(NamedTuple):
    """All that a method may see: training rows and labels, their inner folds, and new rows."""

    X: pd.DataFrame
    y: np.ndarray
    inner: Folds
    new: pd.DataFrame


class Answer(NamedTuple):
    """A tree's probabilities for the new rows, and its size."""

    method: str
    cap: int | None
    probabilities: np.ndarray
    leaves: int


Grower = Callable[[Fold, Design], Iterator[Answer]]


def sampled(data: Dataset, seed: int) -> Dataset:
    """At most `MOST_ROWS` of the rows, in their order."""
    shuffled = np.random.default_rng(seed).permutation(len(data.y))
    rows = np.sort(shuffled[:MOST_ROWS])
    return replace(data, X=data.X.iloc[rows], y=data.y.iloc[rows])


def right_by_size(
    tree: DecisionTreeClassifier, X: np.ndarray, y: np.ndarray, sizes: Iterable[int]
) -> Iterator[int]:
    """How many rows a tree that was grown best first would get right, if stopped at each size."""
    passed = tree.decision_path(X).toarray() * np.arange(tree.tree_.node_count)
    labels = tree.classes_[tree.tree_.value[:, 0].argmax(axis=1)]
    for size in sizes:
        # Nodes are numbered as they grow, so the first 2k - 1 are the tree of k leaves.
        reached = passed[:, : 2 * size - 1].max(axis=1)
        yield int(np.count_nonzero(labels[reached] == y))


def cart(fold: Fold, design: Design) -> Iterator[Answer]:
    """scikit-learn's tree, at its best setting within each cap. The smaller tree wins a tie."""
    one_hot = pd.get_dummies(fold.X)
    X = one_hot.to_numpy(float)
    new = pd.get_dummies(fold.new).reindex(columns=one_hot.columns, fill_value=0).to_numpy(float)
    sizes = [*design.sizes, len(X)]
    tree = DecisionTreeClassifier(max_leaf_nodes=len(X), random_state=design.seed)
    tried = []
    for criterion, leaf, (train, test) in product(["gini", "entropy"], [1, 5, 20], fold.inner):
        tree.set_params(criterion=criterion, min_samples_leaf=leaf).fit(X[train], fold.y[train])
        counts = right_by_size(tree, X[test], fold.y[test], sizes)
        tried += [(size, criterion, leaf, n) for size, n in zip(sizes, counts, strict=True)]
    names = ["max_leaf_nodes", "criterion", "min_samples_leaf"]
    right = pd.DataFrame(tried, columns=[*names, "right"]).groupby(names).right.sum()
    for cap in design.caps_and_none:
        best = dict(zip(names, right.loc[:cap].idxmax(), strict=True))
        tree.set_params(**best).fit(X, fold.y)
        yield Answer("scikit-learn", cap, tree.predict_proba(new), tree.get_n_leaves())


def _answer(method: str, cap: int | None, nodes: Nodes, new: np.ndarray) -> Answer:
    return Answer(method, cap, nodes.probabilities[nodes.apply(new)], int(nodes.is_leaf.sum()))


def distilled(fold: Fold, design: Design) -> Iterator[Answer]:
    """The distilled tree, and the same from Gini's and Shannon's deep trees alone.

    The teacher is the slow part, so these are the estimator's steps, with one lesson for all caps.
    """
    real = Sample.of(fold.X, fold.y)
    new = real.columns.encode(fold.new)
    lesson = teach(real, None, np.random.default_rng(design.seed))
    most = max(MOST_LEAVES, *design.caps)
    classical = prunings(lesson, most, CRITERIA[:2])
    others = prunings(lesson, most, CRITERIA[2:])
    for name, found in {"distilled, no RS": classical, "distilled": classical + others}.items():
        for cap in design.caps_and_none:
            yield _answer(name, cap, choose(found, cap, len(fold.y)), new)


def _untaught_by_size(real: Sample, rows: np.ndarray, sizes: list[int]) -> list[Nodes]:
    sample = real.weighing(np.bincount(rows, minlength=len(real.y)).astype(float))
    own_classes = np.eye(len(real.classes))[sample.y]
    found = prunings(Lesson(sample, own_classes), sizes[-1])
    return [choose(found, size, len(rows)) for size in sizes]


def untaught(fold: Fold, design: Design) -> Iterator[Answer]:
    """The same steps with no teacher. The inner folds choose the size, as they do for CART."""
    real = Sample.of(fold.X, fold.y)
    new = real.columns.encode(fold.new)
    sizes = design.sizes
    right = np.zeros(len(sizes))
    for train, test in fold.inner:
        for i, tree in enumerate(_untaught_by_size(real, train, sizes)):
            right[i] += np.count_nonzero(tree.majority[tree.apply(real.X[test])] == real.y[test])
    trees = _untaught_by_size(real, np.arange(len(real.y)), sizes)
    for cap in design.caps_and_none:
        allowed = np.array(sizes) <= (cap or np.inf)
        yield _answer("no teacher", cap, trees[right[allowed].argmax()], new)


def searches(fold: Fold, design: Design) -> Iterator[Answer]:
    """Each of `SEARCHES`, tuned with no cap and then cut to each, best split first."""
    new = Sample.of(fold.X, fold.y).columns.encode(fold.new)
    study = Study(design.seed, inner_folds=len(fold.inner), evaluations=design.evaluations)
    for method in SEARCHES:
        search = model_of(method, fold.inner, study, "accuracy")
        nodes = search.fit(fold.X, fold.y).best_estimator_.tree_
        for cap in design.caps_and_none:
            yield _answer(method, cap, best_first(nodes, cap), new)


def accuracy_and_auc(
    probabilities: np.ndarray, classes: np.ndarray, true: np.ndarray
) -> tuple[float, float]:
    """The AUC is that of each class against the rest, averaged by the classes' sizes."""
    accuracy = np.mean(classes[probabilities.argmax(axis=1)] == true)
    present = np.unique(true)  # a very rare class may be absent from the training or the test rows
    ranking = pd.DataFrame(probabilities, columns=classes).reindex(columns=present, fill_value=0)
    return accuracy, roc_auc_score(true[:, None] == present, ranking, average="weighted")


@small_classes_allowed()
def _trial(grower: Grower, data: Dataset, number: int, design: Design) -> list[tuple]:
    y = data.y.to_numpy()
    train, test = make_folds(design.outer_folds, data.X, y, random_state=design.seed)[number]
    inner = make_folds(design.inner_folds, train, y[train], random_state=design.seed)
    fold = Fold(data.X.iloc[train], y[train], inner, data.X.iloc[test])
    rows = []
    for answer in grower(fold, design):
        accuracy, auc = accuracy_and_auc(answer.probabilities, np.unique(fold.y), y[test])
        rows.append((data.name, answer.method, answer.cap or "none", accuracy, auc, answer.leaves))
    return rows


def scores(
    growers: Iterable[Grower], tables: Iterable[Dataset], design: Design, n_jobs: int = -1
) -> pd.DataFrame:
    """A row for each dataset, outer fold, method and cap. The `cap` "none" is no cap."""
    calls = product(growers, tables, range(design.outer_folds), [design])
    rows = [row for trial in run_all(_trial, calls, n_jobs) for row in trial]
    return pd.DataFrame(rows, columns=["dataset", "method", "cap", "accuracy", "AUC", "leaves"])
