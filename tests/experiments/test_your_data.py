import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict, cross_val_score

from rse import RSETreeClassifier
from rse.experiments import your_data
from rse.experiments.your_data import LIMITS, Plan

SMALL = Plan(tested=1, folds=2, evaluations=3, side=2)


def folds(k):
    return StratifiedKFold(k, shuffle=True, random_state=0)


def test_no_search_sees_the_rows_that_it_labels(table, monkeypatch):
    X, y = table(0, 60, gaps=True)
    seen, tune = {}, your_data.tune

    def recorded(X, y, method, *rest):
        seen[method] = set(X.index)
        return tune(X, y, method, *rest)

    monkeypatch.setattr(your_data, "tune", recorded)
    labels = your_data.held_out(X, pd.Series(y), SMALL, n_jobs=1)
    assert list(labels) == ["true", "majority", "GN", "SE", "TE", "RSE", "RSEIM", "CART", "auto"]
    assert seen == dict.fromkeys(labels.columns[2:], set(X.index) - set(labels.index))
    gini = cross_val_predict(RSETreeClassifier(**LIMITS), X, y, cv=folds(5))
    assert labels.GN.tolist() == gini[labels.index].tolist()
    assert labels["true"].tolist() == y[labels.index].tolist()


def test_the_heatmap_has_s_down_and_r_across(table):
    X, y = table(1, 80)
    surface = your_data.landscape(X, pd.Series(y), SMALL, n_jobs=1)
    for (s, r), score in surface.stack().items():
        tree = RSETreeClassifier(r=r, s=s, **LIMITS)
        assert score == pytest.approx(cross_val_score(tree, X, y, cv=folds(2)).mean())


def test_a_larger_table_gets_a_smaller_search():
    plans = [
        Plan.of(pd.DataFrame(np.empty((n, 20))), pd.Series([0, 1])) for n in (100, 1000, 50000)
    ]
    assert [(p.tested, p.folds, p.evaluations) for p in plans] == [
        (5, 5, 1000),
        (5, 5, 218),
        (1, 3, 43),
    ]
    assert "TE tries 100 of the paper's 100 settings, RSE 218 of" in str(plans[1])


@pytest.mark.parametrize(
    ("wins", "losses", "words"),
    [
        (7, 0, "7.00 percentage points ahead of CART, which is more than noise (p = 0.047)"),
        (0, 6, "6.00 percentage points behind CART, which could be noise (p = 0.094)"),
        (4, 4, "no difference is seen"),
    ],
)
def test_the_verdict_is_three_times_the_two_sided_sign_test(wins, losses, words):
    rows = [(1, 1, 0)] * wins + [(1, 0, 1)] * losses + [(1, 1, 1)] * (100 - wins - losses)
    labels = pd.DataFrame(rows, columns=["true", "auto", "CART"])
    assert words in your_data.verdict(labels, "auto", "CART")


def test_scores_and_confusions_include_a_class_that_is_never_predicted():
    labels = pd.DataFrame({"true": list("aaaaaaabbc"), "auto": list("aaaaaaabab")})
    balanced = balanced_accuracy_score(labels["true"], labels["auto"])
    row = your_data.scores(labels).loc["auto"]
    assert row.tolist() == pytest.approx([0.8, 0.4902, 0.9433, balanced], abs=1e-4)
    counts = your_data.confusion_counts(labels, "auto")
    assert counts.to_numpy().tolist() == [[7, 0, 0], [1, 1, 0], [0, 1, 0]]


def test_repeated_rows_and_rare_classes_are_pointed_out():
    X, y = pd.DataFrame({"x": [0, 0, 0, 1, 2, 3]}), pd.Series(list("aaaaa?"))
    repeats, rare, mark = your_data.cautions(X, y)
    assert "column used: 2." in repeats and "fewer than 5 rows: 1." in rare
    assert "Taken as a class: '?'" in mark
