"""Notebook 03: what the datasets look like (Table 3)."""

from collections.abc import Iterable

import pandas as pd

from rse.files.datasets import Source, load_datasets


def describe_datasets(datasets: Source | Iterable[Source]) -> pd.DataFrame:
    """Table 3, with the majority class's share and the rows that repeat an earlier one."""
    rows = {}
    for name, data in load_datasets(datasets).items():
        X, y = data.X, data.y
        categorical = X.dtypes == "category"
        kind = "mixed" if categorical.any() else "numerical"
        if categorical.all():
            kind = "categorical"
        rows[name] = {
            "instances": len(X),
            "attributes": X.shape[1],
            "type": kind,
            "classes": y.nunique(),
            "majority share": y.value_counts(normalize=True).max(),
            "smallest class": y.value_counts().min(),
            "repeated rows": X.join(y).duplicated().sum(),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("dataset")
