"""The figures of notebooks 15 to 17."""

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from rse.plots.style import GREY, PALETTE

_SHADES = "rocket_r"
_KINDS = {
    "filter": (PALETTE[8], "o", "one filter"),
    "chosen": (PALETTE[11], "D", "the filter chosen in training"),
    "vote": (PALETTE[9], "s", "a team's vote"),
    "exhaustive": (PALETTE[4], "v", "every column searched"),
}


def surface(table: pd.DataFrame, ax: Axes, label: str, most: float | None = None) -> None:
    """A table of values over two numerical axes: its columns across, its index up."""
    mesh = ax.pcolormesh(table.columns, table.index, table, cmap=_SHADES, vmin=0, vmax=most)
    ax.figure.colorbar(mesh, ax=ax, label=label)
    ax.locator_params(integer=True)
    ax.set(xlabel=table.columns.name, ylabel=table.index.name)


def shares(table: pd.DataFrame, ax: Axes) -> None:
    """A table of percentages, each printed on its shade."""
    sns.heatmap(
        table, vmin=0, vmax=100, cmap=_SHADES, annot=True, fmt=".0f", cbar=False, lw=1, ax=ax
    )
    ax.tick_params(length=0, labelrotation=0)
    ax.set(xlabel="", ylabel="")


def missing_value_bias(table: pd.DataFrame, ax: Axes) -> None:
    """Zhao and Nie's Fig. 1, for one kind of column and one share p."""
    ax.axhline(0, color=GREY, linewidth=0.6)
    ax.plot(table.N, table.exact, color=PALETTE[0], label="exact")
    ax.plot(table.N, table.simulated, "o", color=PALETTE[0], markersize=4, label="simulated")
    ax.plot(table.N, table.approximate, "--", color=PALETTE[4], label="their approximation")
    ax.set(xlabel="rows with a value, N", ylabel="bias (bits)")
    ax.label_outer()


def leads(table: pd.DataFrame, kinds: pd.Series, ax: Axes, label: str) -> None:
    """Each method's mean lead and its interval, from the top down."""
    ax.axvline(0, color=GREY, linewidth=0.8)
    for place, (name, row) in enumerate(table.iterrows()):
        colour, marker, kind = _KINDS[kinds[name]]
        ax.plot([row.low, row.high], [place, place], color=colour)
        ax.plot(row.lead, place, marker, color=colour, label=kind)
    ax.set_yticks(range(len(table)), table.index)
    ax.set(xlabel=label, ylim=(len(table) - 0.4, -0.6))
