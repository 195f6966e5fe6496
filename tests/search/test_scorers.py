import numpy as np
import pytest
from sklearn import metrics

import rse
from rse.search.scorers import OfClass, with_positive_class
from rse.search.sweeps import Sweeper


@pytest.mark.parametrize(
    ("y", "positive"),
    [(list("aab"), "b"), (list("abb"), "a"), (list("baab"), "b"), ([2, 3, 3], 2), ([0, 2], 2)],
)
def test_without_a_class_1_the_rarer_or_last_is_positive(y, positive):
    with pytest.warns(UserWarning, match=f"recall takes {positive!r} as the positive class"):
        assert with_positive_class("recall", y) == OfClass("recall", positive)


@pytest.mark.filterwarnings("error")
def test_a_class_1_stays_positive_however_it_is_spelt():
    for y in ([1, 1, 0], [True, True, False], [1.0, 1.0, 2.0], list("abc")):
        assert with_positive_class("f1", y) == "f1"
    assert with_positive_class("f1", ["+1", "+1", "-1"]) == OfClass("f1", "+1")
    assert with_positive_class("f1_macro", list("aab")) == "f1_macro"


@pytest.mark.filterwarnings("ignore:.* takes 'died'")
@pytest.mark.parametrize("name", ["f1", "precision", "recall", "average_precision", "jaccard"])
def test_a_sweep_scores_the_positive_class(name, monkeypatch):
    X, y = rse.load_dataset("survival")
    train, test = np.arange(0, 306, 2), np.arange(1, 306, 2)
    tree = rse.RSETreeClassifier(max_depth=3).fit(X.iloc[train], y[train])
    died = tree.predict(X.iloc[test]) == "died"
    if name == "average_precision":
        died = tree.predict_proba(X.iloc[test])[:, 0]
    expected = pytest.approx(getattr(metrics, f"{name}_score")(y[test] == "died", died))
    options = {"cv": [(train, test)], "scoring": name, "max_depth": 3}
    assert rse.sweep(X, y, {"r": [2]}, max_leaf_nodes=99, **options).item() == expected
    if name != "jaccard":
        monkeypatch.delattr(Sweeper, "_in_turn")
        assert rse.sweep(X, y, {"r": [2]}, **options).item() == expected
