"""The results of `compare` as a table for a paper."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from rse.experiments.metrics import Metric
from rse.files.datasets import names_for
from rse.publish.latex import to_latex
from rse.publish.tables import Best, Mean


def journal_table(
    results: pd.DataFrame,
    metric: str = "accuracy",
    *,
    names: Mapping[str, str] | None = None,
    caption: str = "",
    label: str = "",
    digits: int = 3,
    best: Best | str = "auto",
) -> str:
    r"""The results of `compare` in LaTeX: mean ± standard deviation, with each row's best in bold.

    The deviation is over a dataset's splits, less any on which the metric is undefined. The last
    row averages the datasets that every method has. `names` renames datasets or methods, as in
    {"cohort": "Clinic"}. The caption may hold mathematics between dollar signs; all else
    is escaped. `label` is for LaTeX's references, and `digits` is the number of decimals. In a
    notebook, `Show.journal_table` also displays the table.

    `best` is "max", "min", or None for no bold. "auto" takes the highest of scikit-learn's scores
    and the lowest of sizes. For a scorer of your own it marks nothing, since we cannot know. Bold
    is no test of significance: for that, see `rse.experiments.significance.conclusion`.

    Examples
    --------
    >>> import rse
    >>> results = rse.compare("Iris", ["GN", "majority"], repeats=2, n_jobs=1)
    >>> latex = rse.journal_table(results, digits=2)
    >>> print(latex.splitlines()[6])
    Iris & \textbf{0.97 $\pm$ 0.02} & 0.33 $\pm$ 0.00 \\
    """
    table = means_and_deviations(results, metric, names)
    return to_latex(table, digits, caption, label, best_of(results, metric, best), math=True)


def best_of(results: pd.DataFrame, metric: str, best: Best | str) -> Best:
    """`best`, with "auto" decided."""
    if best != "auto":
        return best  # type: ignore[return-value]  # it is checked where it is used
    better = Metric.of(results, metric).better
    if better is None:
        return None
    return "max" if better == "higher" else "min"


def means_and_deviations(
    results: pd.DataFrame, metric: str, names: Mapping[str, str] | None
) -> pd.DataFrame:
    """A row for each dataset, and a column for each method."""
    datasets = results.dataset.unique()
    methods = results.method.unique()
    known = [*datasets, *methods]
    names = {_as_in_results(old, known): new for old, new in (names or {}).items()}
    table = pd.DataFrame(None, datasets, methods, dtype=object)
    for place, scores in results.groupby(["dataset", "method"])[Metric.of(results, metric).name]:
        mean = Mean(scores.mean())
        mean.deviation = scores.std()
        table.at[place] = mean
    shared = table.astype(float).dropna()
    if len(shared) > 1:
        label = "mean" if len(shared) == len(table) else f"mean of the {len(shared)} full rows"
        table = pd.concat([table, shared.mean().to_frame(label).T])
    return table.rename(index=names, columns=names).rename_axis("dataset")


def _as_in_results(name: str, known: list[str]) -> str:
    """A file's dataset may also be spelt as `compare` was given it, "FILE:TARGET"."""
    file, _, target = name.rpartition(":")
    for spelling in [name, *names_for(Path(file), target)]:
        if spelling in known:
            return spelling
    raise ValueError(f"names has {name!r}, but the datasets and methods are {known}")
