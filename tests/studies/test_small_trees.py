import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.tree import DecisionTreeClassifier

import rse
from rse.files.datasets import load_datasets
from rse.studies import small_trees

DESIGN = small_trees.Design(caps=(3, 8), outer_folds=2, inner_folds=2, evaluations=5)


def test_a_tree_read_at_a_size_is_the_tree_grown_to_that_size():
    X, y = (part.to_numpy() for part in rse.load_dataset("glass"))
    train, test = slice(0, None, 2), slice(1, None, 2)

    def fitted(size):
        return DecisionTreeClassifier(max_leaf_nodes=size, random_state=0).fit(X[train], y[train])

    sizes = [2, 3, 6, 12]
    expected = [sum(fitted(size).predict(X[test]) == y[test]) for size in sizes]
    assert list(small_trees.right_by_size(fitted(100), X[test], y[test], sizes)) == expected


def test_cart_scores_as_scikit_learns_own_search_does():
    (data,) = load_datasets("iris").values()
    design = small_trees.Design(caps=(3,), outer_folds=2, inner_folds=3)  # folds of equal sizes
    ours = small_trees.scores([small_trees.cart], [data], design, 1).query("cap == 3")
    grid = [
        {"max_leaf_nodes": [size], "criterion": ["entropy", "gini"], "min_samples_leaf": [1, 5, 20]}
        for size in (2, 3)
    ]
    outer, inner = (StratifiedKFold(n, shuffle=True, random_state=0) for n in (2, 3))
    search = GridSearchCV(DecisionTreeClassifier(random_state=0), grid, cv=inner)
    assert ours.accuracy.tolist() == pytest.approx(
        cross_val_score(search, data.X, data.y, cv=outer)
    )


def test_the_auc_weighs_each_class_against_the_rest():
    rng = np.random.default_rng(0)
    probabilities = rng.dirichlet([1, 1, 1], 30)
    true = rng.choice(list("abc"), 30, p=[0.6, 0.3, 0.1])
    _, auc = small_trees.accuracy_and_auc(probabilities, np.array(list("abc")), true)
    assert auc == pytest.approx(
        roc_auc_score(true, probabilities, multi_class="ovr", average="weighted")
    )


def test_a_class_that_training_lacked_is_always_missed_and_ranked_by_chance():
    probabilities = np.array([[1.0, 0.0], [0.0, 1.0], [0.5, 0.5]])
    scores = small_trees.accuracy_and_auc(probabilities, np.array([0, 1]), np.array([0, 1, 2]))
    assert scores == pytest.approx((2 / 3, 2.5 / 3))


def test_a_sample_keeps_rows_with_their_labels():
    (data,) = load_datasets("car").values()
    sample = small_trees.sampled(data, 0)
    assert len(sample.y) == 1500
    assert sample.X.index.equals(sample.y.index)


@pytest.mark.slow
def test_every_method_keeps_to_its_cap_and_learns():
    growers = [small_trees.distilled, small_trees.untaught, small_trees.searches]
    scores = small_trees.scores(growers, load_datasets("wine").values(), DESIGN, 1)
    assert scores.method.nunique() == 3 + len(small_trees.SEARCHES)
    capped = scores[scores.cap != "none"]
    assert (capped.leaves <= capped.cap).all()
    assert scores.groupby("method").accuracy.mean().min() > 0.7
