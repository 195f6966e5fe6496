"""One small tree, taught by a stronger model (Breiman and Shang, 1996; Domingos, 1997)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from numbers import Integral
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import HasMethods, Interval

from rse.base import BaseTree, class_weighted
from rse.compiled import Grower, find_leaves
from rse.encoding import Features, Sample
from rse.entropy import gini
from rse.forest.teacher import LEAST_OF_RARE, Lesson, are_rare, teach
from rse.nodes import Nodes, shares
from rse.splits import TIE, first_minimum
from rse.tree import RSETreeClassifier

#: The r and s of each deep tree: Gini, Shannon, and one to either side of them.
CRITERIA = ((2.0, 1.0), (1.0, 1.0), (0.5, 1.0), (3.0, 1.0))
#: The most leaves where the user sets no cap.
MOST_LEAVES = 64
#: What a leaf must add to a tree's worth, as a share of all the weight.
_PRICE = 0.001
#: The share of the table that a rare class counts as. It is more than deep trees differ by luck.
_RARE_WORTH = 0.02


class RSEDistilledTreeClassifier(BaseTree):
    """An ordinary tree that learns from a stronger model, with nothing to tune but its size.

    The teacher labels 8,000 rows made up from the real ones. A deep tree is grown on them for
    each of four RS-entropies and pruned exactly, and the one that agrees best with the teacher,
    in its classes and its probabilities, is kept. Every leaf holds a real row.

    Parameters
    ----------
    max_leaf_nodes : int or None
        The most leaves; None allows 64. Either way a leaf must add 0.1 points to the tree's
        expected score or, under a cap and beyond 1,000 rows, as much as one row does. A class
        with six rows or more, but under 0.4% of them, counts as 2%, so that it can earn a leaf.
    teacher : classifier with `predict_proba`, or None
        A clone is fitted to numbers: levels are one-hot, and missing values filled and flagged.
        None blends two forests, boosted trees, and a linear and a kernel logistic regression.
    categorical_features, ordered_categories, class_weight, grower
        As in `RSETreeClassifier`.
    random_state : int, RandomState or None
        For the teacher and the synthetic rows.

    Attributes
    ----------
    tree_ : rse.nodes.Nodes
        Its `value`, which predicts, is taught. Its `counts` and `n_rows` are of the real rows.
    columns_, classes_, n_classes_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> import rse
    >>> X, y = rse.load_dataset("Iris")
    >>> tree = rse.RSEDistilledTreeClassifier(max_leaf_nodes=3, random_state=0).fit(X, y)
    >>> tree.get_n_leaves(), tree.predict(X[:1]).tolist()
    (3, ['setosa'])
    """

    _parameter_constraints: dict[str, list] = {
        "max_leaf_nodes": [Interval(Integral, 2, None, closed="left"), None],
        "teacher": [HasMethods(["fit", "predict_proba"]), None],
        "ordered_categories": ["boolean"],
        "class_weight": RSETreeClassifier._parameter_constraints["class_weight"],
        "random_state": ["random_state"],
        "grower": RSETreeClassifier._parameter_constraints["grower"],
    }

    def __init__(
        self,
        *,
        max_leaf_nodes: int | None = None,
        teacher: BaseEstimator | None = None,
        categorical_features: Features = "from_dtype",
        ordered_categories: bool = False,
        class_weight: dict | str | None = None,
        random_state: int | np.random.RandomState | None = None,
        grower: str = "compiled",
    ) -> None:
        self.max_leaf_nodes = max_leaf_nodes
        self.teacher = teacher
        self.categorical_features = categorical_features
        self.ordered_categories = ordered_categories
        self.class_weight = class_weight
        self.random_state = random_state
        self.grower = grower

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Teach the tree. X may hold numbers, text, categories, booleans and missing values."""
        self._validate_params()
        with self._fitting():
            real = self._read(X, y, sample_weight)
            real = real.weighing(class_weighted(real, real.weight, self.class_weight))
            rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
            lesson = teach(real, self.teacher, rng)
            candidates = prunings(lesson, self.max_leaf_nodes or MOST_LEAVES, grower=self.grower)
            chosen = choose(candidates, self.max_leaf_nodes, len(real.y))
            self.tree_ = chosen.counted(real.X, real.y)
        return self


class Pruning(NamedTuple):
    """A deep tree, the nodes that become its leaves, and what those are worth together."""

    deep: Nodes
    leaves: tuple[int, ...]
    worth: float


def prunings(
    lesson: Lesson, most: int, criteria: Sequence[tuple] = CRITERIA, grower: str = "compiled"
) -> list[Pruning]:
    """The best trees of up to `most` leaves, from a deep tree for each (r, s)."""
    sample = _with_doubts(lesson)
    least = min(20, 1 + len(lesson.value) // 400)  # a short lesson has small leaves
    deep = _grown(sample, criteria, most, least, grower)
    boost = _boost(lesson)
    if (boost > 1).any():
        # Those trees scatter a rare class before they come to it. These start with it.
        deep += _grown(_favouring(sample, boost, least), criteria, most, least, grower)
    return [pruning for nodes in deep for pruning in _pruned(nodes, lesson, boost, most)]


def _grown(
    sample: Sample, criteria: Sequence[tuple], depth: int, least: int, grower: str
) -> list[Nodes]:
    presorted = Grower(sample)
    tree = RSETreeClassifier(max_depth=depth, min_samples_leaf=least, grower=grower)
    return [tree.set_params(r=r, s=s).fit_sample(sample, presorted).tree_ for r, s in criteria]


def _boost(lesson: Lesson) -> np.ndarray:
    """What multiplies each class's worth. A rare one could hardly pay for a leaf without it."""
    size = np.bincount(lesson.sample.y[: lesson.n_real], minlength=lesson.value.shape[1])
    # The user's weights may have made a class common, but never make one rare.
    share = np.maximum(size / size.sum(), lesson.value.sum(axis=0) / lesson.value.sum())
    return _RARE_WORTH / np.where(are_rare(size), share.clip(max=_RARE_WORTH), _RARE_WORTH)


def _favouring(sample: Sample, boost: np.ndarray, least: int) -> Sample:
    """Each rare class as heavy as all the rows, and repeated until it can fill a leaf."""
    is_rare = boost > 1
    copies = np.where(is_rare, math.ceil(least / LEAST_OF_RARE), 1)[sample.y]
    weight = sample.weight * np.where(is_rare, boost / _RARE_WORTH, 1)[sample.y] / copies
    rows = np.arange(len(copies)).repeat(copies)
    return replace(sample, X=sample.X[rows], y=sample.y[rows], weight=weight[rows])


def _pruned(nodes: Nodes, lesson: Lesson, boost: np.ndarray, most: int) -> list[Pruning]:
    """A deep tree's best prunings, with the teacher's probabilities in their nodes."""
    X, y = lesson.sample.X, lesson.sample.y
    nodes = nodes.counted(X[: lesson.n_real], y[: lesson.n_real])
    nodes = nodes.cut(np.asarray(nodes.counts).max(axis=1) == nodes.n_rows)  # real rows agree
    value = np.zeros_like(nodes.value)
    np.add.at(value, find_leaves(nodes, X), lesson.value)
    value = nodes.summed(value)
    # The weight that a leaf gets right, and the Brier score of its probabilities, equally.
    worth = (value.max(axis=1) + (value * shares(value)).sum(axis=1)) / 2
    worth += (boost[value.argmax(axis=1)] - 1) * value.max(axis=1)
    worth[nodes.n_rows == 0] = -np.inf
    return best_by_size(replace(nodes, value=value, impurity=gini(value)), most, worth)


def _with_doubts(lesson: Lesson) -> Sample:
    """Each row twice, as its two likeliest classes, weighted by their probabilities."""
    likeliest = np.argsort(-lesson.value, axis=1, kind="stable")[:, :2]
    # Whole twentieths grow faster than fractions, and drop the second row where there is no doubt.
    parts = np.rint(20 * np.take_along_axis(shares(lesson.value), likeliest, axis=1))
    parts[:, 0] = parts[:, 0].clip(1)  # among many classes, even the likeliest may be unlikely
    X = lesson.sample.X.repeat(likeliest.shape[1], axis=0)
    twice = replace(lesson.sample, X=X, y=likeliest.ravel())
    return twice.weighing((parts * lesson.sample.weight[:, None]).ravel())


def best_by_size(deep: Nodes, most: int, worth: np.ndarray) -> list[Pruning]:
    """For each size, the pruning whose leaves have most `worth`, if no smaller one is as good.

    This is exact, by dynamic programming: the best pruning of a node joins its children's best.
    """
    best: dict[int, list[tuple[float, tuple[int, ...]]]] = {}
    alone = worth.tolist()
    margin = TIE * deep.weight[0]
    for node in reversed(range(len(deep))):
        by_size: dict[int, tuple[float, tuple[int, ...]]] = {1: (alone[node], (node,))}
        for (a, left), (b, right) in product(
            best.pop(deep.left[node], []), best.pop(deep.right[node], [])
        ):
            size = len(left) + len(right)
            if size <= most and (size not in by_size or a + b > by_size[size][0] + margin):
                by_size[size] = (a + b, left + right)
        best[node] = [by_size.pop(1)]
        for size in sorted(by_size):
            if by_size[size][0] > best[node][-1][0] + margin:
                best[node].append(by_size[size])
    return [Pruning(deep, leaves, total) for total, leaves in best[0]]


def choose(candidates: list[Pruning], cap: int | None, n_rows: int) -> Nodes:
    """The tree within the cap that is worth most, less a price for each leaf."""
    # More rows can vouch for a smaller gain. With no cap, only the price keeps a tree readable.
    price = candidates[0].deep.weight[0] * (min(_PRICE, 1 / n_rows) if cap else _PRICE)
    allowed = [tree for tree in candidates if len(tree.leaves) <= (cap or MOST_LEAVES)]
    cost = np.array([price * len(tree.leaves) - tree.worth for tree in allowed])
    # The first of equals wins. Left to rounding, that would differ between processors.
    best = allowed[first_minimum(cost)]
    return best.deep.cut(np.isin(np.arange(len(best.deep)), best.leaves))
