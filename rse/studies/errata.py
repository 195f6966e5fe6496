"""Notebook 22: the paper's formulas, run exactly as they are printed."""

import numpy as np
import pandas as pd

from rse.criterion import TwoTerm
from rse.encoding import Sample
from rse.experiments.design import FOLDS, small_classes_allowed
from rse.experiments.protocols import Setup
from rse.files.datasets import load_dataset
from rse.growth import grow
from rse.search.folds import make_folds
from rse.tree import RSETreeClassifier


@small_classes_allowed()
def as_printed(dataset: str, setting: dict, setup: Setup) -> float:
    """The ten-fold accuracy with an entropy penalty on numerical columns too (Eqs. 30-32)."""
    sample = Sample.of(*load_dataset(dataset))
    measure = TwoTerm(**setting, numeric_penalty="entropy")
    scores = []
    for train, test in make_folds(FOLDS, sample.X, sample.y, random_state=setup.seed):
        in_training = np.bincount(train, minlength=len(sample.y)).astype(float)
        nodes = grow(sample.weighing(in_training), measure, **setup.limits)
        predicted = nodes.majority[nodes.apply(sample.X[test])]
        scores.append(np.mean(predicted == sample.y[test]))
    return float(np.mean(scores))


def importances(dataset: str, setup: Setup) -> pd.DataFrame:
    """Each column's importance in one Gini tree: by Eq. 28, by Eq. 29, as `vim_`, and as usual."""
    X, y = load_dataset(dataset)
    tree = RSETreeClassifier(**setup.limits).fit(X, y)
    eq_28 = tree.tree_.by_feature(tree.tree_.vim(), X.shape[1])
    measures = {
        "Eq. 28": eq_28,
        "Eq. 29": eq_28 / eq_28.sum(),
        "vim_": tree.vim_,
        "Gini importance": tree.feature_importances_,
    }
    return pd.DataFrame(measures, X.columns)
