"""A fitted tree as flat arrays, whichever grower made it."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_matrix

from rse.encoding import Columns
from rse.splits import TIE, Split, goes_left

#: What a grower writes for each node, depth first. The root's parent is -1.
RECORD = np.dtype(
    [
        ("parent", int),
        ("feature", int),
        ("threshold", float),
        ("missing_left", bool),
        ("n_rows", int),
        ("penalty", float),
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
    #: The training rows of each class, whatever their weights. None where they are not known.
    counts: np.ndarray | None = None

    @classmethod
    def of(
        cls, records: np.ndarray, value: np.ndarray, impurity: np.ndarray, columns: Columns
    ) -> "Nodes":
        """Link up a grower's `RECORD`s."""
        arrays = {name: records[name].copy() for name in RECORD.names or ()}
        parent = arrays.pop("parent")
        inner = arrays["feature"] >= 0
        number = np.arange(len(records))
        is_right = parent != number - 1  # a left child comes straight after its parent
        right = np.full(len(records), -1)
        right[parent[is_right]] = number[is_right]
        return cls(
            left=np.where(inner, number + 1, -1),
            right=right,
            categorical=columns.categorical[arrays["feature"]] & inner,
            value=value,
            # A user's entropy can forbid any node but the root, whose impurity then counts as 0.
            impurity=np.where(impurity == np.inf, 0.0, impurity),
            **arrays,
        )

    def __len__(self) -> int:
        return len(self.left)

    def __getstate__(self) -> dict[str, np.ndarray | None]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def is_leaf(self) -> np.ndarray:
        return self.left < 0

    @property
    def weight(self) -> np.ndarray:
        return self.value.sum(axis=1)

    @cached_property
    def parent(self) -> np.ndarray:
        inner = np.flatnonzero(~self.is_leaf)
        parent = np.full(len(self), -1)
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
        return shares(self.value)

    @cached_property
    def majority(self) -> np.ndarray:
        return self.probabilities.argmax(axis=1)

    def split(self, node: int) -> Split:
        return Split(
            int(self.feature[node]), float(self.threshold[node]), bool(self.missing_left[node])
        )

    def apply(self, X: np.ndarray) -> np.ndarray:
        """The leaf of each encoded row. `compiled.find_leaves` is faster."""
        reached = np.zeros(len(X), np.int64)
        while len(rows := np.flatnonzero(~self.is_leaf[reached])):
            at = reached[rows]
            x = X[rows, self.feature[at]]
            left = goes_left(x, self.threshold[at], self.missing_left[at], self.categorical[at])
            reached[rows] = np.where(left, self.left[at], self.right[at])
        return reached

    def counted(self, X: np.ndarray, y: np.ndarray) -> "Nodes":
        """A copy whose `counts` and `n_rows` are those of these encoded rows."""
        counts = np.zeros(self.value.shape, np.int64)
        np.add.at(counts, (self.apply(X), y), 1)
        counts = self.summed(counts)
        return replace(self, counts=counts, n_rows=counts.sum(axis=1))

    def summed(self, at_leaves: np.ndarray) -> np.ndarray:
        """A copy of an array by node, with each inner node's entry the sum of its leaves'."""
        total = at_leaves.copy()
        for node in np.flatnonzero(~self.is_leaf)[::-1]:
            total[node] = total[self.left[node]] + total[self.right[node]]
        return total

    def paths(self, leaves: np.ndarray) -> csr_matrix:
        """A row for each of `leaves`, with a 1 at each node from the root to that leaf."""
        row = np.arange(len(leaves))
        node = leaves
        steps = []
        while len(node):
            steps.append((row, node))
            below_root = node > 0
            row = row[below_root]
            node = self.parent[node[below_root]]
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
        leaf = self.is_leaf | at
        keep = np.ones(len(self), dtype=bool)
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
        arrays = whole.__getstate__().items()
        return Nodes(**{name: array[keep] for name, array in arrays if array is not None})


def shares(value: np.ndarray) -> np.ndarray:
    """Class weights as probabilities. Rounding in sums of weights must not break a tie."""
    most = value.max(axis=1, keepdims=True)
    value = np.where(value >= most * (1 - TIE), most, value)
    return value / value.sum(axis=1, keepdims=True)


def normalise(scores: np.ndarray) -> np.ndarray:
    """Eq. 29, dividing by the absolute values: a negative sum would reverse the ranking."""
    total = np.abs(scores).sum()
    return scores / total if total > 0 else scores
