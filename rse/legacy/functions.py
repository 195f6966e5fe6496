"""Small functions that a release offered, and that nothing here calls any more."""

import pandas as pd
from matplotlib.axes import Axes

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
