"""The figure of notebook 17."""

import pandas as pd
from matplotlib.axes import Axes

from rse.plots.style import GREY, PALETTE

_KINDS = {
    "filter": (PALETTE[8], "o", "one filter"),
    "chosen": (PALETTE[11], "D", "the filter chosen in training"),
    "vote": (PALETTE[9], "s", "a team's vote"),
    "exhaustive": (PALETTE[4], "v", "every column searched"),
}


def leads(table: pd.DataFrame, kinds: pd.Series, ax: Axes, label: str) -> None:
    """Each method's mean lead and its interval, from the top down."""
    ax.axvline(0, color=GREY, linewidth=0.8)
    for place, (name, row) in enumerate(table.iterrows()):
        colour, marker, kind = _KINDS[kinds[name]]
        ax.plot([row.low, row.high], [place, place], color=colour)
        ax.plot(row.lead, place, marker, color=colour, label=kind)
    ax.set_yticks(range(len(table)), table.index)
    ax.set(xlabel=label, ylim=(len(table) - 0.4, -0.6))
