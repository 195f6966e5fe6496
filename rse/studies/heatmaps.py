"""Notebook 04: the tuning score of an added method, over the parameters that it tunes."""

import pandas as pd
from matplotlib.axes import Axes

from rse.plots.results import heatmap
from rse.plots.style import look

_LABEL = "tuning score (accuracy)"
_FEW = 10


def tuning_surface(tried: pd.DataFrame, parameters: list[str], method: str, ax: Axes) -> None:
    """A curve for one parameter. For two, a map if they were tried on a grid, and dots if not."""
    scores = tried.groupby(parameters, dropna=False).accuracy.max().reset_index()
    best = tried.loc[[tried.accuracy.idxmax()]]  # of tied settings, the search takes the first
    n_values = scores[parameters].nunique(dropna=False)
    is_grid = len(parameters) == 2 and len(scores) == n_values.prod()
    for name in parameters:
        # No limit on depth has no place among numbers, and a few values are seldom evenly spaced.
        if scores[name].hasnans or (is_grid and n_values[name] <= _FEW):
            scores[name] = _as_labels(scores[name])
            best[name] = _as_labels(best[name])
    if len(parameters) == 1:
        (x,) = parameters
        y = "accuracy"
        ax.plot(scores[x], scores[y], markersize=3, linewidth=1, **look(method))
        ax.set(xlabel=x, ylabel=_LABEL)
    elif is_grid:
        x, y = parameters
        heatmap(scores.pivot_table("accuracy", y, x, sort=False), ax, label=_LABEL)
    else:
        x, y = parameters
        dots = ax.scatter(scores[x], scores[y], 12, scores.accuracy, cmap="mako_r")
        ax.figure.colorbar(dots, ax=ax, label=_LABEL)
        ax.set(xlabel=x, ylabel=y)
    ax.plot(best[x], best[y], ms=13, mec="white", mew=2, clip_on=False, **look(method))


def _as_labels(values: pd.Series) -> pd.Series:
    return values.astype(float).map("{:g}".format).replace("nan", "none")
