"""A setting at which the entropy underflows is refused, and any other finds the signal."""

import pickle

import numpy as np
import pytest

import rse

FITS = {
    "tree": lambda X, y, **setting: rse.RSETreeClassifier(**setting).fit(X, y),
    "forest": lambda X, y, **setting: rse.RSEForestClassifier(2, **setting).fit(X, y),
    "plain": lambda X, y, **setting: rse.grow(rse.Sample.of(X, y), rse.TwoTerm(**setting)),
    "scores": rse.split_scores,
    "sweep": lambda X, y, r, s: rse.sweep(X, y, {"r": [2, r], "s": [1, s]}, cv=2),
    "search": lambda X, y, r, s: rse.RSESearchCV(
        rse.Method("m", grid={"r": [2, r], "s": [s]}), cv=2
    ).fit(X, y),
}


def noisy(n_classes):
    """Only the second of two binary columns says anything, and it says little."""
    rows = [(a, b, k) for a in (0, 1) for b in (0, 1) for k in range(n_classes)] * 9
    rows += [(a, b, b) for a in (0, 1) for b in (0, 1)]
    return np.array(rows)[:, :2], np.array(rows)[:, 2]


@pytest.mark.parametrize("fit", FITS)
@pytest.mark.parametrize(("n_classes", "both"), [(2, 100), (30, 20)])
def test_what_underflows_is_refused(fit, n_classes, both):
    with pytest.raises(ValueError, match="underflows"):
        FITS[fit](*noisy(n_classes), r=both, s=both)


@pytest.mark.parametrize("grower", ["compiled", "plain"])
@pytest.mark.parametrize(("n_classes", "both"), [(2, 32), (3, 25), (30, 14), (100, 12)])
def test_the_largest_setting_allowed_still_finds_the_signal(grower, n_classes, both):
    tree = rse.RSETreeClassifier(r=both, s=both, max_depth=1, grower=grower)
    assert tree.fit(*noisy(n_classes)).tree_.feature[0] == 1


def test_a_stored_tree_of_a_setting_that_is_now_refused_still_predicts(tmp_path):
    X, y = noisy(2)
    tree = rse.RSETreeClassifier().fit(X, y).set_params(r=100, s=100)
    rse.export_json(tree, tmp_path / "tree.json")
    for stored in (rse.load_json(tmp_path / "tree.json"), pickle.loads(pickle.dumps(tree))):
        np.testing.assert_array_equal(stored.predict(X), X[:, 1])
        assert "x1" in rse.export_text(stored)
