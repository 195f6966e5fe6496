from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt

import rse
from rse import RSETreeClassifier as Tree


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def legible_texts(ax):
    """The texts, once it is known that none is cut off or covers another."""
    ax.figure.draw_without_rendering()
    boxes = [artist.get_window_extent() for artist in [*ax.texts, ax.get_legend()]]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(ax.figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    return [text.get_text() for text in ax.texts]


def test_a_full_tree_is_cut_at_depth_5():
    X = np.arange(64)[:, None] >> np.arange(6) & 1
    ax = rse.plot_tree(Tree().fit(X, X.sum(axis=1) % 2))
    texts = legible_texts(ax)
    assert (len(texts), sum(text.endswith("(50% of 2) …") for text in texts)) == (63 + 32, 32)
    assert ax.texts[0].get_fontsize() >= 8


def test_twelve_classes_and_odd_names_are_literal():
    labels = [f"_$\\{k}$ <&> é" for k in "abcdefghijkl"]
    X = pd.DataFrame({"WWWWWWWWW $\\no$ 'MMMMMMMMM\"": np.arange(12) / 7})
    ax = rse.plot_tree(Tree(r=1).fit(X, labels))
    texts = " ".join(legible_texts(ax)).replace("\n", " ")
    assert all(name in texts for name in [*labels, *X.columns])
    assert [text.get_text() for text in ax.get_legend().get_texts()] == labels
    assert len({bar.get_facecolor() for bar in ax.patches}) == 12


def test_a_single_leaf_shows_its_mix():
    ax = rse.plot_tree(Tree().fit([[0]] * 4, list("aaab")))
    assert legible_texts(ax) == ["all rows", "a (75% of 4)"]
    assert ax.patches[0].get_width() == pytest.approx(3 * ax.patches[1].get_width())


def test_it_draws_on_the_axes_given(table):
    figure, (ax, other) = plt.subplots(1, 2, figsize=(10, 4))
    assert rse.plot_tree(Tree().fit(*table(0, gaps=True)), ax, max_depth=2) is ax
    assert legible_texts(ax) and not other.texts
    assert plt.get_fignums() == [figure.number]


def test_a_weighted_tree_draws_its_true_mix():
    ax = rse.plot_tree(Tree(class_weight={"b": 9}).fit([[0]] * 4, list("aaab")))
    assert legible_texts(ax) == ["all rows", "b (25% of 4; 75% weighted)"]
    assert ax.patches[0].get_width() == pytest.approx(3 * ax.patches[1].get_width())


def test_plain_branches_say_is_and_is_not():
    tree = Tree().fit([["F"], ["M"]], ["a", "b"])
    assert {"x0 is F", "x0 is not F"} <= set(legible_texts(rse.plot_tree(tree, plain=True)))


def test_plain_leaves_count_the_rows_that_they_get_right():
    tree = Tree(class_weight={"b": 9}).fit([[0]] * 4 + [[1], [2]], list("aaabab"))
    ends = ["b (right for 1 of 4 rows)", "a (right for 1 of 1 row)", "b (right for 1 of 1 row)"]
    assert legible_texts(rse.plot_tree(tree, plain=True))[-3:] == ends
    cut = legible_texts(rse.plot_tree(tree, max_depth=1, plain=True))
    assert cut[-2:] == ["more questions follow (5 rows)", ends[-1]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("length", [64, 300])
@pytest.mark.parametrize("size", [None, (3, 3), (6, 2)])
def test_a_long_class_name_gives_no_warning(length, size):
    tree = Tree().fit([[0], [1], [2]], ["W" * length, "long name " * (length // 10), "b"])
    ax = rse.plot_tree(tree, size and plt.subplots(figsize=size, layout="constrained")[1])
    ax.figure.draw_without_rendering()
    assert ax.get_position().width > 0.5
