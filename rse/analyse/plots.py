"""Figures for a user's table."""

import textwrap

import pandas as pd
from matplotlib.figure import Figure

from rse.plots.results import confusion, heatmap
from rse.plots.style import COLOURS, GREY, MARKERS, PALETTE, panels


def intervals(scores: pd.DataFrame, chosen: str) -> Figure:
    """Each method's `accuracy`, on a line from `low` to `high`. The chosen one is in bold."""
    figure, (ax,) = panels(1, size=(5.4, 2.8))
    for i, (method, row) in enumerate(scores.iterrows()):
        colour = COLOURS[str(method)]
        ax.plot([row["low"], row["high"]], [i, i], color=colour)
        ax.plot(row["accuracy"], i, color=colour, marker=MARKERS[str(method)], markersize=7)
    ax.axvline(scores.loc["majority", "accuracy"], color=GREY, linestyle="--", linewidth=1)
    ax.set_yticks(range(len(scores)), scores.index)
    ax.get_yticklabels()[scores.index.get_loc(chosen)].set_fontweight("bold")
    ax.set(xlabel="held-out accuracy, with its 95% interval", ylim=(len(scores) - 0.5, -0.5))
    return figure


def importances(shares: pd.Series) -> Figure:
    """A bar for each column, from the top down."""
    figure, (ax,) = panels(1, size=(5.4, 0.6 + 0.3 * len(shares)))
    bars = ax.barh(range(len(shares)), shares, color=PALETTE[0])
    ax.bar_label(bars, fmt="%.3f", padding=3)
    ax.set_yticks(range(len(shares)), [textwrap.fill(name, 28) for name in shares.index])
    ax.set(xlabel="share of the decrease in entropy", xlim=(0, 1.1), ylim=(len(shares) - 0.5, -0.5))
    return figure


def mistakes(counts: pd.DataFrame) -> Figure:
    """A confusion matrix, sized to its classes, with long names wrapped."""
    names = [textwrap.fill(str(name), 18, max_lines=3, placeholder="…") for name in counts.index]
    side = min(2 + 0.4 * len(counts), 24)
    figure, (ax,) = panels(1, size=(side + 1, side))
    confusion(counts.set_axis(names).set_axis(names, axis=1), ax)
    return figure


def landscape(surface: pd.DataFrame) -> Figure:
    """The accuracy of each r and s."""
    figure, (ax,) = panels(1, size=(5.4, 4))
    heatmap(surface, ax, label="tuning score (accuracy)")
    return figure
