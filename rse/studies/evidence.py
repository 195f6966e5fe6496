"""Notebooks 06 and 11: what a researcher takes away, as raw scores and a methods paragraph."""

from collections.abc import Iterable

import pandas as pd

from rse import __version__
from rse.experiments.methods import BASELINES, PEER_GRID, Entrant, name_of
from rse.search.methods import as_method

#: The methods that an added one is set against first, in words.
RIVALS = {
    "GN": "the Gini tree (GN)",
    "RSEIM": "the paper's best method (RSEIM)",
    "CART": "tuned CART",
}
KEYS = ["dataset", "seed", "fold", "method"]
RESULTS = ["accuracy", "balanced accuracy", "tuning", "leaves", "depth"]
SETTING = ["r", "s", "lam", "mu", "max_depth", "min_samples_leaf"]


def as_scores(results: pd.DataFrame, seed: int) -> pd.DataFrame:
    """`compare`'s rows with the columns of data/study/scores.csv, and then any others."""
    rows = results.drop(columns=["trees", "tried", "history"], errors="ignore")
    rows = rows.rename(columns={"repeat": "fold"}).assign(seed=seed)
    usual = [*KEYS, "evaluations", *RESULTS, *SETTING]
    others = [column for column in rows if column not in usual]
    return rows.reindex(columns=usual + others)


def _tuned(method: Entrant) -> list[str]:
    if method == "scikit-learn":
        return list(PEER_GRID)
    if isinstance(method, tuple) or method in BASELINES:
        return []
    method = as_method(method)
    fixed = [name for name, values in (method.grid or {}).items() if len(list(values)) == 1]
    return [name for name in method.tuned if name not in fixed]


def search_of(method: Entrant, scores: pd.DataFrame) -> str:
    """A sentence that names all that a method tuned, and how."""
    name = name_of(method)
    tuned = _tuned(method)
    if not tuned:
        return f"{name} was given no search."
    n_settings = int(scores.evaluations[scores.method == name].max())
    is_genetic = method not in BASELINES and as_method(method).bounds  # type: ignore[arg-type]
    how = "by a genetic search" if is_genetic else "on a grid"
    return f"{name} tuned {', '.join(tuned)} {how}, over up to {n_settings:,} settings."


def methods_paragraph(
    scores: pd.DataFrame, methods: Iterable[Entrant], splits: str, limits: dict, test: str
) -> str:
    """For a manuscript. `splits` and `test` are the sentences that depend on the protocol."""
    datasets = ", ".join(scores.dataset.unique())
    searches = " ".join(search_of(method, scores) for method in methods)
    return (
        f"We compared the methods with rse {__version__}, on {datasets}. {splits} All the methods "
        f"shared the same rows and folds, and tuned for accuracy. {searches} In the RS-entropy, "
        "r = 2 gives Gini's index and r = 1 gives Shannon's entropy, when s = 1. Unless a method "
        f"set a limit itself, its trees had a depth of at most {limits['max_depth']}, and at "
        f"least {limits['min_samples_leaf']} rows in a leaf. {test}"
    )
