"""Notebook 19: the paper's experiment under each way of making the choices that it leaves open."""

from dataclasses import dataclass, replace
from itertools import product

import pandas as pd

from rse.experiments.cache import run_all
from rse.experiments.design import PROTOCOLS, Study
from rse.experiments.trials import trial
from rse.files.datasets import Dataset, load_datasets
from rse.search.methods import METHODS
from rse.search.optimisers import BUDGET

DEPTHS = (5, 10, 15, 20)
LEAVES = (1, 3, 5)
#: The levels of Car's columns, each column's in rising order. Scale's are numbers already.
CAR_LEVELS = ["2", "3", "4", "5more", "more", "low", "small", "med", "big", "high", "vhigh"]


@dataclass(frozen=True)
class Reading:
    """Are the folds `shuffled`, the variance `scaled`, and Car's and Scale's levels `ordered`?"""

    seed: int
    max_depth: int
    min_samples_leaf: int
    shuffled: bool
    scaled: bool
    ordered: bool


def draw(n: int = 24, seed: int = 0) -> list[Reading]:
    """Readings, each with its own seed. Every 96 are the whole cross of the choices.

    Every 24 are balanced: each pair of limits comes twice, with opposite answers to the
    other three questions, and each combination of those answers comes three times.
    """
    limits = list(product(DEPTHS, LEAVES))
    answers = list(product([True], [True, False], [False, True]))
    drawn = []
    for i in range(n):
        pair, opposite = divmod(i, 2)
        answer = answers[(pair + pair // len(limits)) % len(answers)]
        shuffled, scaled, ordered = (not yes if opposite else yes for yes in answer)
        depth, leaf = limits[pair % len(limits)]
        drawn.append(Reading(seed + i, depth, leaf, shuffled, scaled, ordered))
    return drawn


def as_numbers(data: Dataset) -> Dataset:
    """Car or Scale with each level replaced by its place in the order. Others are unchanged."""
    if data.name == "Car":
        X = data.X.astype(str).map(CAR_LEVELS.index)
    elif data.name == "Scale":
        X = data.X.astype(int)
    else:
        return data
    return replace(data, X=X.rank(method="dense"))


def design(reading: Reading, protocol: str, method: str, budget: int) -> Study:
    return replace(
        PROTOCOLS[protocol],
        seed=reading.seed,
        max_depth=reading.max_depth,
        min_samples_leaf=reading.min_samples_leaf,
        shuffle_folds=reading.shuffled or protocol == "held-out",  # the split shuffles anyway
        penalty_scale="minmax" if reading.scaled else None,
        evaluations=min(budget, BUDGET) if method == "RSEIM" else budget,
    )


def first_generation(history: pd.DataFrame) -> pd.Series:
    """The `first best` and `first mean` scores, from which the genetic algorithm sets out."""
    return history[["best", "mean"]].iloc[0].add_prefix("first ")


def _search(data: Dataset, method: str, protocol: str, study: Study) -> dict:
    row = trial(data, method, protocol, 0, study)
    if protocol == "tuning":
        del row["tried"]  # up to 10,000 rows a search would not fit a large study in memory
        row |= first_generation(row.pop("history")).to_dict()
    return row


def scores(
    datasets: str | list[str], readings: list[Reading], budget: int = 10_000, n_jobs: int = -1
) -> pd.DataFrame:
    """The rows of `compare`, for each `reading` (its place in the list) and `protocol`.

    Each search tries the paper's number of settings, or `budget` if that is fewer.
    """
    tables = load_datasets(datasets)
    numbered = {name: as_numbers(data) for name, data in tables.items()}
    keys = list(product(range(len(readings)), ["tuning", "held-out"], tables, METHODS))
    calls = []
    for i, protocol, name, method in keys:
        data = numbered[name] if readings[i].ordered else tables[name]
        calls.append((data, method, protocol, design(readings[i], protocol, method, budget)))
    index = pd.MultiIndex.from_tuples(keys, names=["reading", "protocol", "dataset", "method"])
    return pd.DataFrame(run_all(_search, calls, n_jobs), index).reset_index()
