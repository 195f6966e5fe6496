import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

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
    drawn = {line.get_label(): (line.get_color(), line.get_marker()) for line in ax.lines}
    assert len(set(drawn.values())) == k
    results.dots(scores(k).iloc[:, ::-1], ax, "")
    assert {c.get_label(): (c[0].get_color(), c[0].get_marker()) for c in ax.containers} == drawn
    assert look("GN")["color"] == "#0072B2"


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
