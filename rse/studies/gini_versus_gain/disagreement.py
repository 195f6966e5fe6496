"""How often a criterion ranks tests against the Gini index.

After Raileanu and Stoffel (2004), doi:10.1023/B:AMAI.0000018580.96245.c6.
"""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
import pandas as pd

from rse.criterion import TwoTerm, gain_ratio, weighted_mean
from rse.encoding import Sample
from rse.experiments.cache import run_all
from rse.files.datasets import Dataset, load_datasets, paper_values
from rse.growth import grow
from rse.splits import TIE, Candidates, Split, Subset
from rse.studies.gini_versus_gain.measures import remaining

GINI = TwoTerm()
SHANNON = TwoTerm(r=1.0)
#: Wider than the tree's own tolerance: among millions of pairs, rounding must decide none.
PAIR_TIE = 1e-9

Score = Callable[[Subset, Candidates], np.ndarray]


def binary_tests(first: int, second: int) -> np.ndarray:
    """Every table, children × classes, that divides these class totals in two non-empty parts."""
    left = np.indices((first + 1, second + 1)).reshape(2, -1).T[1:-1]
    return np.stack([left, np.array([first, second]) - left], axis=1)


def _beats(criterion: TwoTerm, tests: np.ndarray) -> np.ndarray:
    """Whether each test is better than each other one, and not merely tied with it."""
    scores = remaining(criterion.ranked, tests)
    return scores[:, None] < scores - PAIR_TIE * np.abs(scores)


def opposed(tests: np.ndarray, criterion: TwoTerm = SHANNON) -> np.ndarray:
    """For each ordered pair of tests, whether Gini prefers one and `criterion` the other."""
    one_way = _beats(GINI, tests) & _beats(criterion, tests).T
    return one_way | one_way.T


def _count_pairs(n_rows: int, criterion: TwoTerm) -> tuple[int, int]:
    """All the ordered pairs, over every total with both classes present, and those opposed."""
    if n_rows < 2:
        raise ValueError(f"a node with two classes needs at least 2 rows, not {n_rows}")
    pairs = 0
    n_opposed = 0
    for first in range(1, n_rows // 2 + 1):
        mirrored = 1 if 2 * first == n_rows else 2  # swapping the classes changes no score
        found = opposed(binary_tests(first, n_rows - first), criterion)
        pairs += mirrored * found.size
        n_opposed += mirrored * int(np.count_nonzero(found))
    return pairs, n_opposed


def by_size(sizes: Iterable[int]) -> pd.DataFrame:
    """How many pairs of tests Gini and information gain rank oppositely, by rows in the node."""
    index = pd.Index(sizes, name="rows")
    counts = [_count_pairs(n_rows, SHANNON) for n_rows in index]
    table = pd.DataFrame(counts, index, ["pairs", "opposed"])
    return table.assign(percent=100 * table.opposed / table.pairs)


def by_test(first: int, second: int) -> pd.DataFrame:
    """For each test of one node, the percentage of its rivals on which the two disagree."""
    percent = 100 * opposed(binary_tests(first, second)).mean(axis=1)
    return pd.DataFrame(
        np.r_[np.nan, percent, np.nan].reshape(first + 1, second + 1),
        pd.RangeIndex(first + 1, name="first class sent left"),
        pd.RangeIndex(second + 1, name="second class sent left"),
    )


def percent_opposed(n_rows: int, r: float, s: float) -> float:
    """The percentage of pairs that Gini and the RS-entropy rank oppositely."""
    pairs, n_opposed = _count_pairs(n_rows, TwoTerm(r, s))
    return 100 * n_opposed / pairs


def _line(n_rows: int, r_values: list[float], s: float) -> list[float]:
    return [percent_opposed(n_rows, r, s) for r in r_values]


def by_setting(n_rows: int, values: list[float], n_jobs: int = -1) -> pd.DataFrame:
    """`percent_opposed` over the plane, with `values` for both s (rows) and r (columns)."""
    lines = run_all(_line, [(n_rows, values, s) for s in values], n_jobs)
    return pd.DataFrame(lines, pd.Index(values, name="s"), pd.Index(values, name="r"))


def _two_term(criterion: TwoTerm, node: Subset, candidates: Candidates) -> np.ndarray:
    return weighted_mean(criterion.ranked, candidates) + criterion.split_penalty(node, candidates)


def _rivals(dataset: str) -> dict[str, Score]:
    """Gini's rivals. RSE and RSEIM take the setting in the paper's Table 4, if it has one."""
    rivals: dict[str, Score] = {
        "SE": partial(_two_term, SHANNON),
        "gain ratio": lambda _, candidates: -gain_ratio(candidates),
    }
    tuned = paper_values("table_4")
    if dataset in tuned.index:
        r, s, lam, mu = tuned.loc[dataset, ["r", "s", "lam", "mu"]]
        rivals["RSE"] = partial(_two_term, TwoTerm(r, s))
        rivals["RSEIM"] = partial(_two_term, TwoTerm(r, s, lam, mu))
    return rivals


def compare_at_nodes(
    sample: Sample, rivals: dict[str, Score], max_depth: int | None, min_samples_leaf: int
) -> pd.DataFrame:
    """Grow Gini's tree. A rival differs at a node where no split is best for both."""
    records = []

    def choose_split(node: Subset) -> Split | None:
        blocks = [block for feature in node.features for block in node.candidates(feature)]
        if not blocks:
            return None

        def is_best(score: Score) -> np.ndarray:
            scores = np.concatenate([score(node, block) for block in blocks])
            return scores <= scores.min() + TIE * abs(scores.min())

        by_gini = is_best(partial(_two_term, GINI))
        for method, score in rivals.items():
            records.append((len(node.rows), method, not (by_gini & is_best(score)).any()))
        return [split for block in blocks for split in block.splits][by_gini.argmax()]

    grow(sample, choose_split, max_depth=max_depth, min_samples_leaf=min_samples_leaf)
    return pd.DataFrame(records, columns=["rows", "method", "differs"])


def _one_tree(data: Dataset, max_depth: int, min_samples_leaf: int) -> pd.DataFrame:
    sample = Sample.of(data.X, data.y)
    nodes = compare_at_nodes(sample, _rivals(data.name), max_depth, min_samples_leaf)
    return nodes.assign(dataset=data.name)


def in_real_trees(
    datasets: list[str], max_depth: int, min_samples_leaf: int, n_jobs: int = -1
) -> pd.DataFrame:
    """A row for each dataset, inner node of its Gini tree, and rival."""
    calls = [(data, max_depth, min_samples_leaf) for data in load_datasets(datasets).values()]
    return pd.concat(run_all(_one_tree, calls, n_jobs), ignore_index=True)
