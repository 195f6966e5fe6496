"""Notebook 06: the accuracy of each method (Section 4.2.3)."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from rse.plots.style import GREY, look


def accuracy(summary: pd.DataFrame, printed: pd.Series, majority: float, ax: Axes) -> None:
    """Figs. 5-6: each method's `mean` and `std`, beside the paper's value."""
    x = np.arange(len(summary))
    for i, (method, row) in zip(x, summary.iterrows(), strict=True):
        style = look(method)
        style["label"] = "ours, ± 1 standard deviation" if i == 0 else None
        ax.errorbar(i, row["mean"], row["std"], linestyle="", capsize=3, **style)
    printed = printed.reindex(summary.index)
    if printed.notna().any():
        ax.plot(x + 0.27, printed, "kD", mfc="none", markersize=5, label="paper's Table 5")
    if majority > (summary["mean"] - summary["std"]).min() - 0.03:
        ax.axhline(majority, color=GREY, linestyle="--", linewidth=1, label="majority class")
    ax.set_xticks(x, summary.index, fontsize=8.5)
    if sum(len(str(name)) + 1 for name in summary.index) > 20:  # too long to stand side by side
        for tick in ax.get_xticklabels():
            tick.set(rotation=45, ha="right", rotation_mode="anchor")
    ax.set(ylabel="accuracy", xlim=(-0.5, len(x) - 0.4))
