"""Figures of forests and their importances."""

import pandas as pd
from matplotlib.axes import Axes

from rse.plots.results import dots


def intervals(summary: pd.DataFrame, ax: Axes, xlabel: str, reference: float) -> None:
    """Each `mean` ± one `sem`. The index's first level names the row, and its second the dot."""
    order = (summary.index.unique(0), summary.index.unique(1))
    mean, sem = (summary[name].unstack().loc[order] for name in ("mean", "sem"))
    dots(mean, ax, xlabel, sem, reference)
