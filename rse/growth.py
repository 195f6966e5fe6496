"""Algorithm 1 in plain NumPy."""

from collections.abc import Callable, Iterable

import numpy as np

from rse.criterion import TwoTerm
from rse.encoding import Sample
from rse.nodes import Nodes
from rse.splits import TIE, Split, Subset, goes_left


def grow(
    sample: Sample,
    choose_split: Callable[[Subset], Split | None],
    *,
    measure: TwoTerm | None = None,
    max_depth: int | None = None,
    min_samples_split: int = 2,
    min_samples_leaf: int = 1,
    min_weight_leaf: float = 0.0,
    draw_features: Callable[[], Iterable[Iterable[int]]] | None = None,
) -> Nodes:
    """Grow a tree by asking `choose_split` for each node's split, or None for a leaf.

    `measure` gives the impurity and penalty that are stored with the nodes (Gini by
    default). `draw_features` gives a node its groups of columns, which are tried in turn
    until one can split; by default there is one group, of all the columns.
    """
    measure = measure or TwoTerm()
    categorical = sample.columns.categorical
    splits: list[Split] = []
    children, n_rows, value, penalty = [], [], [], []
    stack = [(np.arange(len(sample.y)), 0, -1, 0)]  # not recursion: trees can be very deep
    while stack:
        rows, depth, parent, side = stack.pop()
        counts, split = sample.counts(rows), None
        if np.count_nonzero(counts) > 1 and depth != max_depth and len(rows) >= min_samples_split:
            for features in draw_features() if draw_features else [range(len(categorical))]:
                node = Subset(sample, rows, features, min_samples_leaf, min_weight_leaf)
                if split := choose_split(node):
                    break

        if split:
            x = sample.X[rows, split.feature]
            left = goes_left(x, split.threshold, split.missing_left, categorical[split.feature])
            if left.all() or not left.any():
                raise ValueError(f"choose_split returned {split}, which leaves a child empty")
            if not categorical[split.feature] and not np.isnan(x).any():
                weight = sample.weight[rows]  # no gap seen: one follows the heavier child
                heavier = weight[left].sum() >= weight[~left].sum() * (1 - TIE)
                split = split._replace(missing_left=heavier)
            stack.append((rows[~left], depth + 1, len(splits), 1))
            stack.append((rows[left], depth + 1, len(splits), 0))

        children.append([-1, -1])
        penalty.append(0.0)
        if parent >= 0:
            children[parent][side] = len(splits)
            whole = np.ones((1, len(rows)), dtype=bool)
            penalty[-1] = measure.penalty(sample, rows, splits[parent].feature, whole)[0]
        splits.append(split or Split(-1, 0.0))
        n_rows.append(len(rows))
        value.append(counts)

    feature, threshold, missing_left = (np.array(field) for field in zip(*splits, strict=True))
    return Nodes(
        left=np.array(children)[:, 0],
        right=np.array(children)[:, 1],
        feature=feature,
        threshold=threshold,
        categorical=categorical[feature] & (feature >= 0),
        missing_left=missing_left,
        n_rows=np.array(n_rows),
        value=np.array(value),
        impurity=measure.impurity(np.array(value)),
        penalty=np.array(penalty),
    )
