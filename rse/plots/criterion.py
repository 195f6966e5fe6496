"""Curves of a criterion, and its settings on the (r, s) plane."""

import pandas as pd
from matplotlib.axes import Axes


def curves(table: pd.DataFrame, ax: Axes, colours: dict[str, str] | None = None) -> None:
    """One line for each column, against the index."""
    for name, column in table.items():
        ax.plot(table.index, column, label=name, color=(colours or {}).get(str(name)))
    ax.set(xlabel=table.index.name, ylabel=table.columns.name)


def settings(table: pd.DataFrame, ax: Axes) -> None:
    """Named points on the (r, s) plane."""
    ax.scatter(table.r, table.s, 24, "white", edgecolors="black", linewidths=0.8)
    label = {"boxstyle": "round,pad=0.15", "facecolor": "white", "linewidth": 0}
    for name, row in table.iterrows():
        ax.text(row.r + 0.25, row.s, name, fontsize=9, va="center", bbox=label)
