"""Figures that notebooks 11 and 20 drew in releases 1.0.0 and 1.1.0."""

import pandas as pd
from matplotlib.axes import Axes

from rse.plots.style import COLOURS, GREY, PALETTE


def optimism(tuning: pd.Series, nested: pd.Series, ax: Axes) -> None:
    """One method's tuning score against its nested score, a dot for each dataset."""
    ax.axline((0.5, 0.5), slope=1, color=GREY, linewidth=0.8)
    ax.scatter(nested, tuning, 16, COLOURS[str(nested.name)], zorder=2)
    ax.set(xlabel="nested accuracy", ylabel="tuning score")


def leads(table: pd.DataFrame, ax: Axes) -> None:
    """Each comparison's mean lead with its interval, over the band of one point either way."""
    ax.axvspan(-1, 1, color="#eeeeee", label="within one point")
    ax.axvline(0, color=GREY, linewidth=0.8)
    for y, (name, row) in enumerate(table.iterrows()):
        colour = COLOURS[str(name).split(" − ")[0]]
        ax.plot([row.low, row.high], [y, y], color=colour)
        ax.plot(row.lead, y, "o", color=colour)
    ax.set_yticks(range(len(table)), table.index)
    ax.set(
        xlabel="lead in nested accuracy (points), with 95% interval", ylim=(len(table) - 0.5, -0.5)
    )


def shapes(table: pd.DataFrame, ax: Axes) -> None:
    """How a tree's shape and its scores change along r = s."""
    drawn = table.drop(columns="majority share")
    for (name, column), colour, marker in zip(
        drawn.items(), [*PALETTE[6:10], PALETTE[4]], "osD^v", strict=False
    ):
        ax.plot(table.index, column, color=colour, marker=marker, markersize=4, label=name)
    ax.plot(table.index, table["majority share"], "--", color=GREY, label="majority share")
    ax.set(xlabel=table.index.name, ylabel="share", ylim=(0, 1.03))
