"""Where to cut a figure of several panels, so that a narrow page can show one under another."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.transforms import Bbox

from rse.plots.style import PANELS

_MARGIN = 0.03  # inches


def _panel(ax: Axes) -> Bbox:
    """A panel, with its labels and its colour bar."""
    bars = [shown.colorbar.ax for shown in [*ax.collections, *ax.images] if shown.colorbar]
    return Bbox.union([box for part in [ax, *bars] if (box := part.get_tightbbox())])


def _entries(legend: Legend) -> list[Bbox]:
    """Each label, with the mark on its left."""
    em = legend.prop.get_size_in_points() * legend.figure.dpi / 72
    mark = (legend.handlelength + legend.handletextpad + 0.2) * em  # a line ends in a cap
    labels = [label.get_window_extent() for label in legend.get_texts()]
    return [Bbox.from_extents(box.x0 - mark, box.y0, box.x1, box.y1) for box in labels]


def panel_boxes(figure: Figure, picture: Bbox, dpi: int) -> list[list[int]]:
    """The left, top, width and height of each title, entry of the legend and panel, in pixels.

    `picture` is the part of the figure that is shown, in inches. Only a figure from `panels` is
    cut, since there each panel has labels of its own.
    """
    axes = [ax for ax in figure.axes if ax.get_label() != "<colorbar>"]
    if figure.get_gid() != PANELS or len(axes) < 2:
        return []
    boxes = [title.get_window_extent() for title in figure.texts]
    for legend in figure.legends:  # a reader needs it before the panels, not screens below them
        boxes += _entries(legend)
    boxes += map(_panel, axes)
    cuts = []
    for box in boxes:
        inches = box.transformed(figure.dpi_scale_trans.inverted()).padded(_MARGIN)
        cut = [inches.x0 - picture.x0, picture.y1 - inches.y1, inches.width, inches.height]
        cuts.append([round(length * dpi) for length in cut])
    return cuts
