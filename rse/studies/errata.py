"""Notebook 22: the paper's formulas, run exactly as they are printed."""

import pandas as pd

from rse.criterion import TwoTerm
from rse.experiments.protocols import cross_validate
from rse.files.datasets import load_dataset
from rse.tree import RSETreeClassifier


def as_printed(dataset: str, setting: dict, seed: int, limits: dict) -> float:
    """The ten-fold accuracy with an entropy penalty on numerical columns too (Eqs. 31 and 32)."""
    rule = TwoTerm(**setting, numeric_penalty="entropy")
    one_setting = pd.DataFrame(index=[0])
    return float(cross_validate(dataset, one_setting, seed, choose_split=rule, **limits).mean())


def importances(dataset: str, limits: dict) -> pd.DataFrame:
    """Each column's importance in one Gini tree: by Eq. 28, by Eq. 29, as `vim_`, and as usual."""
    X, y = load_dataset(dataset)
    tree = RSETreeClassifier(**limits).fit(X, y)
    eq_28 = tree.tree_.by_feature(tree.tree_.vim(), X.shape[1])
    measures = {
        "Eq. 28": eq_28,
        "Eq. 29": eq_28 / eq_28.sum(),
        "vim_": tree.vim_,
        "Gini importance": tree.feature_importances_,
    }
    return pd.DataFrame(measures, X.columns)
