"""Cross-validate many settings of the tree at once."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import InitVar, dataclass, field, replace
from functools import partial
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rse import compiled, custom, workers
from rse.base import class_weighted
from rse.checks import check_range, check_scale, check_setting
from rse.criterion import TwoTerm
from rse.encoding import Features, Sample, as_labels, as_table, as_weights
from rse.nodes import shares
from rse.search.fast_scores import OfProbabilities, fast_score
from rse.search.folds import CV, Folds, make_folds
from rse.search.in_turn import Job, score_in_turn
from rse.search.scorers import as_scorer, takes_weights, with_positive_class
from rse.search.settings import (
    ARGUMENTS,
    OTHER_ARGUMENTS,
    SIZES,
    Params,
    Settings,
    as_rows,
    columns_of,
    complete,
    setting_at,
    take,
)
from rse.tree import RSETreeClassifier

#: A search keeps its workspaces between generations, unless they hold more of the table's cells.
MAX_CELLS = 2**21
#: Settings that differ in these grow in separate walks, one for each value.
_ONE_TO_A_WALK = {
    "criterion",
    "criterion_params",
    "spread",
    "class_weight",
    "categorical_features",
    "ordered_categories",
    "penalty_scale",
    "min_weight_fraction_leaf",
}
#: A walk needs these at their defaults. Otherwise each tree is fitted in turn.
_NOT_IN_A_WALK = set(OTHER_ARGUMENTS) - _ONE_TO_A_WALK - {"random_state"}


def sweep(
    X: ArrayLike,
    y: ArrayLike,
    params: Params,
    *,
    cv: CV,
    scoring: str | Callable | None = "accuracy",
    max_depth: int | None = None,
    min_samples_leaf: int = 1,
    n_jobs: int | None = None,
    min_samples_split: int = 2,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    class_weight: dict | str | None = None,
    categorical_features: Features = "from_dtype",
    penalty_scale: str | None = "minmax",
    random_state: int | None = 0,
    min_weight_fraction_leaf: float = 0.0,
    criterion: str | Callable = "rs",
    penalty: Callable | None = None,
    spread: Callable | None = None,
    choose_split: Callable | None = None,
    max_leaf_nodes: int | None = None,
    ordered_categories: bool = False,
    grower: str = "compiled",
) -> np.ndarray:
    """Score every setting on every fold, exactly as fitting each tree would.

    Parameters
    ----------
    params : DataFrame
        A row per setting. A column is an argument of the tree, or a parameter of `criterion`,
        `spread`, `penalty` or `choose_split`. An empty cell is None, which for max_depth means no
        limit. If a function has a parameter named lam or mu, that column is the function's, and
        the second term stays off.
    cv : int, splitter or list of (train, test)
        A number gives stratified folds, shuffled by `random_state`, that keep `groups` whole.
    scoring : str or scikit-learn scorer
        The usual ones are fast: the manual lists them. Any other fits each tree in turn, as do
        `choose_split`, `penalty`, pruning, columns drawn at random and `grower="plain"`.
        For f1 and its like, the positive class is 1 if there is one, and otherwise the rarer.
        "confusion" returns the counts, settings × folds × true × predicted.
    sample_weight : array
        Weighs the rows in training and in the score.
    n_jobs : int or None
        How many cores to use. None is one, and -1 is all.

    The other arguments are those of `RSETreeClassifier`.

    Returns
    -------
    An array, settings × folds.

    Examples
    --------
    >>> import rse
    >>> X, y = rse.load_dataset("Iris")
    >>> scores = rse.sweep(X, y, {"r": [2.0, 2.0], "max_depth": [1, 3]}, cv=5)
    >>> scores.mean(axis=1).round(2).tolist()
    [0.67, 0.93]
    """
    X = as_table(X)
    arguments = {
        "class_weight": class_weight,
        "categorical_features": categorical_features,
        "ordered_categories": ordered_categories,
        "penalty_scale": penalty_scale,
        "min_weight_fraction_leaf": min_weight_fraction_leaf,
        "max_leaf_nodes": max_leaf_nodes,
        "criterion": criterion,
        "penalty": penalty,
        "spread": spread,
        "choose_split": choose_split,
        "grower": grower,
        "random_state": random_state,
    }
    sweeper = Sweeper(
        X,
        y,
        make_folds(cv, X, y, groups, random_state),
        scoring=with_positive_class(scoring, as_labels(y)),
        n_jobs=n_jobs,
        sample_weight=sample_weight,
        arguments=arguments,
    )
    settings = sweeper.complete(
        params,
        max_depth=max_depth,
        min_samples_split=min_samples_split,
        min_samples_leaf=min_samples_leaf,
    )
    return sweeper(settings)


@dataclass
class Sweeper:
    """Data and folds, encoded and sorted once, for scoring one table of settings after another.

    Where it can, it grows many settings' trees together, in one *walk* of the compiled grower.
    """

    X: ArrayLike
    y: ArrayLike
    folds: Folds
    scoring: str | Callable | None = "accuracy"
    n_jobs: int | None = None
    sample_weight: ArrayLike | None = None
    #: The tree's arguments, wherever a setting does not give them.
    arguments: dict[str, Any] = field(default_factory=dict)
    #: Metadata that is routed to the scorer.
    score_params: dict = field(default_factory=dict)
    #: Called after each tree that is fitted in turn.
    after_fit: Callable[[], None] = lambda: None
    #: X and y, if the caller has encoded them already as `arguments` say.
    encoded: InitVar[Sample | None] = None

    def __post_init__(self, encoded: Sample | None) -> None:
        self.scoring = self.scoring or "accuracy"
        self.arguments = ARGUMENTS | self.arguments
        tree = RSETreeClassifier(**self.arguments)
        tree._validate_params()
        sample = encoded or Sample.of(
            self.X, self.y, None, tree.categorical_features, tree.ordered_categories
        )
        sample.weight[:] = as_weights(self.sample_weight, len(sample.y))
        self.sample = sample
        check_scale(tree.penalty_scale, sample)
        if not all(sample.weight[rows].any() for fold in self.folds for rows in fold):
            raise ValueError("a fold has no training rows, or no test rows, of positive weight")
        #: The parameters of the user's functions.
        self.own = custom.own_parameters(**{role: self.arguments[role] for role in custom.DATA})
        if clash := [name for name in self.own if name in SIZES]:
            raise ValueError(f"{clash[0]} is a limit of the tree; rename the function's parameter")
        #: Whether the tree's r and s are those of the entropy that chooses its splits.
        self.is_rs = tree.criterion == "rs" and tree.choose_split is None
        self._presorted = compiled.Grower(sample)
        self._kept: list[compiled.Workspace] = []
        self._folds = [self._fold(*fold) for fold in self.folds]
        weightless = not all(sample.weight[test].all() for _, test in self.folds)
        self._score = fast_score(self.scoring, sample.classes, weightless)

    def complete(self, params: Params, **limits: Any) -> Settings:
        """Check a table of settings against the criterion, and fill in what it leaves out."""
        table = complete(params, self.own, **self.arguments | limits)
        columns = columns_of(params)
        idle = [name for name in ("r", "s") if name in columns and name not in self.own]
        if idle and not self.is_rs:
            raise ValueError(f"params has {idle}, which this criterion does not take")
        if self.is_rs:  # r and s are then the entropy's, though a penalty may read them
            table |= {name: columns[name].astype(float) for name in ("r", "s") if name in columns}
            check_setting(table["r"], table["s"], 0, 0)
            check_range(table["r"], table["s"], len(self.sample.classes))
        return table

    def tree(self, table: Settings, i: int) -> RSETreeClassifier:
        """The unfitted tree of one setting."""
        return RSETreeClassifier(**self.arguments | self._changes(setting_at(table, i)))

    def _changes(self, setting: dict[str, Any]) -> dict[str, Any]:
        """A setting as arguments of the tree, with its functions' parameters in their place."""
        changes = {name: value for name, value in setting.items() if name in ARGUMENTS}
        if own := {n.removeprefix(compiled.OWN): v for n, v in setting.items() if n not in changes}:
            fixed = changes.get("criterion_params", self.arguments["criterion_params"])
            changes["criterion_params"] = (fixed or {}) | own
        return changes

    def __call__(self, table: Settings) -> np.ndarray:
        """Settings × folds."""
        varied = [name for name in table if name in OTHER_ARGUMENTS]
        if not self._can_walk(varied):
            return self._in_turn(table)
        if varied:
            return self._by_value(table, varied[0])
        measure = self.tree(table, 0).measure()
        if self.arguments["criterion"] == "gain_ratio":  # refuses a second term in any setting
            self.tree(table, np.argmax(table["lam"] + table["mu"]).item()).measure()
        if compiled.supports(measure):
            options = compiled.Options(self.arguments["min_weight_fraction_leaf"])
            try:
                return self._together(table, measure, options)
            except compiled.NotCompiled as reason:
                reason.warn()
        return self._in_turn(table | {"grower": np.full(len(table["r"]), "plain", object)})

    def _can_walk(self, varied: list[str]) -> bool:
        at_defaults = all(self.arguments[name] == ARGUMENTS[name] for name in _NOT_IN_A_WALK)
        return at_defaults and _ONE_TO_A_WALK.issuperset(varied) and self._score is not None

    def _by_value(self, table: Settings, name: str) -> np.ndarray:
        """A sweep for each value of one argument."""
        rest = {other: column for other, column in table.items() if other != name}
        group = pd.factorize(pd.Series(map(repr, table[name])))[0]
        parts = []
        for number in range(group.max() + 1):
            rows = np.flatnonzero(group == number)
            sweeper = replace(self, arguments=self.arguments | {name: table[name][rows[0]]})
            parts.append(sweeper(take(rest, rows)))
        order = np.argsort(group, kind="stable")
        return np.concatenate(parts)[np.argsort(order)]

    def _fold(self, train: np.ndarray, test: np.ndarray) -> compiled.Fold:
        copies = np.bincount(train, minlength=len(self.sample.y))
        class_weight = self.arguments["class_weight"]
        weight = class_weighted(self.sample, self.sample.weight * copies, class_weight)
        weight = weight / np.maximum(copies, 1)
        return compiled.Fold(copies * (weight > 0), weight, test)

    def _together(self, table: Settings, measure: TwoTerm, options: compiled.Options) -> np.ndarray:
        """Grow all the trees in shared walks: one for each chunk of settings and batch of folds."""
        order = _by_likeness(table)
        batches = self._batches(len(order), measure)
        n_chunks = self._n_chunks(len(order), len(batches[0]))
        chunks = [take(table, rows) for rows in np.array_split(order, n_chunks)]
        spaces = self._workspaces(batches, n_chunks, measure, options)
        work = zip(spaces, (chunk for chunk in chunks for _ in batches), strict=True)
        cancelled = [False]
        try:
            parts = workers.in_order(partial(_walk, self._score, cancelled), work, self.n_jobs)
        finally:
            cancelled[0] = True  # after Ctrl-C, this stops the threads that are still at work
        n = len(batches)
        scores = np.concatenate([np.hstack(parts[i : i + n]) for i in range(0, len(parts), n)])
        return scores[np.argsort(order, kind="stable")]

    def _batches(self, n_settings: int, measure: TwoTerm) -> list[list[compiled.Fold]]:
        """Folds in one batch share their working memory, and the values of a user's entropy."""
        size = min(10, max(1, len(self.folds) // workers.n_workers(self.n_jobs)))
        if n_settings >= 1000 and measure.entropy is None:
            size = 1
        return [self._folds[i : i + size] for i in range(0, len(self.folds), size)]

    def _workspaces(
        self, batches: list, n_chunks: int, measure: TwoTerm, options: compiled.Options
    ) -> Iterable[compiled.Workspace]:
        """One for each chunk and batch, since two threads must not share one."""
        new = (self._presorted.on(batch, measure, options) for batch in batches * n_chunks)
        if n_chunks > 1 or self.sample.X.size * len(batches) > MAX_CELLS:
            return new
        if len(self._kept) != len(batches):
            self._kept = list(new)
        for space in self._kept:
            space.measure = measure
            space.options = options
        return self._kept

    def _n_chunks(self, n_settings: int, n_folds: int) -> int:
        """As few as bound the memory and one node's time, and keep every worker busy."""
        k = len(self.sample.classes)
        size = min(2**14, 2**22 // (k**2 * n_folds), 2**29 // (self.sample.X.size * k))
        if isinstance(self._score, OfProbabilities):
            size = min(size, 2**24 // (k * n_folds * max(len(test) for _, test in self.folds)))
        to_fit = ceil(n_settings / max(size, 1))
        to_keep_busy = ceil(workers.n_workers(self.n_jobs) / len(self.folds))
        return min(max(to_fit, to_keep_busy), n_settings)

    def _in_turn(self, table: Settings) -> np.ndarray:
        """Fit each setting's tree on each fold."""
        scorer = as_scorer(self.scoring, self.sample.classes)
        weight = None if self.sample_weight is None else self.sample.weight
        score_params = dict(self.score_params)
        if weight is not None and takes_weights(scorer):
            score_params["sample_weight"] = weight
        X, y = as_table(self.X), as_labels(self.y)
        job = Job(X, y, weight, self.folds, self.arguments, scorer, score_params)
        settings = [self._changes(setting) for setting in as_rows(table)]
        return score_in_turn(job, settings, self.n_jobs, self.after_fit)


def _by_likeness(table: Settings) -> np.ndarray:
    """An order in which neighbours share the most work: the same r, then the same s, and so on."""
    keys = [table[name] for name in ("min_samples_leaf", "mu", "lam")]
    keys += [(1 - table["r"]) * table["s"], table["r"]]
    return np.lexsort(keys + [table[name] for name in table if name.startswith(compiled.OWN)])


def _walk(
    score: Any, cancelled: list[bool], work: tuple[compiled.Workspace, Settings]
) -> np.ndarray:
    """Some settings' scores on some folds."""
    space, table = work
    if not isinstance(score, OfProbabilities):
        return score(space.confusions(table, cancelled))
    sample = space.sample
    by_fold = [
        score(reached, shares(value), sample.y[fold.test], sample.weight[fold.test])
        for fold, (reached, value) in zip(space.folds, space.leaves(table, cancelled), strict=True)
    ]
    return np.column_stack(by_fold)
