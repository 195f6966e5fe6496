"""Notebook 05: the course of a genetic search (Section 4.2.2)."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from rse.plots.style import COLOURS


def evolution(history: pd.DataFrame, printed: float, ax: Axes, method: str = "RSEIM") -> None:
    """Fig. 4: the best and the mean fitness in each generation."""
    colour = COLOURS[method]
    ax.plot(history.index, history["best"], color=colour, label=f"{method}: best so far")
    ax.plot(
        history.index,
        history["mean"],
        color=colour,
        linestyle=":",
        label=f"{method}: population mean",
    )
    if not np.isnan(printed):
        ax.axhline(printed, color="black", linewidth=1, linestyle="--", label="paper's Table 4")
    ax.set(xlabel="generation", ylabel="tuning score (accuracy)")
