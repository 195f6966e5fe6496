"""A fitted tree as flat arrays, whichever grower made it."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_matrix

from rse.compiled.memory import for_kernel
from rse.compiled.rows import route
from rse.splits import TIE, Split

_STEP = np.dtype(
    [
        ("low", "f8"),
        ("high", "f8"),
        ("children", "u4", 2),
        ("feature", "u4"),
        ("missing_left", "?"),
    ],
    align=True,
)


@dataclass(frozen=True)
class Nodes:
    """One entry per node, depth first: a node, its left subtree, then its right.

    At a leaf, `left`, `right` and `feature` are -1.
    """

    left: np.ndarray
    right: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray  # or the code of the level, where `categorical`
    categorical: np.ndarray
    missing_left: np.ndarray
    n_rows: np.ndarray
    value: np.ndarray  # the weight of each class
    impurity: np.ndarray  # E(Y | D)
    penalty: np.ndarray  # the second term, on the column that the parent split

    def __len__(self) -> int:
        return len(self.left)

    def __getstate__(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def is_leaf(self) -> np.ndarray:
        return self.left < 0

    @property
    def weight(self) -> np.ndarray:
        return self.value.sum(axis=1)

    @cached_property
    def parent(self) -> np.ndarray:
        parent, inner = np.full(len(self), -1), np.flatnonzero(~self.is_leaf)
        parent[self.left[inner]] = parent[self.right[inner]] = inner
        return parent

    @cached_property
    def depth(self) -> np.ndarray:
        depth = [0]
        for parent in self.parent[1:].tolist():
            depth.append(depth[parent] + 1)
        return np.array(depth)

    @cached_property
    def probabilities(self) -> np.ndarray:
        # Rounding in sums of weights must not break a tie between classes.
        most = self.value.max(axis=1, keepdims=True)
        value = np.where(self.value >= most * (1 - TIE), most, self.value)
        return value / value.sum(axis=1, keepdims=True)

    @cached_property
    def majority(self) -> np.ndarray:
        return self.probabilities.argmax(axis=1)

    def split(self, node: int) -> Split:
        return Split(
            int(self.feature[node]), float(self.threshold[node]), bool(self.missing_left[node])
        )

    @cached_property
    def _steps(self) -> np.ndarray:
        """Both kinds of split as one test, low <= x <= high. A leaf leads to itself."""
        steps = np.zeros(len(self), _STEP)
        steps["low"] = np.where(self.categorical, self.threshold, -np.inf)
        steps["high"], steps["missing_left"] = self.threshold, self.missing_left
        steps["feature"] = np.maximum(self.feature, 0)
        children = np.where(self.is_leaf, np.arange(len(self)), [self.right, self.left])
        steps["children"] = children.T
        return for_kernel(steps)

    def apply(self, X: np.ndarray) -> np.ndarray:
        """The leaf of each encoded row."""
        leaves, X = np.zeros(len(X), np.int64), X.view()
        X.flags.writeable = False  # so that numba compiles one version, not two
        route(X, self._steps, leaves)
        return leaves

    def paths(self, leaves: np.ndarray) -> csr_matrix:
        """A row for each of `leaves`, with a 1 at each node from the root to that leaf."""
        row, node, steps = np.arange(len(leaves)), leaves, []
        while len(node):
            steps.append((row, node))
            row, node = row[node > 0], self.parent[node[node > 0]]
        rows, nodes = np.concatenate(steps, axis=1)
        return csr_matrix((np.ones(len(rows), int), (rows, nodes)), shape=(len(leaves), len(self)))

    def entropy_decrease(self) -> np.ndarray:
        """Each split's decrease in entropy, weighted by its share of the rows, clipped at 0."""
        cost = self.weight / self.weight[0] * self.impurity
        decrease = cost - cost[self.left] - cost[self.right]
        return np.where(~self.is_leaf & (decrease > TIE * cost), decrease, 0.0)

    def vim(self) -> np.ndarray:
        """Eq. 28 at each split: the entropy, less both children's entropy and penalty."""
        both = self.impurity + self.penalty
        return np.where(self.is_leaf, 0.0, self.impurity - both[self.left] - both[self.right])

    def by_feature(self, per_node: np.ndarray, n_features: int) -> np.ndarray:
        inner = ~self.is_leaf
        return np.bincount(self.feature[inner], per_node[inner], n_features).astype(float)

    def cut(self, at: np.ndarray) -> "Nodes":
        """A copy in which the nodes of the mask `at` are leaves."""
        leaf, keep = self.is_leaf | at, np.ones(len(self), dtype=bool)
        for node, parent in enumerate(self.parent[1:], start=1):
            keep[node] = keep[parent] and not leaf[parent]
        number = np.cumsum(keep) - 1
        whole = replace(
            self,
            left=np.where(leaf, -1, number[self.left]),
            right=np.where(leaf, -1, number[self.right]),
            feature=np.where(leaf, -1, self.feature),
            threshold=np.where(leaf, 0.0, self.threshold),
            categorical=self.categorical & ~leaf,
            missing_left=self.missing_left & ~leaf,
        )
        return Nodes(*(getattr(whole, field.name)[keep] for field in fields(whole)))


def normalise(scores: np.ndarray) -> np.ndarray:
    """Eq. 29, dividing by the absolute values: a negative sum would reverse the ranking."""
    total = np.abs(scores).sum()
    return scores / total if total > 0 else scores
