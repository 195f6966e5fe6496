"""The entropies and the worked examples (Sections 2 and 3)."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patheffects import withStroke

from rse.plots.style import COLOURS, GREY, PALETTE


def curves(table: pd.DataFrame, ax: Axes, colours: dict[str, str] | None = None) -> None:
    """One line for each column, against the index."""
    for name, column in table.items():
        ax.plot(table.index, column, label=name, color=(colours or {}).get(str(name)))
    ax.set(xlabel=table.index.name, ylabel=table.columns.name)


def worked_split(table: pd.DataFrame, feature: str, threshold: float, ax: Axes) -> None:
    """Figs. 1 and 2: the rows of a worked example, and one split of them."""
    for (label, rows), colour, marker in zip(table.groupby("Y"), PALETTE, "os", strict=False):
        ax.scatter(rows.X1, rows.X2, 70, colour, marker=marker, label=f"class {label}", zorder=2)
    line = ax.axvline if feature == "X1" else ax.axhline
    line(threshold, color=GREY, linestyle="--", label="split")
    ax.set(xlabel="X1", ylabel="X2", xlim=(0.5, 6.5), ylim=(0.6, 2.6))


def special_cases(ax: Axes) -> None:
    """Where the older entropies lie on the (r, s) plane (Eq. 13)."""
    r = np.linspace(0.25, 4, 200)
    ax.axvline(1, color=COLOURS["SE"], label="Shannon: r = 1")
    ax.axhline(1, color=COLOURS["TE"], label="Tsallis: s = 1")
    ax.axhline(0, color=PALETTE[6], label="Rényi: s = 0")
    ax.plot(r, 1 / r, color=PALETTE[8], label="type r: s = 1 / r")
    ax.plot(2, 1, "o", color=COLOURS["GN"], markersize=8, label="Gini: (2, 1)")
    ax.set(xlabel="r", ylabel="s", xlim=(0, 4), ylim=(-0.4, 4))


def regions(named: dict[str, pd.DataFrame], ax: Axes) -> None:
    """Shade the cells of the (r, s) plane that are True, later regions over earlier ones."""
    for (label, inside), colour in zip(named.items(), [PALETTE[5], PALETTE[6]], strict=False):
        shade = ListedColormap([colour])
        ax.pcolormesh(
            inside.columns, inside.index, np.where(inside, 1, np.nan), cmap=shade, rasterized=True
        )
        ax.fill([], [], color=colour, label=label)
    ax.set(xlabel="r", ylabel="s")


def settings(table: pd.DataFrame, ax: Axes) -> None:
    """Named points on the (r, s) plane."""
    ax.scatter(table.r, table.s, 24, "white", edgecolors="black", linewidths=0.8)
    for name, row in table.iterrows():
        outline = [withStroke(linewidth=2, foreground="white")]
        ax.text(row.r + 0.15, row.s, name, fontsize=8, va="center", path_effects=outline)


def two_classes(X: np.ndarray, y: np.ndarray, ax: Axes) -> None:
    """A sample of the noise study."""
    for k, name in enumerate("AB"):
        ax.scatter(
            X[y == k, 0], X[y == k, 1], 12, PALETTE[k], marker="os"[k], label=f"class {name}"
        )
    ax.set(xlabel="feature X", ylabel="feature Y")
