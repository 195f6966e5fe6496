import io
from base64 import b64decode
from unittest.mock import patch

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pandas as pd
import pytest

from rse.batch import catalogue
from rse.plots.results import heatmap, lines
from rse.plots.style import legend_below, panels, use_style
from rse.publish import pages
from rse.publish.show import Show


@pytest.fixture(autouse=True)
def style():
    with plt.rc_context():
        use_style()
        yield
    plt.close("all")


def cut(figure):
    """The pieces that `Show` notes, and which pixels of its picture have ink."""
    with patch("rse.publish.show.display") as display:
        Show().figure(figure, "name")
    (output,), options = display.call_args
    picture = plt.imread(io.BytesIO(b64decode(output["image/png"])))
    return options["metadata"]["rse"]["pieces"], picture.min(axis=2) < 0.9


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


@pytest.mark.parametrize("path", catalogue.select([], everything=True), ids=lambda path: path.stem)
def test_no_piece_of_a_stored_figure_is_blank(path):
    for item in pages.items(nbformat.read(path, as_version=4), "figure"):
        ink = plt.imread(io.BytesIO(b64decode(item.data["image/png"]))).min(axis=2) < 0.9
        for left, top, width, height in item.pieces:
            assert left >= 0 and ink[top : top + height, left : left + width].any(), item.name
