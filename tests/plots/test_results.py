import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

from rse.experiments.significance import rank_methods
from rse.plots import results
from rse.plots.ranks import critical_difference
from rse.plots.style import look


@pytest.fixture
def ax():
    figure, ax = plt.subplots()
    yield ax
    plt.close(figure)


def scores(k):
    names = ["GN", *(f"method {i}" for i in range(1, k))]
    return pd.DataFrame(np.random.default_rng(0).random((8, k)), columns=names)


@pytest.mark.parametrize("k", [1, 6, 20])
def test_each_method_has_its_own_look_and_keeps_it(ax, k):
    results.lines(scores(k), ax, error=scores(k) / 10)
    keys, _ = ax.get_legend_handles_labels()
    drawn = {line.get_label(): (line.get_color(), line.get_marker()) for line in keys}
    assert len(set(drawn.values())) == k
    results.dots(scores(k).iloc[:, ::-1], ax, "")
    assert {c.get_label(): (c[0].get_color(), c[0].get_marker()) for c in ax.containers} == drawn
    assert look("GN")["color"] == "#0072B2"


def colours_seen(ax):
    """The colours of the pixels within the axes."""
    ax.figure.set_dpi(200)
    ax.figure.canvas.draw()
    pixels = np.asarray(ax.figure.canvas.buffer_rgba())[..., :3].reshape(-1, 3)
    return {to_hex(colour / 255).upper() for colour in np.unique(pixels, axis=0)}


def test_lines_that_coincide_show_each_of_their_colours(ax):
    names = ["GN", "SE", "TE", "RSE"]
    results.lines(pd.DataFrame(dict.fromkeys(names, [0.5, 0.6])), ax)
    assert {look(name)["color"] for name in names} <= colours_seen(ax)


def test_methods_of_equal_rank_do_not_hide_each_other(ax):
    table = pd.DataFrame({"GN": 0.5, "SE": 0.5, "TE": 0.5, "RSE": np.full(8, 0.9)})
    critical_difference(rank_methods(table), ax)
    for drawn in [*ax.lines, *ax.texts]:
        drawn.remove()
    assert {look(name)["color"] for name in table} <= colours_seen(ax)


@pytest.mark.parametrize("k", [2, 6])
def test_the_rank_diagram_names_every_method(ax, k):
    critical_difference(rank_methods(scores(k)), ax)
    text = " ".join(label.get_text() for label in ax.texts)
    assert all(name in text for name in scores(k))
    assert ("critical difference, 2.67" in text) == (k == 6)


@pytest.mark.parametrize(("n", "k"), [(1, 7), (2, 7), (5, 2)])
def test_too_few_datasets_get_no_critical_difference_and_no_bar(ax, n, k):
    critical_difference(rank_methods(scores(k)[:n]), ax)
    text = " ".join(label.get_text() for label in ax.texts)
    assert "Too few" in text and "critical difference" not in text
    assert not [line for line in ax.lines if line.get_linewidth() == 2.5]
