"""Small functions that a release offered, and that nothing here calls any more."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from rse.encoding import Sample
from rse.experiments.your_data import SEARCHES, Plan, trial
from rse.plots import criterion
from rse.plots.results import lines
from rse.search.methods import Method, as_method
from rse.search.scoring import SCORES


def is_fast(scoring: object) -> bool:
    return isinstance(scoring, str) and scoring in SCORES


def fixed_settings(method: str | Method) -> pd.DataFrame:
    """The settings that a grid search tries, in order."""
    return as_method(method).settings()


def mark_settings(settings: pd.DataFrame, ax: Axes) -> None:
    criterion.settings(settings, ax)


def by_method(table: pd.DataFrame, ax: Axes, label: str) -> None:
    lines(table, ax, label)


def held_out(
    X: pd.DataFrame, y: pd.Series, plan: Plan, seed: int = 0, n_jobs: int | None = -1
) -> pd.DataFrame:
    """The classes from `trial`, for the searches alone."""
    return trial(X, y, plan, seed, n_jobs, SEARCHES)[0]


def labelling_code(model: str, new: str, options: dict[str, Any]) -> str:
    """The lines that load a saved tree and label the rows of the file `new`."""
    given = "".join(f", {name}={value!r}" for name, value in options.items())
    return (
        f"import rse\n\ntree = rse.load_json({model!r})\n"
        f"rows = rse.read_table({new!r}, like=tree{given})\n"
        "labels = tree.predict(rows)"
    )


def reweighted(sample: Sample, weight: np.ndarray) -> Sample:
    return sample.weighing(weight)
