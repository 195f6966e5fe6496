"""Draw a fitted tree."""

import re
import textwrap

import matplotlib.pyplot as plt
import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Patch
from matplotlib.textpath import text_to_path
from sklearn.base import BaseEstimator

from rse.export.rules import fitted_tree, leaf_texts, shown_nodes
from rse.nodes import Nodes
from rse.plots.style import GREY, PALETTE
from rse.splits import describe

# In inches, at full size: a line of text, and the space around a bar.
_LINE, _GAP = 0.15, 0.26
_POINTS, _WRAP, _LARGEST = 9, 26, 100


def plot_tree(
    tree: BaseEstimator,
    ax: Axes | None = None,
    *,
    max_depth: int | None = 5,
    digits: int = 12,
    plain: bool = False,
) -> Axes:
    """Draw a tree from left to right, down to `max_depth`, and return the axes.

    Each node is a bar of the classes of its training rows, whatever their weights, under the
    test that leads to it. Leaves read as in `export_text` or, if `plain` and the rows are known,
    as "yes (right for 400 of 889 rows)". Without `ax`, the figure is sized to the tree.
    """
    tree = fitted_tree(tree)
    whole, nodes = tree.tree_, shown_nodes(tree, max_depth)
    mix = nodes.probabilities
    if nodes.counts is not None:
        mix = nodes.counts / np.maximum(nodes.n_rows, 1)[:, None]
    goes_on = ~whole.is_leaf[whole.depth <= nodes.depth.max()]
    tests = ["all rows" if nodes.counts is not None else "all rows, weighted"] + [
        describe(nodes.split(parent), tree.columns_, nodes.left[parent] == node, digits)
        for node, parent in enumerate(nodes.parent[1:], start=1)
    ]
    tests = [_wrapped(test) for test in tests]
    ends = {leaf: end + " …" * int(goes_on[leaf]) for leaf, end in leaf_texts(tree, nodes).items()}
    if plain and nodes.counts is not None:
        for leaf, k in zip(ends, nodes.majority[nodes.is_leaf], strict=True):
            rows = f"{nodes.n_rows[leaf]:,} row{'s' * int(nodes.n_rows[leaf] != 1)}"
            end = f"{tree.classes_[k]} (right for {nodes.counts[leaf, k]:,} of {rows})"
            ends[leaf] = f"more questions follow ({rows})" if goes_on[leaf] else end
    x, y, width, row = _layout(nodes, tests)
    right = max(x[leaf] + width[leaf] + 0.1 + _width(end) for leaf, end in ends.items())
    names = [str(name) for name in tree.classes_]
    entry = 0.55 + max(map(_width, names))
    right = max(right, entry, 3.0)
    columns = int(right / entry)
    bottom = y.max() + 0.3 + 0.22 * -(-len(names) // columns)

    if ax is None:
        size = np.array([right, bottom + row])
        ax = plt.figure(figsize=size * min(1, _LARGEST / size.max()), layout="none").add_axes(
            (0, 0, 1, 1)
        )
    ax.set(xlim=(-0.05, right), ylim=(bottom, -row))
    ax.axis("off")
    room = np.multiply(ax.get_position().size, ax.figure.bbox.size) / ax.figure.dpi
    points = max(1, _POINTS * min(room[0] / right, room[1] / (bottom + row), 1.2))

    elbows = [
        [(x[p] + width[p], y[p]), (x[n] - 0.12, y[p]), (x[n] - 0.12, y[n]), (x[n], y[n])]
        for n, p in enumerate(nodes.parent[1:], start=1)
    ]
    ax.add_collection(LineCollection(elbows, colors=GREY, linewidths=0.8))
    colours = PALETTE if len(names) <= len(PALETTE) else sns.color_palette("husl", len(names))
    empty = nodes.n_rows == 0
    ax.hlines(y[empty], x[empty], (x + width)[empty], GREY, "dotted", linewidth=0.8)
    shares = mix * width[:, None]
    for k, start in enumerate((x[:, None] + shares.cumsum(axis=1) - shares).T):
        some = shares[:, k] > 0
        ax.barh(y[some], shares[some, k], 0.11, start[some], color=colours[k], linewidth=0)
    for node, test in enumerate(tests):
        ax.text(x[node], y[node] - 0.07, test, va="bottom", size=points, parse_math=False)
    for leaf, end in ends.items():
        ax.text(
            x[leaf] + width[leaf] + 0.06, y[leaf], end, va="center", size=points, parse_math=False
        )
    patches = [Patch(color=colour) for colour in colours[: len(names)]]
    legend = ax.legend(
        patches, names, loc="lower left", ncols=columns, fontsize=points, frameon=False,
        handlelength=1, columnspacing=1.2,
    )  # fmt: skip
    for artist in [legend, *ax.texts]:  # their room is counted above
        artist.set_in_layout(False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return ax


def _wrapped(test: str) -> str:
    """A long test on several lines, with the comparison kept beside its value."""
    if len(test) <= _WRAP:
        return test
    parts = re.split(r" (?=(?:<=|>|==|!=) |is (?:not )?missing$)", test, maxsplit=1)
    return "\n".join(textwrap.fill(part, _WRAP, break_on_hyphens=False) for part in parts)


def _width(text: str) -> float:
    """In inches, at full size, with room for the wider letters of a coarse screen."""
    font, measure = FontProperties(size=_POINTS), text_to_path.get_text_width_height_descent
    return 1.08 * max(measure(line, font, ismath=False)[0] for line in text.split("\n")) / 72


def _layout(nodes: Nodes, tests: list[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Each bar's left end, height and width, and the distance between rows, in inches."""
    row = _GAP + _LINE * max(test.count("\n") + 1 for test in tests)
    widths = np.full(nodes.depth.max() + 1, 0.6)
    np.maximum.at(widths, nodes.depth, [_width(test) for test in tests])
    x = (np.cumsum(widths + 0.25) - widths - 0.25)[nodes.depth]
    y = (np.cumsum(nodes.is_leaf) - 1) * row
    for node in np.flatnonzero(~nodes.is_leaf)[::-1]:
        y[node] = (y[nodes.left[node]] + y[nodes.right[node]]) / 2
    return x, y, widths[nodes.depth], row
