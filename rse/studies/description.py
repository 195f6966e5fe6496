"""What the datasets and the entropies look like (Table 3, Sections 2 and 3.2)."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from rse.entropy import rs_entropy
from rse.files.datasets import Source, load_datasets, paper_values
from rse.scores import split_scores


def describe_datasets(datasets: Source | Iterable[Source]) -> pd.DataFrame:
    """Table 3, with the majority class's share and the rows that repeat an earlier one."""
    rows = {}
    for name, data in load_datasets(datasets).items():
        X, y = data.X, data.y
        categorical = X.dtypes == "category"
        kind = "categorical" if categorical.all() else "mixed" if categorical.any() else "numerical"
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


def worked_values() -> pd.DataFrame:
    """The six scores that Section 3.2 works out, beside ours."""
    unimproved: dict[str, Any] = {"lam": 1.0, "numeric_penalty": "entropy"}
    cases = {
        "Table 1, entropy": ("table_1", unimproved),
        "Table 2, entropy": ("table_2", unimproved),
        "Table 2, variance": ("table_2", {"lam": 0.5, "penalty_scale": None}),
    }
    ours = {}
    for case, (name, options) in cases.items():
        table = paper_values(name)
        scores = split_scores(table[["X1", "X2"]], table.Y, r=1.0, **options)
        ours[case] = scores[scores.impurity == 0].set_index("feature").score
    return (
        paper_values("worked_values").set_index("feature", append=True).assign(ours=pd.concat(ours))
    )


def two_class_curves(settings: dict[str, tuple[float, float]], n: int = 201) -> pd.DataFrame:
    """The entropy of (p, 1 - p) for each named (r, s), relative to its value at p = ½."""
    p = np.linspace(0, 1, n)
    curves = {
        name: rs_entropy(np.column_stack([p, 1 - p]), r, s) / rs_entropy([1, 1], r, s)
        for name, (r, s) in settings.items()
    }
    table = pd.DataFrame(curves, pd.Index(p, name="share of the first class"))
    return table.rename_axis(columns="entropy / its maximum")


def _over_plane(measure: Callable[[float, float], float]) -> pd.DataFrame:
    steps = np.arange(1, 101) / 10
    values = [[measure(r, s) for r in steps] for s in steps]
    return pd.DataFrame(values, pd.Index(steps, name="s"), pd.Index(steps, name="r"))


def saturation() -> pd.DataFrame:
    """Over the paper's grid: the entropy of a 90/10 node as a share of that of a 50/50 one."""
    return _over_plane(lambda r, s: np.divide(*rs_entropy([[9, 1], [5, 5]], r, s)))


def not_concave(n_classes: int, n: int = 201) -> pd.DataFrame:
    """Over the paper's grid: whether the entropy bends upwards between a pure and an even node."""
    counts = np.linspace(np.eye(n_classes)[0], np.full(n_classes, 1 / n_classes), n)

    def bends_up(r: float, s: float) -> bool:
        curve = rs_entropy(counts, r, s)
        return bool(np.diff(curve, 2).max() > 1e-10 * curve.max())

    return _over_plane(bends_up)
