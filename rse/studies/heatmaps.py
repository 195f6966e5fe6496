"""Notebook 04: the tuning score of an added method, over the parameters that it tunes."""

import pandas as pd
from matplotlib.axes import Axes

from rse.plots.results import heatmap
from rse.plots.style import look

_LABEL = "tuning score (accuracy)"


def tuning_surface(tried: pd.DataFrame, parameters: list[str], method: str, ax: Axes) -> None:
    """A curve for one parameter. For two, a map if they were tried on a grid, and dots if not."""
    scores = tried.groupby(parameters, dropna=False).accuracy.max().reset_index()
    for name in parameters:
        if scores[name].hasnans:  # such as no limit on depth, which has no place among numbers
            scores[name] = scores[name].map("{:g}".format).replace("nan", "none")
    best = scores.loc[scores.accuracy.idxmax()]
    if len(parameters) == 1:
        (x,) = parameters
        ax.plot(scores[x], scores.accuracy, markersize=3, linewidth=1, **look(method))
        ax.set(xlabel=x, ylabel=_LABEL)
        place = [best[x]], [best.accuracy]
    else:
        x, y = parameters
        if len(scores) == scores[x].nunique() * scores[y].nunique():
            heatmap(scores.pivot_table("accuracy", y, x, sort=False), ax, label=_LABEL)
        else:
            dots = ax.scatter(scores[x], scores[y], 12, scores.accuracy, cmap="mako_r")
            ax.figure.colorbar(dots, ax=ax, label=_LABEL)
            ax.set(xlabel=x, ylabel=y)
        place = [best[x]], [best[y]]
    ax.plot(*place, markersize=10, markeredgecolor="white", clip_on=False, **look(method))
