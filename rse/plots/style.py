"""One look for every figure."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

#: Okabe and Ito's palette, then Tol's. Both stay distinct under colour blindness.
PALETTE = [
    "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9",
    "#332288", "#999933", "#882255", "#44AA99", "#F0E442", "#555555",
]  # fmt: skip
GREY = "#777777"
#: The colour map for amounts that start at 0.
SHADES = "rocket_r"
#: Marks a figure that `panels` made.
PANELS = "panels"
_LOOKS = {
    "GN": (PALETTE[0], "o"),
    "SE": (PALETTE[1], "s"),
    "TE": (PALETTE[2], "D"),
    "RSE": (PALETTE[3], "^"),
    "RSEIM": (PALETTE[4], "v"),
    "CART": (PALETTE[5], "P"),
    "scikit-learn": (PALETTE[7], "X"),
    "auto": (PALETTE[6], "*"),
    "gain ratio": (PALETTE[8], "p"),
    "majority": (GREY, "h"),
}


class _ByMethod(dict[str, str]):
    """A new name takes the next spare value, and keeps it in every later figure."""

    def __init__(self, usual: dict[str, str], spares: Sequence[str]) -> None:
        super().__init__(usual)
        self.usual = usual
        self.spares = spares

    def reset(self) -> None:
        self.clear()
        self.update(self.usual)

    def __missing__(self, name: str) -> str:
        n_added = len(self) - len(self.usual)
        self[name] = self.spares[n_added % len(self.spares)]
        return self[name]


# Seven spare colours and six spare markers make 42 different pairs.
_SPARE = ["#000000", "#AA4499", "#997700", "#44AA99", "#117733", "#CC6677", "#6699CC"]
COLOURS = _ByMethod({name: colour for name, (colour, _) in _LOOKS.items()}, _SPARE)
MARKERS = _ByMethod({name: marker for name, (_, marker) in _LOOKS.items()}, "d<>x+H")


def reserve_looks(methods: Iterable[object]) -> None:
    """Give added methods, or their names, the first spare colours and markers, in order.

    Each then looks the same in every notebook of a run, whatever else a notebook draws first.
    """
    COLOURS.reset()
    MARKERS.reset()
    for method in methods:
        look(getattr(method, "name", method))


def look(name: object) -> dict[str, Any]:
    """A method's colour, marker and label, as arguments to `plot`."""
    return {"color": COLOURS[str(name)], "marker": MARKERS[str(name)], "label": str(name)}


def use_style() -> None:
    rc = {
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlesize": 11,
        "axes.titleweight": "bold",
        "figure.constrained_layout.use": True,
        "figure.constrained_layout.h_pad": 0.09,
        "figure.constrained_layout.w_pad": 0.07,
        "legend.frameon": False,
        "pdf.fonttype": 42,
        "text.parse_math": False,  # a user's "$" is a dollar sign
    }
    sns.set_theme("notebook", "ticks", PALETTE, "DejaVu Sans", font_scale=0.85, rc=rc)


def panels(
    n: int, columns: int = 4, size: tuple[float, float] = (2.9, 2.7), **kwargs: Any
) -> tuple[Figure, list[Axes]]:
    """A figure with n axes in rows, each of `size` inches.

    On a phone, a page shows them one under another, and each fits if it is at most 5.5 inches wide.
    """
    columns = min(n, columns)
    rows = math.ceil(n / columns)
    figsize = (max(size[0] * columns, 5.0), size[1] * rows + 0.3)
    figure, axes = plt.subplots(rows, columns, figsize=figsize, squeeze=False, **kwargs)
    figure.set_gid(PANELS)
    for ax in axes.flat[:n]:
        ax.tick_params(labelleft=True, labelbottom=True)  # a shared axis would hide them
    for ax in axes.flat[n:]:
        ax.remove()
    return figure, list(np.ravel(axes)[:n])


def legend_below(figure: Figure, *axes: Axes) -> None:
    """Put one legend under the figure, for these panels or for all of them."""
    by_label: dict[str, Any] = {}
    for ax in axes or figure.axes:
        handles, labels = ax.get_legend_handles_labels()
        by_label.update(zip(labels, handles, strict=True))
    inches = [0.65 + 0.075 * len(label) for label in by_label]
    columns = len(inches)
    if sum(inches) > figure.get_figwidth():
        columns = max(1, int(figure.get_figwidth() / max(inches)))
    figure.legend(by_label.values(), by_label.keys(), loc="outside lower center", ncols=columns)
