"""Figures for a user's table."""

import textwrap

import pandas as pd
from matplotlib.axes import Axes

from rse.plots.style import COLOURS, GREY, MARKERS


def intervals(scores: pd.DataFrame, ax: Axes) -> None:
    """Each method's `accuracy`, on a line from `low` to `high`."""
    for i, (method, row) in enumerate(scores.iterrows()):
        colour = COLOURS[str(method)]
        ax.plot([row["low"], row["high"]], [i, i], color=colour)
        ax.plot(row["accuracy"], i, color=colour, marker=MARKERS[str(method)], markersize=7)
    ax.axvline(scores.loc["majority", "accuracy"], color=GREY, linestyle="--", linewidth=1)
    ax.set_yticks(range(len(scores)), scores.index)
    ax.set(xlabel="held-out accuracy, with its 95% interval", ylim=(len(scores) - 0.5, -0.5))


def importances(shares: pd.Series, ax: Axes) -> None:
    """A bar for each column, from the top down."""
    bars = ax.barh(range(len(shares)), shares, color=COLOURS["auto"])
    ax.bar_label(bars, fmt="%.3f", padding=3)
    ax.set_yticks(range(len(shares)), [textwrap.fill(name, 36) for name in shares.index])
    ax.set(xlabel="share of the decrease in entropy", xlim=(0, 1.1), ylim=(len(shares) - 0.5, -0.5))
