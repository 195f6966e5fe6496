"""Figures of scores, for the paper's experiments and for any other comparison."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from rse.plots.style import COLOURS, GREY, MARKERS, SHADES, look

_DASH = 4
_MARKS = {"paper's best": ("#CC79A7", "X", 90), "our best": ("#D55E00", "*", 190)}


def heatmap(
    scores: pd.DataFrame, ax: Axes, marks: pd.DataFrame | None = None, label: str = "accuracy"
) -> None:
    """Fig. 3: a score over two parameters, by default s as the index and r as the columns.

    `marks` has a named row, with both parameters, for each point to mark.
    """
    x = scores.columns.name or "r"
    y = scores.index.name or "s"
    mesh = ax.pcolormesh(scores.columns, scores.index, scores, cmap="mako_r", rasterized=True)
    ax.figure.colorbar(mesh, ax=ax, label=label)
    ax.set(xlabel=x, ylabel=y)
    if marks is None:
        return
    for name, point in marks.iterrows():
        colour, marker, size = _MARKS.get(name) or (COLOURS[name], MARKERS[name], 55)
        ax.scatter(
            point[x], point[y], size, colour, marker=marker, label=name, edgecolors="white",
            clip_on=False, zorder=3,
        )  # fmt: skip


def surface(table: pd.DataFrame, ax: Axes, label: str, most: float | None = None) -> None:
    """Values from 0 to `most`, over two numerical axes: the columns across, the index up."""
    mesh = ax.pcolormesh(table.columns, table.index, table, cmap=SHADES, vmin=0, vmax=most)
    ax.figure.colorbar(mesh, ax=ax, label=label)
    ax.locator_params(integer=True)
    ax.set(xlabel=table.columns.name, ylabel=table.index.name)


def confusion(counts: pd.DataFrame, ax: Axes) -> None:
    """Figs. 7-9: counts, true × predicted. The shade is the share of the true class."""
    shares = counts.div(counts.sum(axis=1).clip(lower=1), axis=0)
    # seaborn's heatmap would do, but it draws the whole figure at each call.
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="nearest")
    for (row, column), count in np.ndenumerate(counts):
        ink = "white" if shares.iat[row, column] > 0.55 else "#262626"
        ax.text(column, row, f"{count:.0f}", color=ink, size=9, ha="center", va="center")
    labels = [str(label) for label in counts.columns]
    is_crowded = len(labels) * max(map(len, labels)) > 24
    ax.set_xticks(range(len(labels)), labels, rotation=90 if is_crowded else 0)
    ax.set_yticks(range(len(counts)), [str(label) for label in counts.index])
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ax.set(xlabel="predicted class", ylabel="true class")


def _coincide(one: pd.Series, other: pd.Series) -> bool:
    return np.allclose(one, other, rtol=0, atol=0.002, equal_nan=True)


def lines(
    table: pd.DataFrame, ax: Axes, ylabel: str = "accuracy", error: pd.DataFrame | None = None
) -> None:
    """Figs. 11-12: a line for each method, against the index, in a band of ± its `error`.

    Lines that coincide take turns, dash by dash and marker by marker, so that each colour shows.
    """
    x = table.index.to_numpy()
    for method, column in table.items():
        style = look(method) | {"linewidth": 1.2, "markersize": 3.5}
        ax.plot([], [], **style)  # for the legend, which shows an unbroken line
        alike = [other for other in table if _coincide(table[other], column)]
        if len(alike) > 1:
            turn = alike.index(method)
            dashes = (-_DASH * turn, (_DASH, _DASH * (len(alike) - 1)))
            style |= {"linestyle": dashes, "markevery": (turn, len(alike))}
        ax.plot(x, column, **style | {"label": None})
        if error is not None:
            band = (column - error[method], column + error[method])
            ax.fill_between(x, *band, color=COLOURS[str(method)], alpha=0.13, linewidth=0)
    ax.set(xlabel=table.index.name, ylabel=ylabel)


def dots(
    table: pd.DataFrame,
    ax: Axes,
    xlabel: str,
    error: pd.DataFrame | None = None,
    reference: float | None = None,
) -> None:
    """For each entry of the index, a row with a dot for each method, ± its `error`."""
    y = np.arange(len(table))
    offsets = np.linspace(-0.45, 0.45, table.shape[1] + 2)[1:-1]
    for (method, column), offset in zip(table.items(), offsets, strict=True):
        bars = None if error is None else error[method]
        ax.errorbar(column, y + offset, xerr=bars, ls="", lw=1, markersize=5, **look(method))
    for row in y[::2]:
        ax.axhspan(row - 0.5, row + 0.5, color="#f2f2f2", zorder=0)
    if reference is not None:
        ax.axvline(reference, color=GREY, linestyle="--", linewidth=1, zorder=1)
    ax.set_yticks(y, table.index)
    ax.set(xlabel=xlabel, ylim=(len(y) - 0.5, -0.5))
