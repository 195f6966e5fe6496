"""Curves of a criterion, and its settings on the (r, s) plane."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke


def curves(table: pd.DataFrame, ax: Axes, colours: dict[str, str] | None = None) -> None:
    """One line for each column, against the index."""
    for name, column in table.items():
        ax.plot(table.index, column, label=name, color=(colours or {}).get(str(name)))
    ax.set(xlabel=table.index.name, ylabel=table.columns.name)


def settings(table: pd.DataFrame, ax: Axes) -> None:
    """Named points on the (r, s) plane."""
    ax.scatter(table.r, table.s, 24, "white", edgecolors="black", linewidths=0.8)
    for name, row in table.iterrows():
        outline = [withStroke(linewidth=2, foreground="white")]
        ax.text(row.r + 0.15, row.s, name, fontsize=8, va="center", path_effects=outline)
