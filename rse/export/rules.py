"""A fitted tree in words."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from numbers import Integral
from tokenize import TokenError

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from rse.base import BaseTree
from rse.encoding import Columns
from rse.forest.distilled import RSEDistilledTreeClassifier
from rse.nodes import Nodes
from rse.splits import Split, describe

_INDENTED_LEVELS = 40
_CHAIN = 20


def fitted_tree(model: BaseEstimator) -> BaseTree:
    """A fitted tree, or the best tree of a fitted search."""
    check_is_fitted(model)
    tree = getattr(model, "best_estimator_", model)
    if not isinstance(tree, BaseTree):
        raise TypeError(f"expected one of our trees or an RSESearchCV, not {type(tree).__name__}")
    return tree


def shown_nodes(tree: BaseTree, max_depth: int | None = None) -> Nodes:
    """The nodes down to `max_depth`, with their `counts` if those can be known."""
    nodes = tree.tree_
    # Some trees, such as a forest's, hold no counts. Without weights, the values are the counts.
    whole = (nodes.value % 1 == 0).all()
    if nodes.counts is None and whole and np.array_equal(nodes.weight, nodes.n_rows):
        nodes = replace(nodes, counts=nodes.value.astype(np.int64))
    return nodes if max_depth is None else nodes.cut(nodes.depth >= max_depth)


def rates(nodes: Nodes) -> np.ndarray:
    """The share of each node's training rows that are of its class. NaN if none are known."""
    if nodes.counts is None:
        return np.full(len(nodes), np.nan)
    right = nodes.counts[np.arange(len(nodes)), nodes.majority]
    return right / np.where(nodes.n_rows > 0, nodes.n_rows, np.nan)


def rows_in_words(n_rows: int) -> str:
    return "1 row" if n_rows == 1 else f"{n_rows:,} rows"


def leaf_texts(tree: BaseTree, nodes: Nodes) -> dict[int, str]:
    """Each leaf's class and true rate, then the share that predicts, if that is another."""
    mark = _kind_of_share(tree, nodes)
    rate = rates(nodes)
    texts = {}
    for leaf in np.flatnonzero(nodes.is_leaf).tolist():
        n_rows = nodes.n_rows[leaf]
        detail = rows_in_words(n_rows) if np.isnan(rate[leaf]) else f"{rate[leaf]:.0%} of {n_rows}"
        if mark:
            detail += f"; {nodes.probabilities[leaf].max():.0%} {mark}"
        texts[leaf] = f"{tree.classes_[nodes.majority[leaf]]} ({detail})"
    return texts


def _kind_of_share(tree: BaseTree, nodes: Nodes) -> str:
    """What the leaves' probabilities are, or "" if they are plain shares of the rows."""
    if isinstance(tree, RSEDistilledTreeClassifier):
        is_weighted = tree.class_weight or not np.isclose(nodes.weight[0], nodes.n_rows[0])
        return "taught, weighted" if is_weighted else "taught"
    is_plain = nodes.counts is not None and (nodes.counts == nodes.value).all()
    return "" if is_plain else "weighted"


def export_text(
    tree: BaseEstimator, *, max_depth: int | None = None, digits: int | None = None
) -> str:
    """The tree as an indented outline. Thresholds are exact unless cut to `digits`.

    "yes (45% of 889; 81% weighted)" is a leaf of 889 training rows, of which 45% are "yes".
    They carry 81% of its weight, which is the probability that it predicts.

    Below `max_depth`, subtrees are left out.

    Examples
    --------
    >>> import rse
    >>> tree = rse.RSETreeClassifier().fit([[1], [2], [3]], ["a", "a", "b"])
    >>> print(rse.export_text(tree))
    x0 <= 2.5 -> a (100% of 2)
    x0 > 2.5 -> b (100% of 1)
    """
    tree = fitted_tree(tree)
    nodes = shown_nodes(tree, max_depth)
    leaves = leaf_texts(tree, nodes)
    lines = []
    for node, (parent, depth) in enumerate(zip(nodes.parent, nodes.depth, strict=True)):
        line = "all rows"
        if node:
            line = describe(nodes.split(parent), tree.columns_, nodes.left[parent] == node, digits)
            # Indenting a very deep tree all the way would make the text quadratic.
            far = f"[depth {depth}] " if depth > _INDENTED_LEVELS else ""
            line = "|   " * (min(depth, _INDENTED_LEVELS) - 1) + far + line
        if nodes.is_leaf[node]:
            lines.append(f"{line} -> {leaves[node]}")
        elif node:
            lines.append(line)
    return "\n".join(lines)


def export_rules(
    tree: BaseEstimator, *, digits: int | None = None, unseen_gaps: bool = True, plain: bool = False
) -> pd.DataFrame:
    """One rule for each leaf, indexed by the number that `apply` gives the leaf.

    Parameters
    ----------
    digits : int or None
        Significant digits of the thresholds in `conditions`. None is exact.
    unseen_gaps : bool
        Say where a missing value goes even in columns that had none in training.
    plain : bool
        Say "is" and "is not" for == and != in `conditions`.

    Returns
    -------
    `conditions`, in words; the predicted `class`; `support`, the number of training rows;
    `purity`, the class's share of their weight, or its taught probability; `query`, the exact
    conditions for `X.query`; and `rate`, the class's plain share of the rows. `rate` is NaN
    where a leaf has no rows, or the tree did not record their classes.

    pandas cannot quote a few names, such as "Nº" and those with a tab. The query then reads
    `@X['Nº']`, so call your table X, or pass `local_dict={"X": table}`.

    Examples
    --------
    >>> import rse
    >>> tree = rse.RSETreeClassifier().fit([[1], [2], [3]], ["a", "a", "b"])
    >>> rse.export_rules(tree).conditions.tolist()
    ['x0 <= 2.5 or missing', 'x0 > 2.5']
    """
    tree = fitted_tree(tree)
    nodes = shown_nodes(tree)
    columns = tree.columns_
    # Each path keeps its tightest test of each kind, keyed by column and side.
    paths: dict[int, dict[tuple, tuple[Split, bool]]] = {0: {}}
    conditions = []
    queries = []
    for node in range(len(nodes)):
        path = paths.pop(node)
        if not nodes.is_leaf[node]:
            for child, left in ((nodes.left[node], True), (nodes.right[node], False)):
                paths[child] = _narrowed(path, nodes.split(node), left, nodes.categorical[node])
            continue
        words = [
            describe(split, columns, left, digits, unseen_gaps, plain)
            for split, left in path.values()
        ]
        words = [f"({w})" if len(words) > 1 and w.endswith(" or missing") else w for w in words]
        query = [_query(split, columns, left) for split, left in path.values()]
        conditions.append(" and ".join(words) or "always")
        queries.append(_all_of(query or [_always(columns)]))
    leaves = np.flatnonzero(nodes.is_leaf)
    table = {
        "conditions": conditions,
        "class": tree.classes_[nodes.majority[leaves]],
        "support": nodes.n_rows[leaves],
        "purity": nodes.probabilities[leaves].max(axis=1),
        "query": queries,
        "rate": rates(nodes)[leaves],
    }
    return pd.DataFrame(table, index=pd.Index(leaves, name="leaf"))


def _narrowed(path: dict, split: Split, left: bool, categorical: bool) -> dict:
    """A path with one more test, less the tests that this leaves redundant."""
    same_column = {key: test for key, test in path.items() if key[0] == split.feature}
    others = {key: test for key, test in path.items() if key not in same_column}
    if categorical:
        return (others if left else path) | {(split.feature, left, split.threshold): (split, left)}
    # A missing value reaches this node only if every test of the column let it through.
    passes = all(s.missing_left == side for s, side in [*same_column.values(), (split, left)])
    new = {(split.feature, left): (split, left)}
    tests = [*same_column.items(), *new.items()]
    bounds = {key: test for key, test in tests if test[0].threshold < np.inf}
    if not bounds or (split.threshold == np.inf and not left):  # only whether it is missing
        return others | new
    kept = {key: test for key, test in path.items() if key in others or key in bounds}
    return kept | {
        key: (s._replace(missing_left=passes == side), side) for key, (s, side) in bounds.items()
    }


def _all_of(tests: list[str]) -> str:
    """pandas recurses along a chain of tests, so a long one is bracketed in halves."""
    if len(tests) <= _CHAIN:
        return " & ".join(tests)
    return f"({_all_of(tests[: len(tests) // 2])}) & ({_all_of(tests[len(tests) // 2 :])})"


@lru_cache(maxsize=4096)
def _quoted(name: str) -> str:
    """A column in a query. Which names survive pandas's parser is best learnt by asking it."""
    quoted = "`" + name.replace("`", "``") + "`"
    try:
        pd.DataFrame({name: [0]}).query(f"{quoted}.isna()")
    except (SyntaxError, NameError, AttributeError, ValueError, TokenError):
        return f"@X[{_literal(name)}]"
    return quoted


def _literal(value: object) -> str:
    return repr(value).replace(r"\\", r"\x5c")  # pandas misreads a backslash before a quote


def _always(columns: Columns) -> str:
    x = _quoted(columns.names[0])
    return f"{x}.isna() | {x}.notna()"


def _query(split: Split, columns: Columns, left: bool) -> str:
    x = _quoted(columns.names[split.feature])
    levels = columns.levels[split.feature]
    if order := columns.order[split.feature]:
        # A label outside the order counts as missing, so name the side that takes none.
        cut = int(min(split.threshold, len(order))) + 1
        test = _among(x, order[cut:] if split.missing_left else order[:cut])
        return f"~{test}" if split.missing_left == left else test
    if levels is None and split.threshold < np.inf:
        # Without the cast, a float32 column would round the threshold.
        test = f"{x}.astype('Float64').{'le' if left else 'gt'}({split.threshold!r})"
        return f"{test}.fillna({split.missing_left == left})"
    if levels is None or split.threshold == len(levels):
        return f"{x}.isna()" if left == (levels is not None) else f"{x}.notna()"
    return f"{'' if left else '~'}{_among(x, [levels[int(split.threshold)]])}"


def _among(x: str, levels: list) -> str:
    if not all(isinstance(level, str | bytes | int | float) for level in levels):
        # An interval, say, has no literal. Beside a NaN, pandas prints its ends as floats.
        spans = [i for i in levels if isinstance(i, pd.Interval) and isinstance(i.left, Integral)]
        floats = [pd.Interval(float(i.left), float(i.right), i.closed) for i in spans]
        x = f"{x}.astype('str')"
        levels = [str(level) for level in levels + floats]
    return f"{x}.isin({_literal(levels)})"
