"""Draw a fitted tree."""

from __future__ import annotations

import math
import re
import textwrap
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Patch
from matplotlib.textpath import text_to_path
from sklearn.base import BaseEstimator

from rse.base import BaseTree
from rse.export.rules import fitted_tree, leaf_texts, rows_in_words, shown_nodes
from rse.nodes import Nodes
from rse.plots.style import GREY, PALETTE
from rse.splits import describe

# Lengths are in inches, at full size.
_LINE = 0.15  # of text
_GAP = 0.26  # around a bar
_LARGEST = 100  # a figure's side
_POINTS = 9
_WRAP = 26  # characters


class _Bars(NamedTuple):
    """Each node's left end, height and width, and the distance between rows."""

    x: np.ndarray
    y: np.ndarray
    width: np.ndarray
    spacing: float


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

    Thresholds are cut to `digits` significant figures. `plain` also says "is" and "is not" for ==
    and !=.

    Examples
    --------
    >>> import rse
    >>> tree = rse.RSETreeClassifier().fit([[1], [2], [3]], ["a", "a", "b"])
    >>> rse.plot_tree(tree).figure.savefig("tree.pdf")
    """
    tree = fitted_tree(tree)
    nodes = shown_nodes(tree, max_depth)
    tests = _tests(tree, nodes, digits, plain)
    ends = _ends(tree, nodes, plain)
    bars = _layout(nodes, tests)
    bar_ends = bars.x + bars.width

    names = [str(name) for name in tree.classes_]
    legend_entry = 0.55 + max(map(_width, names))
    text_ends = [bar_ends[leaf] + 0.1 + _width(end) for leaf, end in ends.items()]
    right = max(*text_ends, legend_entry, 3.0)
    legend_columns = int(right / legend_entry)
    bottom = bars.y.max() + 0.3 + 0.22 * math.ceil(len(names) / legend_columns)
    size = np.array([right, bottom + bars.spacing])

    if ax is None:
        figure = plt.figure(figsize=size * min(1, _LARGEST / size.max()), layout="none")
        ax = figure.add_axes((0, 0, 1, 1))
    ax.set(xlim=(-0.05, right), ylim=(bottom, -bars.spacing))
    ax.axis("off")
    room = np.multiply(ax.get_position().size, ax.figure.bbox.size) / ax.figure.dpi
    points = max(1, _POINTS * min(*room / size, 1.2))

    colours = PALETTE if len(names) <= len(PALETTE) else sns.color_palette("husl", len(names))
    _draw_bars(ax, nodes, bars, colours)
    style: dict = {"size": points, "parse_math": False}
    for node, test in enumerate(tests):
        ax.text(bars.x[node], bars.y[node] - 0.07, test, va="bottom", **style)
    for leaf, end in ends.items():
        ax.text(bar_ends[leaf] + 0.06, bars.y[leaf], end, va="center", **style)
    patches = [Patch(color=colour) for colour in colours[: len(names)]]
    legend = ax.legend(
        patches, names, loc="lower left", ncols=legend_columns, fontsize=points, frameon=False,
        handlelength=1, columnspacing=1.2,
    )  # fmt: skip
    for artist in [legend, *ax.texts]:  # their room is counted above
        artist.set_in_layout(False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return ax


def _tests(tree: BaseTree, nodes: Nodes, digits: int, plain: bool) -> list[str]:
    """The test that leads to each node."""
    tests = ["all rows" if nodes.counts is not None else "all rows, weighted"]
    for node, parent in enumerate(nodes.parent[1:], start=1):
        is_left = nodes.left[parent] == node
        test = describe(nodes.split(parent), tree.columns_, is_left, digits, plain=plain)
        tests.append(_wrapped(test))
    return tests


def _ends(tree: BaseTree, nodes: Nodes, plain: bool) -> dict[int, str]:
    """The text beside each node at which the drawing ends."""
    whole = tree.tree_
    goes_on = ~whole.is_leaf[whole.depth <= nodes.depth.max()]
    ends = leaf_texts(tree, nodes)
    for leaf in ends:
        rows = rows_in_words(nodes.n_rows[leaf])
        if not plain or nodes.counts is None:
            if goes_on[leaf]:
                ends[leaf] += " …"
        elif goes_on[leaf]:
            ends[leaf] = f"more questions follow ({rows})"
        else:
            k = nodes.majority[leaf]
            ends[leaf] = f"{tree.classes_[k]} (right for {nodes.counts[leaf, k]:,} of {rows})"
    return ends


def _draw_bars(ax: Axes, nodes: Nodes, bars: _Bars, colours: list) -> None:
    """Each node's mix of classes, and the line from its parent."""
    x, y, width, _ = bars
    elbows = [
        [(x[p] + width[p], y[p]), (x[n] - 0.12, y[p]), (x[n] - 0.12, y[n]), (x[n], y[n])]
        for n, p in enumerate(nodes.parent[1:], start=1)
    ]
    ax.add_collection(LineCollection(elbows, colors=GREY, linewidths=0.8))
    empty = nodes.n_rows == 0
    ax.hlines(y[empty], x[empty], (x + width)[empty], GREY, "dotted", linewidth=0.8)
    mix = nodes.probabilities
    if nodes.counts is not None:
        mix = nodes.counts / np.maximum(nodes.n_rows, 1)[:, None]
    lengths = mix * width[:, None]
    starts = x[:, None] + lengths.cumsum(axis=1) - lengths
    for k, start in enumerate(starts.T):
        some = lengths[:, k] > 0
        ax.barh(y[some], lengths[some, k], 0.11, start[some], color=colours[k], linewidth=0)


def _wrapped(test: str) -> str:
    """A long test on several lines, with the comparison kept beside its value."""
    if len(test) <= _WRAP:
        return test
    parts = re.split(r" (?=(?:<=|>|==|!=|is) )", test, maxsplit=1)
    return "\n".join(textwrap.fill(part, _WRAP, break_on_hyphens=False) for part in parts)


def _width(text: str) -> float:
    """In inches, at full size, with room for the wider letters of a coarse screen."""
    font = FontProperties(size=_POINTS)
    measure = text_to_path.get_text_width_height_descent
    return 1.08 * max(measure(line, font, ismath=False)[0] for line in text.split("\n")) / 72


def _layout(nodes: Nodes, tests: list[str]) -> _Bars:
    spacing = _GAP + _LINE * max(test.count("\n") + 1 for test in tests)
    widths = np.full(nodes.depth.max() + 1, 0.6)
    np.maximum.at(widths, nodes.depth, [_width(test) for test in tests])
    x = (np.cumsum(widths + 0.25) - widths - 0.25)[nodes.depth]
    y = (np.cumsum(nodes.is_leaf) - 1) * spacing
    for node in np.flatnonzero(~nodes.is_leaf)[::-1]:
        y[node] = (y[nodes.left[node]] + y[nodes.right[node]]) / 2
    return _Bars(x, y, widths[nodes.depth], spacing)
