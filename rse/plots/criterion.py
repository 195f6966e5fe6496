"""The entropies and the worked examples (Sections 2 and 3)."""

from typing import Any

import pandas as pd

from rse.plots.style import GREY, PALETTE


def curves(table: pd.DataFrame, ax: Any, colours: dict[str, str] | None = None) -> None:
    """One line for each column, against the index."""
    for name, column in table.items():
        ax.plot(table.index, column, label=name, color=(colours or {}).get(str(name)))
    ax.set(xlabel=table.index.name, ylabel=table.columns.name)


def worked_split(table: pd.DataFrame, feature: str, threshold: float, ax: Any) -> None:
    """Figs. 1 and 2: the rows of a worked example, and one split of them."""
    for (label, rows), colour, marker in zip(table.groupby("Y"), PALETTE, "os", strict=False):
        ax.scatter(rows.X1, rows.X2, 70, colour, marker=marker, label=f"class {label}", zorder=2)
    line = ax.axvline if feature == "X1" else ax.axhline
    line(threshold, color=GREY, linestyle="--", label="split")
    ax.set(xlabel="X1", ylabel="X2", xlim=(0.5, 6.5), ylim=(0.6, 2.6))
