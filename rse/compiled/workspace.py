"""Tables and working memory for some settings, which several folds use in turn."""

from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, cast

import numpy as np

from rse.compiled import screen
from rse.compiled.functions import compile_entropy
from rse.compiled.memory import Archive, Custom, Data, Levels, Output, Pool, Scan, Walk
from rse.compiled.records import (
    CONFUSION,
    LEAVES,
    MAX_COUNT,
    NODES,
    Column,
    Entry,
    Rules,
    Setting,
    State,
    Task,
    for_kernel,
    records,
)
from rse.compiled.rows import plant
from rse.compiled.walk import advance
from rse.criterion import TwoTerm, name_of
from rse.encoding import Sample
from rse.nodes import RECORD
from rse.splits import least_share

#: Candidates per block. A few thousand keep the screen's arrays in the cache.
POOL_SIZE = 2048
#: The largest table of powers; past it, or with fractional weights, they are computed.
MAX_POWERS = 2**22
NO_LIMIT = 2**31 - 1


class Options(NamedTuple):
    """What all the settings of one walk have in common, besides their criterion."""

    min_weight_fraction_leaf: float = 0.0
    max_features: int = NO_LIMIT
    #: With a seed, each node draws its columns in a random order.
    seed: int | None = None
    #: The bytes in which each fold may keep its counted nodes, for later walks with these options.
    memory: int = 0


@dataclass
class Fold:
    """How many training copies there are of each row, each copy's weight, and the test rows."""

    copies: np.ndarray
    weight: np.ndarray
    test: np.ndarray
    archive: Archive | None = None

    def __post_init__(self) -> None:
        if self.copies.max() > MAX_COUNT:
            raise ValueError(f"a fold repeats a row more than {MAX_COUNT:,} times; use a weight")

    @cached_property
    def n_rows(self) -> int:
        return int(self.copies.sum())

    @cached_property
    def total(self) -> float:
        return (self.weight * self.copies).sum()


@dataclass
class Workspace:
    sample: Sample
    source: np.ndarray  # every row's entry in each column, sorted
    repetitive: np.ndarray  # the columns whose equal entries are worth merging
    folds: list[Fold]
    table: Mapping[str, np.ndarray]
    measure: TwoTerm
    options: Options
    output: int
    in_place: bool

    def __post_init__(self) -> None:
        sample, n = self.sample, len(self.table["r"])
        self.n_rows = n_rows = max(fold.n_rows for fold in self.folds)
        self.n_slots = sum(len(named) + 1 for named in sample.columns.levels if named is not None)
        self.depth = min(int(self.table["max_depth"].max()), n_rows)
        self._prepare_settings()
        self._prepare_data()
        self._new_pool(POOL_SIZE * (4 if self.options.memory else 1) + 2 * self.n_slots)
        self.no_archive = Archive.of(0, 0)
        self.scan = Scan.of(n_rows, len(self.source), len(sample.classes))
        self.levels = Levels.of(self.n_slots, len(sample.classes))
        self.walk = Walk(
            tasks=records(n + self.depth + 4, Task),
            counts=np.empty((n + self.depth + 4, 2, len(sample.classes))),
            path=records(self.depth, Task),
            ids=np.empty(n * (min(self.depth, n) + 2), np.int32),
            choice=np.zeros(n, int),
            chosen=np.zeros(n, int),
            moved=np.zeros(len(sample.y) + self.data.entry_of.size, np.int16),
            spare_entries=records(n_rows + 1, Entry),
            spare_rows=np.empty(n_rows + 1, np.uint32),
        )

    def _prepare_settings(self) -> None:
        """Pack the settings, and choose how the screen gets its powers."""
        table, total = self.table, max(fold.total for fold in self.folds)
        names = ("lam", "mu", "max_depth", "min_samples_split", "min_samples_leaf")
        self.settings = settings = records(len(table["r"]), Setting, **{n: table[n] for n in names})
        weights = np.concatenate([fold.weight[fold.copies > 0] for fold in self.folds])
        self.weighted, self.scale = (weights != 1).any(), 1.0
        self.powers: np.ndarray = np.empty((1, 0))
        self.params: np.ndarray = np.empty((0, 0))
        self.function = None
        if entropy := self.measure.entropy:
            own = [table[name] for name in getattr(entropy, "keywords", ())]
            rows = np.column_stack([*own, np.zeros(len(settings))])  # there may be no parameter
            self.params, which = np.unique(rows, axis=0, return_inverse=True)
            settings["entropy"] = which.ravel()  # NumPy 2.0.0 gives a column
            self.function = compile_entropy(entropy)
            return

        r, s, least = table["r"], table["s"], 1.0
        settings["r"], settings["b"] = r, (1 - r) * s
        # Where E is concave in p (Hu and Ye, 2006).
        settings["concave"] = (r == 1) | ((r < 1) & (r * s <= 1)) | ((r > 1) & (r * s >= 1))
        orders, settings["entropy"] = np.unique(settings["r"], return_inverse=True)
        if (weights == np.floor(weights)).all() and total * len(orders) < MAX_POWERS:
            self.powers = screen.power_table(orders, int(total))
        else:
            # A power of two changes no digit, and keeps the screen's powers in range.
            self.powers, least = np.empty((len(orders), 0)), weights.min()
            self.scale = np.ldexp(1.0, min(-np.frexp(total)[1], 1000))
            self.weighted = True
        span = np.log(total) - np.log(least)
        settings["relative"], settings["absolute"] = screen.margins(settings, span)

    def _prepare_data(self) -> None:
        X, options = self.sample.X, self.options
        X = X if X.flags.forc else X.copy()
        flat = X.ravel("K")
        flat.flags.writeable = False  # so that numba compiles one version, not two
        # Random draws depend on which runs are skipped, and merging would change that.
        merged = self.repetitive & (not self.weighted and options.seed is None)
        # `divide.branch` explains why this is room enough for the copies.
        room = (X.shape[1], max(len(X), self.n_rows * len(self.settings).bit_length()))
        self.data = Data(
            X=flat,
            weight=np.empty(len(X)),
            rows=np.empty(room[1], np.uint32),
            entries=self.source if self.in_place else records(room, Entry),
            lengths=np.empty(room, np.int32),
            entry_of=np.empty((len(X), merged.sum()), np.uint32),
            columns=records(
                X.shape[1],
                Column,
                categorical=self.sample.columns.categorical,
                merged=np.where(merged, merged.cumsum() - 1, -1),
            ),
            powers=self.powers,
        )
        self.state = records(1, State, seed=options.seed or 1)[0]
        self.rules = records(
            1,
            Rules,
            output=self.output,
            weighted=self.weighted,
            minmax=self.measure.penalty_scale is not None,
            max_features=options.max_features,
            shuffle=options.seed is not None,
            function=self.function.address if self.function else 0,
            row_step=X.strides[0] // X.itemsize,
            column_step=X.strides[1] // X.itemsize,
        )[0]

    def _new_pool(self, size: int) -> None:
        self.pool = Pool.of(size, len(self.sample.classes), self.n_slots)
        self.custom, self.state["n_vectors"] = Custom.of(self.params, self.pool), 0

    def _new_output(self, test: np.ndarray) -> Output:
        k, n, n_nodes = len(self.sample.classes), len(self.settings), 0
        if self.output == NODES:
            n_nodes = 2 * self.n_rows // self.settings["min_samples_leaf"][0] + 1
            n_nodes = min(n_nodes, 2 << min(self.depth, 40))
        reached = np.empty((n * (self.output == LEAVES), len(test)), np.int32)
        return Output(
            test=test,
            y=self.sample.y[test],
            weight=self.sample.weight[test],
            order=np.arange(len(test)),
            counts=np.zeros(k),
            confusion=np.zeros((k, k, n) if self.output == CONFUSION else (0, 0, 0)),
            reached=reached,
            value=np.empty((n_nodes + reached.size, k)),
            nodes=for_kernel(np.zeros(n_nodes, RECORD)),
        )

    def run(self, fold: Fold, cancelled: list[bool]) -> Output:
        """Walk the trees of one fold."""
        data, walk, state, n = self.data, self.walk, self.state, len(self.settings)
        plant(for_kernel(self.source), fold.copies, data, np.empty(len(self.sample.classes), int))
        np.multiply(fold.weight, self.scale, data.weight)
        share = least_share(self.options.min_weight_fraction_leaf)
        self.rules["min_weight"] = share * fold.total * self.scale
        state["n_tasks"], state["n_nodes"], walk.ids[:n] = 1, 0, np.arange(n)
        walk.tasks[:1], root = 0, walk.tasks[0]
        root["stop"] = root["free_rows"] = fold.n_rows
        root["last"] = root["free_ids"] = n
        root["parent"], root["test_stop"] = -1, len(fold.test)
        self.out, archive = self._new_output(fold.test), self._archive(fold)
        while state["n_tasks"]:
            if cancelled[0]:
                raise CancelledError
            custom, work = self.custom, (walk, self.scan, self.pool, self.levels, archive)
            if not advance(data, self.settings, *work, custom, self.out, self.rules, state):
                self._new_pool(2 * len(self.pool.rows))
            if custom.failure[0]:
                self._explain(custom.failure)
        return self.out

    def _archive(self, fold: Fold) -> Archive:
        if self.weighted or not self.options.memory or fold.n_rows > 2**24:
            return self.no_archive
        fold.archive = fold.archive or Archive.of(self.options.memory, len(self.sample.classes))
        return fold.archive

    def value(self) -> np.ndarray:
        """The class weights of the last walk's nodes, or leaves."""
        return self.out.value[: self.state["n_nodes"]] / self.scale

    def _explain(self, failure: np.ndarray) -> None:
        """Call the user's entropy in Python where it failed, for the error that it gives there."""
        counts, i = (
            failure[2 : 2 + int(failure[0])],
            np.argmax(self.settings["entropy"] == failure[1]),
        )
        own = {n: self.table[n][i].item() for n in getattr(self.measure.entropy, "keywords", ())}
        entropy = partial(cast(Callable, self.measure.entropy), **own)
        replace(self.measure, entropy=entropy).impurity(counts[None])
        raise ValueError(
            f"the criterion {name_of(entropy)} must return one finite number, but once compiled "
            f"it failed on counts = {counts.tolist()}"
        )
