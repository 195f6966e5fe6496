import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from rse.plots.results import heatmap, lines
from rse.plots.style import legend_below, panels, use_style
from rse.publish.panel_boxes import panel_boxes


@pytest.fixture(autouse=True)
def style():
    with plt.rc_context():
        use_style()
        yield
    plt.close("all")


def cut(figure):
    """The pieces, and which pixels of the picture have ink."""
    figure.set_dpi(100)
    figure.draw_without_rendering()
    box = figure.get_tightbbox().padded(0.1)
    figure.set_layout_engine("none")
    png = io.BytesIO()
    figure.savefig(png, dpi=100, bbox_inches=box)
    png.seek(0)
    return panel_boxes(figure, box, 100), plt.imread(png).min(axis=2) < 0.9


def test_the_pieces_hold_all_the_ink_and_none_of_it_twice():
    table = pd.DataFrame(np.random.default_rng(0).random((3, 3)))
    figure, (first, second, third) = panels(3, columns=2)
    heatmap(table, first)
    lines(table.add_prefix("a method "), second)
    third.set_title("Empty")
    figure.suptitle("All three")
    legend_below(figure)
    boxes, ink = cut(figure)
    assert len(boxes) == 1 + 3 + 3
    tops = [top for _, top, _, _ in boxes]
    assert min(tops[1:4]) > max(tops[4:])  # the legend, which is drawn lowest, comes first
    times_shown = np.zeros(ink.shape, int)
    for left, top, width, height in boxes:
        times_shown[top : top + height, left : left + width] += 1
    assert set(times_shown[ink]) == {1}


def test_panels_that_share_an_axis_each_keep_its_labels():
    _, axes = panels(4, columns=2, sharex=True, sharey=True)
    assert all(ax.get_xticklabels() and ax.get_yticklabels() for ax in axes)


def test_a_single_panel_and_a_figure_of_the_users_own_stay_whole():
    figure, (ax,) = panels(1)
    heatmap(pd.DataFrame(np.eye(2)), ax)
    assert cut(figure)[0] == []
    assert cut(plt.subplots(1, 2, sharey=True)[0])[0] == []
