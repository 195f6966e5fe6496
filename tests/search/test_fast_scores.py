import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, get_scorer

from rse.search.fast_scores import SCORES


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", SCORES)
def test_scikit_learns_values_with_absent_classes(name):
    scorer, rng = get_scorer(name), np.random.default_rng(0)
    for n_true, n_predicted in [(4, 4), (2, 4), (4, 2), (4, 1), (1, 1)]:
        true, predicted = rng.integers(n_true, size=30), rng.integers(n_predicted, size=30)
        counts = confusion_matrix(true, predicted, labels=range(5))
        expected = scorer._score_func(true, predicted, **scorer._kwargs)
        in_any_units = SCORES[name](np.multiply.outer([1, 0.01, 1e-200, 1e200], counts))
        np.testing.assert_allclose(in_any_units, expected, atol=1e-12)


def test_predicting_one_class_has_no_correlation():
    counts = np.zeros((100, 12, 12))
    counts[:, :, 3] = np.random.default_rng(0).random((100, 12))
    assert not SCORES["matthews_corrcoef"](counts).any()
