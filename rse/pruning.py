"""Make a grown tree smaller, by the decrease in entropy of its splits."""

import heapq
from collections.abc import Iterator

import numpy as np

from rse.nodes import Nodes
from rse.splits import TIE


def best_first(nodes: Nodes, max_leaf_nodes: int | None) -> Nodes:
    """The tree that results from always splitting the leaf that gains most, up to a limit."""
    if max_leaf_nodes is None or nodes.is_leaf.sum() <= max_leaf_nodes:
        return nodes
    gain = nodes.entropy_decrease()
    gain = (gain / (gain.max() or 1)).round(12)  # so that rounding cannot break a tie
    cut = np.ones(len(nodes), dtype=bool)
    frontier = [(-gain[0], 0)]
    for _ in range(max_leaf_nodes - 1):
        _, node = heapq.heappop(frontier)
        cut[node] = False
        for child in (nodes.left[node], nodes.right[node]):
            if not nodes.is_leaf[child]:
                heapq.heappush(frontier, (-gain[child], child))
    return nodes.cut(cut)


def weakest_links(nodes: Nodes) -> Iterator[tuple[int, float, float]]:
    """Minimal cost-complexity pruning (Breiman et al., 1984).

    Yields each node as it is pruned, with its alpha and the decrease in entropy lost.
    """
    gain = nodes.entropy_decrease()
    n_splits = (~nodes.is_leaf).astype(int)
    parent = nodes.parent
    for node in range(len(nodes) - 1, 0, -1):
        gain[parent[node]] += gain[node]
        n_splits[parent[node]] += n_splits[node]
    end = np.arange(len(nodes)) + 2 * n_splits + 1  # a subtree is one range of nodes
    alpha = np.where(n_splits > 0, gain / np.maximum(n_splits, 1), np.inf)
    reached = 0.0
    while n_splits[0]:
        node = int(alpha.argmin())
        lost = max(gain[node], 0.0)
        removed = n_splits[node]
        reached = max(reached, alpha[node])
        yield node, reached, lost
        alpha[node : end[node]] = np.inf
        n_splits[node] = 0
        while (node := parent[node]) >= 0:
            gain[node] -= lost
            n_splits[node] -= removed
            alpha[node] = gain[node] / n_splits[node]


def prune(nodes: Nodes, ccp_alpha: float) -> Nodes:
    """Cut every subtree that gains at most `ccp_alpha` per extra leaf. 0 never prunes."""
    if ccp_alpha == 0:
        return nodes
    cut = np.zeros(len(nodes), dtype=bool)
    for node, alpha, _ in weakest_links(nodes):
        if alpha > ccp_alpha * (1 + TIE):
            break
        cut[node] = True
    return nodes.cut(cut)


def pruning_path(nodes: Nodes) -> tuple[np.ndarray, np.ndarray]:
    """The alphas at which the tree shrinks, and the entropy of its leaves at each."""
    _, alphas, lost = np.array([(0, 0.0, 0.0), *weakest_links(nodes)]).T
    leaves = (nodes.weight * nodes.impurity)[nodes.is_leaf].sum() / nodes.weight[0]
    return alphas, leaves + np.cumsum(lost)
