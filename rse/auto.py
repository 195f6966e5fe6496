"""The recommended search: tune the criterion and the tree's size together."""

import numpy as np
import pandas as pd

from rse.encoding import Sample


def n_repeats(sample: Sample) -> int:
    return 1


def settings(sample: Sample, budget: int | None) -> pd.DataFrame:
    axes = {
        "max_depth": [1, 2, 3, 4, 6, 8, 12, 30],
        "min_samples_leaf": [20, 8, 3, 1],
        "r": [1.0, 0.5],
    }
    return pd.MultiIndex.from_product(axes.values(), names=list(axes)).to_frame(index=False)[
        :budget
    ]


def smooth(settings: pd.DataFrame, scores: np.ndarray) -> np.ndarray:
    return scores
