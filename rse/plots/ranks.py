"""Critical-difference diagrams."""

import numpy as np
import scikit_posthocs
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection

from rse.experiments.significance import Ranking
from rse.plots.style import COLOURS, GREY


def _nest(dots: list[PathCollection], k: int) -> None:
    """Enlarge a dot that later ones would hide, so that it shows as a ring around them."""
    ranks = [np.asarray(dot.get_offsets())[0, 0] for dot in dots]
    for i, dot in enumerate(dots):
        n_over = sum(abs(later - ranks[i]) < 0.008 * k for later in ranks[i + 1 :])
        dot.set_sizes([(6 + 5 * n_over) ** 2])


def critical_difference(ranking: Ranking, ax: Axes, printed: float | None = None) -> None:
    """Fig. 10: mean ranks. A black bar joins methods that the test cannot tell apart."""
    k = len(ranking.ranks)
    ax.set_xlim(0.8, k + 0.2)
    p_values = ranking.nemenyi.copy()
    if ranking.too_few:
        p_values[:] = 0.0  # so that no bar is drawn
    drawn = scikit_posthocs.critical_difference_diagram(
        ranking.ranks,
        p_values,
        ax=ax,
        color_palette={name: COLOURS[name] for name in ranking.ranks.index},
        crossbar_props={"color": "black", "linewidth": 2.5},
        label_fmt_left="{label} {rank:.2f} ",
        label_fmt_right=" {rank:.2f} {label}",
    )
    _nest(drawn["markers"], k)
    bottom = ax.get_ylim()[0]
    lengths = {"critical difference": ranking.critical_difference, "the paper's": printed}
    if ranking.too_few:
        lengths = {}
        note = "Too few datasets or splits for the test ever to be significant"
        ax.text((k + 1) / 2, bottom - 0.5, note, ha="center", va="top", color=GREY)
    for row, (name, length) in enumerate(lengths.items(), start=1):
        if length and k > 2:  # two methods get Wilcoxon's test, which has no such length
            y = bottom - 0.9 * row
            ax.plot([1, 1 + length], [y, y], color=GREY, marker="|")
            ax.text(1.1 + min(length, k - 1), y, f"{name}, {length:.2f}", va="center", color=GREY)
    ax.set(xticks=range(1, k + 1), xlabel="mean rank (1 is best)")
