"""Figures of forests and their importances."""

from typing import Any

import numpy as np
import pandas as pd

from rse.plots.style import COLOURS, GREY, MARKERS

_STYLES = {name: (COLOURS[name], MARKERS[name]) for name in COLOURS} | {
    "one tree": (GREY, "x"),
    "varied": ("#332288", "*"),
    "VIM": (COLOURS["RSEIM"], "v"),
    "VIM as printed": ("#882255", "^"),
    "impurity": ("#44AA99", "s"),
    "impurity, GN": (COLOURS["GN"], "o"),
    "permutation": ("#555555", "D"),
}


def intervals(summary: pd.DataFrame, ax: Any, xlabel: str, reference: float) -> None:
    """Each `mean` ± one `sem`. The index's first level names the row, and its second the dot."""
    rows, dots = summary.index.unique(0), summary.index.unique(1)
    y = np.arange(len(rows))
    for name, offset in zip(dots, np.linspace(-0.3, 0.3, len(dots)), strict=True):
        part, (colour, marker) = summary.xs(name, level=1).loc[rows], _STYLES[name]
        ax.errorbar(
            part["mean"], y + offset, xerr=part["sem"], color=colour, marker=marker,
            markersize=5, linestyle="", linewidth=1, label=name,
        )  # fmt: skip
    for row in y[::2]:
        ax.axhspan(row - 0.5, row + 0.5, color="#f2f2f2", zorder=0)
    ax.axvline(reference, color=GREY, linestyle="--", linewidth=1, zorder=1)
    ax.set_yticks(y, rows)
    ax.set(xlabel=xlabel, ylim=(len(y) - 0.5, -0.5))
