"""Notebook 10: the noise study of Section 4.2.6."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from rse.compiled import Grower
from rse.encoding import Sample
from rse.experiments.cache import run_all
from rse.experiments.methods import Entrant, name_of
from rse.files.datasets import paper_values
from rse.nodes import Nodes, normalise
from rse.search.estimator import RSESearchCV
from rse.search.methods import Method
from rse.search.settings import GINI, SIZES
from rse.tree import RSETreeClassifier

#: Each class's mean of X and of Y.
MEANS = np.array([[2.0, 4.0], [6.0, 8.0]])
SPREADS = np.array([0.6, 0.3])
#: The samples in one task for a worker.
_BLOCK = 25
Trees = Mapping[str, RSETreeClassifier]


def noisy_sample(
    noise: float, rows_per_class: int, seed: int | list[int], variances: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Columns X and Y for classes 0 and 1, with noise of this standard deviation added to Y.

    `SPREADS` are read as standard deviations, or else as `variances`.
    """
    rng = np.random.default_rng(seed)
    y = np.repeat([0, 1], rows_per_class)
    X = rng.normal(MEANS[y], np.sqrt(SPREADS) if variances else SPREADS)
    X[:, 1] += noise * rng.standard_normal(len(y))
    return X, y


def stumps(added: Iterable[Entrant] = ()) -> dict[str, RSETreeClassifier]:
    """A tree of one split for each of the paper's methods, and each added one that is a criterion.

    The paper's have the settings of Table 6.
    """
    trees = {"GN": RSETreeClassifier(r=2.0), "SE": RSETreeClassifier(r=1.0)}
    for name, setting in paper_values("table_6").iterrows():
        trees[name] = RSETreeClassifier(**setting.dropna())
    for method in added:
        if isinstance(method, Method):
            trees[method.name] = _at_the_middle(method)
        elif method == "gain ratio":
            trees[name_of(method)] = RSETreeClassifier(criterion="gain_ratio")
    return {name: tree.set_params(max_depth=1) for name, tree in trees.items()}


def _at_the_middle(method: Method) -> RSETreeClassifier:
    """A method's tree at the middle of each range. Here no search could tell settings apart."""
    middle: dict[str, Any] = {}
    for name, values in (method.grid or {}).items():
        listed = list(values)
        middle[name] = listed[len(listed) // 2]
    for name, (low, high) in (method.bounds or {}).items():
        middle[name] = (low + high) / 2
    sizes = [*SIZES, "max_leaf_nodes"]
    grid = {name: [value] for name, value in middle.items() if name not in sizes}
    search = RSESearchCV(replace(method, grid=grid, bounds=None), cv=2)
    return clone(search.fit(*noisy_sample(0.0, 10, 0)).best_estimator_)


def settings(trees: Trees) -> pd.DataFrame:
    """Table 6, for these trees. Each has only the parameters that choose its split."""
    rows = {}
    for name, tree in trees.items():
        shown = list(GINI) if tree.criterion == "rs" else ["lam", "mu"]
        if tree.choose_split:
            shown = []
        rows[name] = {key: getattr(tree, key) for key in shown} | (tree.criterion_params or {})
    return pd.DataFrame(rows.values(), pd.Index(rows, name="method"))


def remarks(added: Iterable[Entrant]) -> Iterator[str]:
    """Where the study cannot take an added method just as it is, a sentence that says so."""
    for method in added:
        name = name_of(method)
        tree = stumps([method]).get(name)
        if tree is None:
            yield f"{name} is left out: this study compares criteria, each on a single split."
            continue
        if isinstance(method, Method) and (method.bounds or len(method.settings()) > 1):
            yield f"{name} is not tuned here, but takes the middle value of each of its parameters."
        if tree.penalty_scale is None:
            yield f"{name} never scales the variance, whatever a table's heading says."
        if tree.choose_split:
            yield f"{name} is a rule with no entropy of its own, so its Eq. 28 share uses Gini's."
        elif tree.measure().of_split:
            yield f"{name} scores whole splits, so its Eq. 28 share uses Shannon's entropy."


def has_second_term(tree: RSETreeClassifier) -> bool:
    """Whether a tree adds a penalty for a numerical column."""
    return tree.lam > 0 or tree.penalty is not None


def _first_split(tree: RSETreeClassifier, grower: Grower) -> Nodes:
    """`fit` would spend longer on its checks than on growing the tree."""
    return tree.fit_sample(grower.sample, grower).tree_


def _some_samples(
    numbers: range,
    trees: Trees,
    noises: list[float],
    rows_per_class: int,
    seed: int,
    variances: bool,
) -> list[tuple]:
    trees = {name: clone(tree) for name, tree in trees.items()}
    rows = []
    for number in numbers:
        X, y = noisy_sample(0.0, rows_per_class, [seed, number], variances)
        both = Sample.of(X, y)
        single = Sample.of(X[:, :1], y)
        only_x = Grower(single)  # X gets no noise, so its scores serve every level
        vim_of_x = {name: _first_split(tree, only_x).vim()[0] for name, tree in trees.items()}
        for noise in noises:
            X, _ = noisy_sample(noise, rows_per_class, [seed, number], variances)
            # A tie goes to the first column. All the methods get the same random order, so that
            # two that score splits alike also choose alike.
            order = np.random.default_rng([seed, number, round(1000 * noise), 1]).permutation(2)
            shuffled = Grower(replace(both, X=X[:, order].copy()))
            only_y = Grower(replace(single, X=X[:, 1:].copy()))
            for name, tree in trees.items():
                first = _first_split(tree, shuffled)
                chose_y = not first.is_leaf[0] and order[first.feature[0]] == 1
                on_y = first if chose_y else _first_split(tree, only_y)
                _, share = normalise(np.array([vim_of_x[name], on_y.vim()[0]]))
                rows.append((noise, name, share, float(chose_y)))
    return rows


def noise_study(
    trees: Trees,
    noises: Iterable[float],
    rows_per_class: int = 100,
    samples: int = 200,
    seed: int = 0,
    n_jobs: int = -1,
    *,
    scaled: bool = True,
    variances: bool = False,
) -> pd.DataFrame:
    """Two readings of Table 7, for feature Y: a row per sample, noise level and method.

    `vim` is Y's share of the Eq. 28 scores of each feature's best first split, and `chosen`
    is 1 where the first split uses Y, with ties broken at random. Unless `scaled` is set,
    no tree's second term scales a column to its range.
    """
    changes = {} if scaled else {"penalty_scale": None}
    trees = {name: clone(tree).set_params(**changes) for name, tree in trees.items()}
    design = (trees, list(noises), rows_per_class, seed, variances)
    blocks = [range(samples)[start : start + _BLOCK] for start in range(0, samples, _BLOCK)]
    results = run_all(_some_samples, [(block, *design) for block in blocks], n_jobs)
    rows = [row for block in results for row in block]
    return pd.DataFrame(rows, columns=["noise", "method", "vim", "chosen"])
