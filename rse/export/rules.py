"""A fitted tree in words."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from rse.encoding import Columns
from rse.splits import Split, describe
from rse.tree import RSETreeClassifier

_INDENTED_LEVELS = 40
_CHAIN = 20


def fitted_tree(model: Any) -> RSETreeClassifier:
    """A fitted tree, or the best tree of a fitted search."""
    check_is_fitted(model)
    tree = getattr(model, "best_estimator_", model)
    if not isinstance(tree, RSETreeClassifier):
        raise TypeError(f"expected an RSETreeClassifier or RSESearchCV, not {type(tree).__name__}")
    return tree


def export_text(tree: Any, *, max_depth: int | None = None, digits: int | None = None) -> str:
    """The tree as an indented outline. Thresholds are exact unless cut to `digits`."""
    tree = fitted_tree(tree)
    whole = tree.tree_
    nodes = whole if max_depth is None else whole.cut(whole.depth >= max_depth)
    labels, lines = tree.classes_[nodes.majority], []
    for node, (parent, depth) in enumerate(zip(nodes.parent, nodes.depth, strict=True)):
        line = "all rows"
        if node:
            line = describe(nodes.split(parent), tree.columns_, nodes.left[parent] == node, digits)
            # Indenting a very deep tree all the way would make the text quadratic.
            far = f"[depth {depth}] " if depth > _INDENTED_LEVELS else ""
            line = "|   " * (min(depth, _INDENTED_LEVELS) - 1) + far + line
        if nodes.is_leaf[node]:
            purity = nodes.probabilities[node].max()
            lines.append(f"{line} -> {labels[node]} ({purity:.0%} of {nodes.n_rows[node]})")
        elif node:
            lines.append(line)
    return "\n".join(lines)


def export_rules(tree: Any, *, digits: int | None = None, unseen_gaps: bool = True) -> pd.DataFrame:
    """One rule for each leaf, indexed by the number that `apply` gives the leaf.

    Parameters
    ----------
    digits : int or None
        Significant digits of the thresholds in `conditions`. None is exact.
    unseen_gaps : bool
        Say where a missing value goes even in columns that had none in training.

    Returns
    -------
    `conditions`, in words; the predicted `class`; `support`, the number of training rows;
    `purity`, the class's share of their weight; and `query`, the conditions in the form that
    `DataFrame.query` takes, which is always exact. (pandas cannot query a few column names,
    such as "inf" and those with a line break or a micro sign.)
    """
    tree = fitted_tree(tree)
    nodes, columns = tree.tree_, tree.columns_
    # Each path keeps its tightest test of each kind, keyed by column and side.
    paths: dict[int, dict[tuple, tuple[Split, bool]]] = {0: {}}
    rules = []
    for node in range(len(nodes)):
        path = paths.pop(node)
        if not nodes.is_leaf[node]:
            for child, left in ((nodes.left[node], True), (nodes.right[node], False)):
                paths[child] = _narrowed(path, nodes.split(node), left, nodes.categorical[node])
            continue
        words = [
            describe(split, columns, left, digits, unseen_gaps) for split, left in path.values()
        ]
        words = [f"({w})" if len(words) > 1 and w.endswith(" or missing") else w for w in words]
        query = [_query(split, columns, left) for split, left in path.values()]
        rules.append((" and ".join(words) or "always", _all_of(query or [_always(columns)])))
    leaves = np.flatnonzero(nodes.is_leaf)
    table = {
        "conditions": [words for words, _ in rules],
        "class": tree.classes_[nodes.majority[leaves]],
        "support": nodes.n_rows[leaves],
        "purity": nodes.probabilities[leaves].max(axis=1),
        "query": [query for _, query in rules],
    }
    return pd.DataFrame(table, index=pd.Index(leaves, name="leaf"))


def _narrowed(path: dict, split: Split, left: bool, categorical: bool) -> dict:
    """A path with one more test, less the tests that this leaves redundant."""
    own = {key: test for key, test in path.items() if key[0] == split.feature}
    others = {key: test for key, test in path.items() if key not in own}
    if categorical:
        return (others if left else path) | {(split.feature, left, split.threshold): (split, left)}
    # A gap reaches this node only if every test of the column let it through.
    gaps = all(s.missing_left == side for s, side in [*own.values(), (split, left)])
    new = {(split.feature, left): (split, left)}
    bounds = {key: test for key, test in [*own.items(), *new.items()] if test[0].threshold < np.inf}
    if not bounds or (split.threshold == np.inf and not left):  # only whether it is missing
        return others | new
    kept = {key: test for key, test in path.items() if key in others or key in bounds}
    return kept | {
        key: (s._replace(missing_left=gaps == side), side) for key, (s, side) in bounds.items()
    }


def _all_of(tests: list[str]) -> str:
    """pandas recurses along a chain of tests, so a long one is bracketed in halves."""
    if len(tests) <= _CHAIN:
        return " & ".join(tests)
    return f"({_all_of(tests[: len(tests) // 2])}) & ({_all_of(tests[len(tests) // 2 :])})"


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _always(columns: Columns) -> str:
    x = _quoted(columns.names[0])
    return f"{x}.isna() | {x}.notna()"


def _query(split: Split, columns: Columns, left: bool) -> str:
    x, levels = _quoted(columns.names[split.feature]), columns.levels[split.feature]
    if levels is None and split.threshold < np.inf:
        # Without the cast, a float32 column would round the threshold.
        test = f"({x}.astype('Float64') {'<=' if left else '>'} {split.threshold!r})"
        return f"{test}.fillna({split.missing_left == left})"
    if levels is None or split.threshold == len(levels):
        return f"{x}.isna()" if left == (levels is not None) else f"{x}.notna()"
    level = levels[int(split.threshold)]
    if not isinstance(level, str | bytes | int | float):  # an interval, say, which has no literal
        x, level = f"{x}.astype('str')", str(level)
    literal = repr(level).replace(r"\\", r"\x5c")  # pandas misreads a backslash before a quote
    return f"{'' if left else '~'}{x}.isin([{literal}])"
