"""Figures of accuracy, for the paper's experiments and for any other comparison."""

from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns

from rse.plots.style import COLOURS, GREY, MARKERS

_MARKS = {"paper's best": ("#CC79A7", "X", 90), "our best": ("#D55E00", "*", 190)}


def heatmap(scores: pd.DataFrame, ax: Any, marks: Any = None, label: str = "accuracy") -> None:
    """Fig. 3: a score over the plane, with s as the index and r as the columns.

    `marks` has a named row, with r and s, for each point to mark.
    """
    mesh = ax.pcolormesh(scores.columns, scores.index, scores, cmap="mako_r", rasterized=True)
    ax.figure.colorbar(mesh, ax=ax, label=label)
    for name, point in () if marks is None else marks.iterrows():
        usual = (
            COLOURS.get(name, "#D55E00"),
            MARKERS.get(name, "*"),
            55 if name in MARKERS else 190,
        )
        colour, marker, size = _MARKS.get(name, usual)
        ax.scatter(
            point.r, point.s, size, colour, marker=marker, label=name, edgecolors="white",
            clip_on=False, zorder=3,
        )  # fmt: skip
    ax.set(xlabel="r", ylabel="s")


def confusion(counts: pd.DataFrame, ax: Any) -> None:
    """Figs. 7-9: counts, true × predicted. The shade is the share of the true class."""
    shares = counts.div(counts.sum(axis=1).clip(lower=1), axis=0)
    sns.heatmap(
        shares, annot=counts, fmt=".0f", cmap="Blues", vmin=0, vmax=1, cbar=False, square=True,
        xticklabels=True, yticklabels=True, linewidths=0.5, annot_kws={"size": 9}, ax=ax,
    )  # fmt: skip
    ax.tick_params(length=0)
    ax.tick_params(axis="y", rotation=0)
    ax.set(xlabel="predicted class", ylabel="true class")


def evolution(history: pd.DataFrame, printed: float, ax: Any) -> None:
    """Fig. 4: the best and the mean fitness in each generation."""
    colour = COLOURS["RSEIM"]
    ax.plot(history.index, history["best"], color=colour, label="best so far")
    ax.plot(history.index, history["mean"], color=colour, linestyle=":", label="population mean")
    if not np.isnan(printed):
        ax.axhline(printed, color="black", linewidth=1, linestyle="--", label="paper's Table 4")
    ax.set(xlabel="generation", ylabel="tuning score (accuracy)")


def accuracy(summary: pd.DataFrame, printed: pd.Series, majority: float, ax: Any) -> None:
    """Figs. 5-6: each method's `mean` and `std`, beside the paper's value."""
    x = np.arange(len(summary))
    for i, (method, row) in zip(x, summary.iterrows(), strict=True):
        label = "ours, ± 1 standard deviation" if i == 0 else None
        ax.errorbar(
            i, row["mean"], row["std"], color=COLOURS[str(method)], marker="o", linestyle="",
            capsize=3, label=label,
        )  # fmt: skip
    ax.plot(x + 0.27, printed, "kD", markerfacecolor="none", markersize=5, label="paper's Table 5")
    if majority > (summary["mean"] - summary["std"]).min() - 0.03:
        ax.axhline(majority, color=GREY, linestyle="--", linewidth=1, label="majority class")
    ax.set_xticks(x, summary.index, fontsize=8.5)
    ax.set(ylabel="accuracy", xlim=(-0.5, len(x) - 0.4))


def lines(table: pd.DataFrame, ax: Any, ylabel: str = "accuracy") -> None:
    """Figs. 11-12: a line for each method, against the index."""
    for method, column in table.items():
        style = {"color": COLOURS[str(method)], "marker": MARKERS[str(method)], "markersize": 3.5}
        ax.plot(table.index, column, linewidth=1.2, label=method, **style)
    ax.set(xlabel=table.index.name, ylabel=ylabel)


def dots(table: pd.DataFrame, ax: Any, xlabel: str) -> None:
    """A row of dots, one for each method, for each entry of the index."""
    y, offsets = np.arange(len(table)), np.linspace(-0.24, 0.24, table.shape[1])
    for (method, column), offset in zip(table.items(), offsets, strict=True):
        style = {"color": COLOURS[str(method)], "marker": MARKERS[str(method)], "markersize": 5}
        ax.plot(column, y + offset, linestyle="", label=method, **style)
    for row in y[::2]:
        ax.axhspan(row - 0.5, row + 0.5, color="#f2f2f2", zorder=0)
    ax.set_yticks(y, table.index)
    ax.set(xlabel=xlabel, ylim=(len(y) - 0.5, -0.5))
