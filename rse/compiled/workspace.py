"""Pack folds and a table of settings into arrays, and run the compiled walk over them.

A table of settings maps each parameter's name to its values. `rse.compiled` has the other terms.
"""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rse.compiled import deciding_calls, screen
from rse.compiled.buffers import Buffers, Calls, Data, Folds, Memo, Output, Size, Spreads
from rse.compiled.functions import CompiledFunction, Table
from rse.compiled.records import (
    CONFUSION,
    LEAVES,
    MAX_COUNT,
    NODES,
    Setting,
    State,
    Task,
    for_kernel,
    records,
)
from rse.compiled.walk import advance
from rse.criterion import TwoTerm, negative_gain_ratio
from rse.encoding import Sample
from rse.nodes import RECORD, Nodes
from rse.splits import least_share

#: The largest table of powers cʳ. Beyond it, or with fractional weights, the screen computes them.
MAX_POWERS = 2**22
NO_LIMIT = 2**31 - 1


class Options(NamedTuple):
    """What all the settings of one walk have in common, besides their criterion."""

    min_weight_fraction_leaf: float = 0.0
    max_features: int = NO_LIMIT
    #: With a seed, each node draws its columns in a random order.
    seed: int | None = None


@dataclass
class Fold:
    """How many training copies there are of each row, each copy's weight, and the test rows."""

    copies: np.ndarray
    weight: np.ndarray
    test: np.ndarray

    def __post_init__(self) -> None:
        if self.copies.max() > MAX_COUNT:
            raise ValueError(f"a fold repeats a row more than {MAX_COUNT:,} times; use a weight")


@dataclass
class Workspace:
    """Grows the trees of some folds, in one thread at a time. A true `cancelled[0]` stops it."""

    sample: Sample
    entries: np.ndarray  # every row's entry in each column, sorted
    repetitive: np.ndarray  # the columns whose equal entries are worth merging
    folds: list[Fold]
    measure: TwoTerm
    options: Options
    in_place: bool  # the walk may overwrite `entries`, instead of working on a copy
    buffers: Buffers | None = None  # the last walk's, which the next reuses if they suit it

    def __post_init__(self) -> None:
        copies = np.array([fold.copies for fold in self.folds], np.int16)
        weight = np.array([fold.weight for fold in self.folds])
        totals = (weight * copies).sum(axis=1)
        min_weight = least_share(self.options.min_weight_fraction_leaf) * totals
        self.packed_folds = Folds(self.entries, copies, weight, min_weight)
        self.test = np.concatenate([fold.test for fold in self.folds])

        sizes = copies.sum(axis=1)
        used = weight[copies > 0]
        self.n_rows = int(sizes.max())
        self.total_weight = totals.max()
        self.least_weight = used.min()
        self.has_whole_weights = (used == np.floor(used)).all()
        self.has_unit_weights = (used == 1).all()

        n_tests = np.array([len(fold.test) for fold in self.folds])
        test_ends = n_tests.cumsum()
        self.fold_tasks = records(
            len(sizes),
            Task,
            fold=np.arange(len(sizes)),
            parent=-1,
            stop=sizes,
            free_rows=sizes,
            test_start=test_ends - n_tests,
            test_stop=test_ends,
        )

    def nodes(self, table: Table) -> Nodes:
        """The tree of one setting, on one fold."""
        out = self._run(table, NODES, [False])
        impurity = self.measure.impurity(out.value)
        nodes = Nodes.of(out.nodes, out.value, impurity, self.sample.columns)
        self._check_splits(nodes, table)
        return nodes

    def confusions(self, table: Table, cancelled: list[bool]) -> np.ndarray:
        """The test rows' weights: settings × folds × true × predicted."""
        return self._run(table, CONFUSION, cancelled).confusion.transpose(3, 0, 2, 1)

    def leaves(self, table: Table, cancelled: list[bool]) -> Iterator[tuple[np.ndarray, ...]]:
        """For each fold, the leaf of each setting and test row, and each leaf's class weights."""
        out = self._run(table, LEAVES, cancelled)
        for reached in np.hsplit(out.reached, self.fold_tasks["test_start"][1:]):
            first = reached.min()
            yield reached - first, out.value[first : reached.max() + 1]

    def _run(self, table: Table, output: int, cancelled: list[bool]) -> Output:
        """One walk. Raises `NotCompiled` if a user's function needs the plain grower."""
        criterion = CompiledFunction(self.measure.entropy, "criterion", table)
        spread = CompiledFunction(self.measure.spread, "spread", table)
        self._pack_settings(table, criterion.row_of, spread.row_of)
        roots = self._roots()
        self.buffers = self._suitable_buffers(len(roots))
        buffers = self._with_functions(self.buffers, criterion, spread)
        buffers = buffers._replace(settings=self.settings, powers=self.powers)
        buffers.stack.ids[: len(self.settings)] = spread.row_of.argsort(kind="stable")
        buffers.stack.tasks[: len(roots)] = roots[::-1]
        buffers.scan.order.sort()
        state = self._new_state(output, len(roots), criterion.address, spread.address)
        out = self._new_output(output)
        while state["n_tasks"] and not state["has_failed"]:
            if cancelled[0]:
                raise CancelledError
            if not advance(self.packed_folds, buffers, out, state):
                self.buffers = self.buffers.with_larger_pool()
                buffers = buffers._replace(pool=self.buffers.pool, scores=self.buffers.scores)
                if criterion.address:
                    buffers = buffers._replace(memo=Memo.of(buffers.memo.calls, buffers.pool))
                    state["n_memoised"] = 0
        criterion.check_sample(buffers.memo.calls)
        spread.check_sample(buffers.spreads.calls)
        n_nodes = state["n_nodes"]
        value = out.value[:n_nodes] / self.weight_scale
        return out._replace(nodes=out.nodes[:n_nodes], value=value)

    def _check_splits(self, nodes: Nodes, table: Table) -> None:
        """Repeat in Python the calls of a user's functions that decided a tree's splits."""
        measure = self.measure
        weight = self.folds[0].weight
        if measure.entropy and measure.entropy is not negative_gain_ratio:
            calls = deciding_calls.of_criterion(nodes, self.sample, weight, measure)
            CompiledFunction(measure.entropy, "criterion", table).check(calls)
        if measure.spread and measure.lam > 0 and self.buffers:
            calls = deciding_calls.of_spread(nodes, self.sample, weight, self.buffers.data.columns)
            CompiledFunction(measure.spread, "spread", table).check(calls)

    def _pack_settings(
        self, table: Table, criterion_row: np.ndarray, spread_row: np.ndarray
    ) -> None:
        """Make a record of each setting, with its rows of parameters for a user's functions."""
        names = ("lam", "mu", "max_depth", "min_samples_split", "min_samples_leaf")
        self.settings = records(
            len(table["r"]),
            Setting,
            criterion_row=criterion_row,
            spread_row=spread_row,
            **{name: table[name] for name in names},
        )
        self.depth = min(int(self.settings["max_depth"].max()), self.n_rows)
        self.is_weighted = not self.has_unit_weights
        self.weight_scale = 1.0
        self.powers: np.ndarray = np.empty((1, 0))
        if self.measure.entropy:
            self.settings["r"] = 1.0  # beside a score of splits, μ's penalty is Shannon's entropy
        else:
            self._prepare_screen(table["r"], table["s"])

    def _prepare_screen(self, r: np.ndarray, s: np.ndarray) -> None:
        """Choose how the screen gets its powers, and bound its error."""
        settings = self.settings
        settings["r"] = r
        settings["b"] = (1 - r) * s
        # These are the settings at which the entropy is concave (Hu and Ye, 2006).
        settings["is_concave"] = (r == 1) | ((r < 1) & (r * s <= 1)) | ((r > 1) & (r * s >= 1))
        orders = np.unique(settings["r"])
        settings["criterion_row"] = orders.searchsorted(settings["r"])
        if self.has_whole_weights and self.total_weight * len(orders) < MAX_POWERS:
            self.powers = screen.power_table(orders, int(self.total_weight))
            least_weight = 1.0
        else:
            self.powers = np.empty((len(orders), 0))
            least_weight = self.least_weight
            # Scaling weights by a power of two loses no digits, and keeps their powers in range.
            exponent = np.frexp(self.total_weight)[1]
            self.weight_scale = np.ldexp(1.0, min(-exponent, 1000))
            self.is_weighted = True
        span = np.log(self.total_weight) - np.log(least_weight)
        settings["relative_error"], settings["absolute_error"] = screen.margins(settings, span)

    def _roots(self) -> np.ndarray:
        """A task for each fold, and in it for each row of the parameters of a user's spread.

        Settings that differ there have no variances in common, so they share no nodes.
        """
        sizes = np.bincount(self.settings["spread_row"])
        roots = self.fold_tasks.repeat(len(sizes))
        by_fold = roots.reshape(len(self.folds), len(sizes))
        by_fold["ids_stop"] = sizes.cumsum()
        by_fold["ids_start"] = by_fold["ids_stop"] - sizes
        roots["root"] = np.arange(len(roots))
        roots["free_ids"] = len(self.settings)
        return roots

    def _suitable_buffers(self, n_roots: int) -> Buffers:
        n_settings = 2 ** len(self.settings).bit_length() - 1  # rounded up, to suit later walks
        size = Size(n_roots, self.n_rows, n_settings, self.depth)
        # With a seed, no column is merged: that would change which runs are skipped, and the
        # random draws depend on it.
        merged = self.repetitive & (not self.is_weighted and self.options.seed is None)
        if self.buffers and self.buffers.suit(size, merged):
            return self.buffers
        data = Data.of(self.sample, size, merged, self.entries if self.in_place else None)
        return Buffers.of(self.sample, size, data)

    def _with_functions(
        self, buffers: Buffers, criterion: CompiledFunction, spread: CompiledFunction
    ) -> Buffers:
        """The buffers, with those that a user's functions need."""
        if criterion.address:
            calls = Calls.of(criterion.params, len(buffers.scores.vector))
            buffers = buffers._replace(memo=Memo.of(calls, buffers.pool))
        if spread.address:
            calls = Calls.of(spread.params, self.n_rows)
            buffers = buffers._replace(spreads=Spreads.of(calls, len(self.sample.classes)))
        return buffers

    def _new_state(self, output: int, n_roots: int, criterion: int, spread: int) -> Any:
        return records(
            1,
            State,
            output=output,
            is_weighted=self.is_weighted,
            has_fractions=not self.has_whole_weights or self.total_weight > 2**52,
            weight_scale=self.weight_scale,
            minmax=self.measure.penalty_scale is not None,
            max_features=self.options.max_features,
            shuffle=self.options.seed is not None,
            criterion=criterion,
            of_split=self.measure.of_split,
            spread=spread,
            n_tasks=n_roots,
            seed=self.options.seed or 1,
            root=-1,
        )[0]

    def _new_output(self, output: int) -> Output:
        n_classes = len(self.sample.classes)
        n_settings = len(self.settings)
        n_matrices = len(self.folds) if output == CONFUSION else 0
        reached = np.empty((n_settings if output == LEAVES else 0, len(self.test)), np.int32)
        n_nodes = 0
        if output == NODES:
            n_nodes = 2 * self.n_rows // self.settings["min_samples_leaf"][0] + 1
            n_nodes = min(n_nodes, 2 << min(self.depth, 40))
        return Output(
            test=self.test,
            y=self.sample.y[self.test],
            weight=self.sample.weight[self.test],
            order=np.arange(len(self.test)),
            counts=np.zeros(n_classes),
            confusion=np.zeros((n_matrices, n_classes, n_classes, n_settings)),
            reached=reached,
            value=np.empty((n_nodes + reached.size, n_classes)),
            nodes=for_kernel(np.zeros(n_nodes, RECORD)),
        )
