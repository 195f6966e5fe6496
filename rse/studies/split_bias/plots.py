"""The figures of notebook 16."""

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from rse.plots.style import GREY, PALETTE, SHADES


def shares(table: pd.DataFrame, ax: Axes) -> None:
    """A table of percentages, each printed on its shade."""
    sns.heatmap(
        table, vmin=0, vmax=100, cmap=SHADES, annot=True, fmt=".0f", cbar=False, lw=1, ax=ax
    )
    ax.tick_params(length=0)
    ax.set_xticklabels(table.columns, rotation=40, ha="right", rotation_mode="anchor")
    ax.set(xlabel="", ylabel="")


def missing_value_bias(table: pd.DataFrame, ax: Axes) -> None:
    """Zhao and Nie's Fig. 1, for one kind of column and one share p."""
    ax.axhline(0, color=GREY, linewidth=0.6)
    ax.plot(table.N, table.exact, color=PALETTE[0], label="exact")
    ax.plot(table.N, table.simulated, "o", color=PALETTE[0], markersize=4, label="simulated")
    ax.plot(table.N, table.approximate, "--", color=PALETTE[4], label="their approximation")
    ax.set(xlabel="rows with a value, N", ylabel="bias (bits)")
