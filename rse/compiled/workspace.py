"""Pack folds and a table of settings into arrays, and run the compiled walk over them.

A table of settings maps each parameter's name to its values. `rse.compiled` has the other terms.
"""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rse.compiled import screen
from rse.compiled.custom import judge_custom
from rse.compiled.functions import CompiledFunction, Table, has_failed
from rse.compiled.memory import Calls, Custom, Folds, Output, Pool, Spreads
from rse.compiled.records import (
    CONFUSION,
    LEAVES,
    MAX_COUNT,
    NODES,
    Rules,
    Setting,
    State,
    Task,
    for_kernel,
    records,
)
from rse.compiled.room import Room, Size
from rse.compiled.spreads import sums_of_spreads
from rse.compiled.walk import advance
from rse.criterion import TwoTerm
from rse.encoding import Sample
from rse.nodes import RECORD, Nodes
from rse.splits import least_share

#: The largest table of powers cʳ. Beyond it, or with fractional weights, the screen computes them.
MAX_POWERS = 2**22
NO_LIMIT = 2**31 - 1
#: What the walk gets where the user gave no function. It never writes to them.
_NO_CALLS = Calls.of(np.empty((0, 0)), 0)
_NO_CRITERION = Custom.of(_NO_CALLS, Pool.of(0, 1, 0))
_NO_SPREAD = Spreads.of(_NO_CALLS, 0)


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
    source: np.ndarray  # every row's entry in each column, sorted
    repetitive: np.ndarray  # the columns whose equal entries are worth merging
    folds: list[Fold]
    measure: TwoTerm
    options: Options
    in_place: bool
    room: Room | None = None  # the last walk's arrays, which the next reuses if they suit it

    def __post_init__(self) -> None:
        copies = np.array([fold.copies for fold in self.folds], np.int16)
        weight = np.array([fold.weight for fold in self.folds])
        totals = (weight * copies).sum(axis=1)
        least = least_share(self.options.min_weight_fraction_leaf) * totals
        self.stacked = Folds(self.source, copies, weight, least)
        self.test = np.concatenate([fold.test for fold in self.folds])

        sizes = copies.sum(axis=1)
        used = weight[copies > 0]
        self.n_rows = int(sizes.max())
        self.total = totals.max()
        self.lightest = used.min()
        self.whole = (used == np.floor(used)).all()
        self.uniform = (used == 1).all()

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
        return Nodes.of(out.nodes, out.value, self.measure.impurity(out.value), self.sample.columns)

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
        self._prepare_settings(table, criterion.row_of, spread.row_of)
        roots = self._roots()
        room = self.room = self._room(len(roots))
        room.walk.ids[: len(self.settings)] = spread.row_of.argsort(kind="stable")
        room.walk.tasks[: len(roots)] = roots[::-1]
        room.scan.order.sort()
        data = room.data._replace(powers=self.powers)
        state = records(1, State, n_tasks=len(roots), root=-1, seed=self.options.seed or 1)[0]
        out = self._new_output(output)
        custom, spreads = _NO_CRITERION, _NO_SPREAD
        if criterion.address:
            custom = Custom.of(Calls.of(criterion.params, len(room.pool.buffer)), room.pool)
        if spread.address:
            spreads = Spreads.of(Calls.of(spread.params, self.n_rows), len(self.sample.classes))
        rules = self._rules(output, room, criterion.address, spread.address)
        _link(room, self.settings, custom, spreads, rules, state)

        while state["n_tasks"] and not (has_failed(custom.calls) or has_failed(spreads.calls)):
            if cancelled[0]:
                raise CancelledError
            work = (room.walk, room.scan, room.pool, room.levels, custom, spreads)
            if not advance(self.stacked, data, self.settings, *work, out, rules, state):
                room.new_pool(2 * len(room.pool.rows))
                custom = Custom.of(custom.calls, room.pool)
                state["n_vectors"] = 0
        criterion.check(custom.calls)
        spread.check(spreads.calls)
        n_nodes = state["n_nodes"]
        return out._replace(nodes=out.nodes[:n_nodes], value=out.value[:n_nodes] / self.scale)

    def _prepare_settings(self, table: Table, entropy: np.ndarray, spread: np.ndarray) -> None:
        """Pack the settings, with their rows of parameters for a user's functions."""
        names = ("lam", "mu", "max_depth", "min_samples_split", "min_samples_leaf")
        columns = {name: table[name] for name in names}
        self.settings = records(len(entropy), Setting, entropy=entropy, spread=spread, **columns)
        self.weighted = not self.uniform
        self.scale = 1.0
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
        settings["concave"] = (r == 1) | ((r < 1) & (r * s <= 1)) | ((r > 1) & (r * s >= 1))
        orders = np.unique(settings["r"])
        settings["entropy"] = orders.searchsorted(settings["r"])
        if self.whole and self.total * len(orders) < MAX_POWERS:
            self.powers = screen.power_table(orders, int(self.total))
            least = 1.0
        else:
            self.powers = np.empty((len(orders), 0))
            least = self.lightest
            # Scaling weights by a power of two loses no digits, and keeps their powers in range.
            self.scale = np.ldexp(1.0, min(-np.frexp(self.total)[1], 1000))
            self.weighted = True
        span = np.log(self.total) - np.log(least)
        settings["relative"], settings["absolute"] = screen.margins(settings, span)

    def _roots(self) -> np.ndarray:
        """A task for each fold and each group of settings that give a user's spread one form.

        Settings that differ there have no variances in common, so they share no nodes.
        """
        sizes = np.bincount(self.settings["spread"])
        roots = self.fold_tasks.repeat(len(sizes))
        by_fold = roots.reshape(len(self.folds), len(sizes))
        by_fold["last"] = sizes.cumsum()
        by_fold["first"] = by_fold["last"] - sizes
        roots["root"] = np.arange(len(roots))
        roots["free_ids"] = len(self.settings)
        return roots

    def _room(self, n_roots: int) -> Room:
        self.depth = min(int(self.settings["max_depth"].max()), self.n_rows)
        n_settings = 2 ** len(self.settings).bit_length() - 1
        size = Size(n_roots, self.n_rows, n_settings, self.depth)
        # With a seed, no column is merged: that would change which runs are skipped, and the
        # random draws depend on it.
        merged = self.repetitive & (not self.weighted and self.options.seed is None)
        if self.room and self.room.suits(size, merged):
            return self.room
        entries = self.source if self.in_place else None
        return Room(self.sample, size, merged, entries)

    def _rules(self, output: int, room: Room, criterion: int, spread: int) -> Any:
        return records(
            1,
            Rules,
            output=output,
            weighted=self.weighted,
            fractions=not self.whole or self.total > 2**52,
            scale=self.scale,
            minmax=self.measure.penalty_scale is not None,
            max_features=self.options.max_features,
            shuffle=self.options.seed is not None,
            criterion=criterion,
            spread=spread,
            of_split=self.measure.of_split,
            row_step=room.row_step,
            column_step=room.column_step,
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


def _link(
    room: Room, settings: np.ndarray, custom: Custom, spreads: Spreads, rules: Any, state: Any
) -> None:
    """Tell the walk where the kernels are that a user's functions need.

    The arguments only show their types, which must be those that the walk passes.
    """
    data, walk = room.data, room.walk
    if rules["criterion"]:
        rules["judge_custom"] = judge_custom.address(
            settings, walk.ids, room.scan, room.pool, room.levels, custom, walk.choice, rules, state
        )
    if rules["spread"]:
        rules["sums_of_spreads"] = sums_of_spreads.address(
            data.entries[0], data.weight, data.columns[0], True, room.scan, spreads, rules, state
        )
