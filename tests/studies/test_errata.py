import pytest
from sklearn.model_selection import StratifiedKFold, cross_val_score

import rse
from rse.studies import errata

LIMITS = {"max_depth": 2, "min_samples_leaf": 3}


def as_we_read_it(**setting):
    tree = rse.RSETreeClassifier(**setting, **LIMITS)
    folds = StratifiedKFold(10, shuffle=True, random_state=1)
    return cross_val_score(tree, *rse.load_dataset("Iris"), cv=folds).mean()


def test_the_printed_form_differs_from_ours_only_by_its_second_term():
    assert errata.as_printed("Iris", {"r": 3.0}, 1, LIMITS) == pytest.approx(as_we_read_it(r=3.0))
    assert errata.as_printed("Iris", {"lam": 5.0}, 1, LIMITS) != pytest.approx(
        as_we_read_it(lam=5.0)
    )


def test_eq_29_reverses_the_ranking_where_the_scores_sum_below_zero():
    table = errata.importances("Car", LIMITS)
    assert table["Eq. 28"].sum() < 0
    assert table["Eq. 29"].idxmax() == table["vim_"].idxmin() == table["Eq. 28"].idxmin()
