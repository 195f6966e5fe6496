"""Pack folds and a table of settings into arrays, and run the compiled walk over them.

A table of settings maps each parameter's name to its values. `rse.compiled` has the other terms.
"""

from collections.abc import Iterator, Mapping
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rse.compiled import screen
from rse.compiled.functions import Caller, trusted_caller
from rse.compiled.memory import Custom, Folds, Output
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
from rse.compiled.walk import advance
from rse.criterion import TwoTerm, name_of
from rse.encoding import Sample
from rse.nodes import RECORD, Nodes
from rse.splits import least_share

#: The largest table of powers cʳ. Beyond it, or with fractional weights, the screen computes them.
MAX_POWERS = 2**22
NO_LIMIT = 2**31 - 1
Table = Mapping[str, np.ndarray]
#: In a table of settings, the parameters of a user's function are named with this prefix.
OWN = "own "


def _own_values(measure: TwoTerm, table: Table) -> dict[str, np.ndarray]:
    """The criterion's parameters in each setting: the table's, or else its own fixed values."""
    n = len(table.get("r", [0]))
    return {
        name: table.get(OWN + name, np.full(n, value if np.isscalar(value) else None))
        for name, value in getattr(measure.entropy, "keywords", {}).items()
    }


class Options(NamedTuple):
    """What all the settings of one walk have in common, besides their criterion."""

    min_weight_fraction_leaf: float = 0.0
    max_features: int = NO_LIMIT
    #: With a seed, each node draws its columns in a random order.
    seed: int | None = None
    #: A user's criterion, compiled.
    caller: Caller | None = None

    def checked(
        self, measure: TwoTerm, sample: Sample, table: Table | None = None
    ) -> "Options | None":
        """These options, with any criterion of the user's compiled. None if it cannot be."""
        if measure.entropy is None:
            return self
        caller = trusted_caller(measure, sample, _own_values(measure, table or {}))
        return self._replace(caller=caller) if caller else None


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
        sizes, n_tests = copies.sum(axis=1), [len(fold.test) for fold in self.folds]
        totals, used = (weight * copies).sum(axis=1), weight[copies > 0]
        least = least_share(self.options.min_weight_fraction_leaf) * totals
        self.stacked = Folds(self.source, copies, weight, least)
        self.test = np.concatenate([fold.test for fold in self.folds])
        self.n_rows, self.total, self.lightest = int(sizes.max()), totals.max(), used.min()
        self.whole, self.uniform = (used == np.floor(used)).all(), (used == 1).all()
        self.roots = records(
            len(sizes),
            Task,
            fold=np.arange(len(sizes)),
            parent=-1,
            stop=sizes,
            free_rows=sizes,
            test_start=np.cumsum(n_tests) - n_tests,
            test_stop=np.cumsum(n_tests),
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
        for own in np.hsplit(out.reached, self.roots["test_start"][1:]):
            first = own.min()
            yield own - first, out.value[first : own.max() + 1]

    def _run(self, table: Table, output: int, cancelled: list[bool]) -> Output:
        self.table, n = table, len(table["r"])
        self._prepare_settings()
        room = self.room = self._room()
        self.roots["last"] = self.roots["free_ids"] = n
        room.walk.ids[:n] = np.arange(n)
        room.walk.tasks[: len(self.roots)] = self.roots[::-1]
        room.scan.order.sort()
        data, rules = room.data._replace(powers=self.powers), self._rules(output, room)
        state = records(1, State, n_tasks=len(self.roots), fold=-1, seed=self.options.seed or 1)[0]
        out, custom = self._new_output(output), Custom.of(self.params, room.pool)
        while state["n_tasks"]:
            if cancelled[0]:
                raise CancelledError
            work = (room.walk, room.scan, room.pool, room.levels)
            done = advance(self.stacked, data, self.settings, *work, custom, out, rules, state)
            if custom.failure[0]:
                self._explain(custom.failure)
            if not done:
                room.new_pool(2 * len(room.pool.rows))
                custom, state["n_vectors"] = Custom.of(self.params, room.pool), 0
        n_nodes = state["n_nodes"]
        return out._replace(nodes=out.nodes[:n_nodes], value=out.value[:n_nodes] / self.scale)

    def _prepare_settings(self) -> None:
        """Pack the settings, and choose how the screen gets its powers."""
        table, total = self.table, self.total
        names = ("lam", "mu", "max_depth", "min_samples_split", "min_samples_leaf")
        self.settings = settings = records(len(table["r"]), Setting, **{n: table[n] for n in names})
        self.weighted, self.scale = not self.uniform, 1.0
        self.powers: np.ndarray = np.empty((1, 0))
        self.params: np.ndarray = np.empty((0, 0))
        if self.measure.entropy:
            settings["r"] = 1.0  # with a score of whole splits, μ's penalty uses Shannon's entropy
            own = _own_values(self.measure, table).values()
            rows = np.column_stack([*own, np.zeros(len(settings))])  # zeros, in case `own` is empty
            self.params, which = np.unique(rows, axis=0, return_inverse=True)
            settings["entropy"] = which.ravel()  # NumPy 2.0.0 gives a column
            return

        r, s, least = table["r"], table["s"], 1.0
        settings["r"], settings["b"] = r, (1 - r) * s
        # These are the settings at which the entropy is concave (Hu and Ye, 2006).
        settings["concave"] = (r == 1) | ((r < 1) & (r * s <= 1)) | ((r > 1) & (r * s >= 1))
        orders = np.unique(settings["r"])
        settings["entropy"] = orders.searchsorted(settings["r"])
        if self.whole and total * len(orders) < MAX_POWERS:
            self.powers = screen.power_table(orders, int(total))
        else:
            # Scaling weights by a power of two loses no digits, and keeps their powers in range.
            self.powers, least = np.empty((len(orders), 0)), self.lightest
            self.scale = np.ldexp(1.0, min(-np.frexp(total)[1], 1000))
            self.weighted = True
        span = np.log(total) - np.log(least)
        settings["relative"], settings["absolute"] = screen.margins(settings, span)

    def _room(self) -> Room:
        self.depth = min(int(self.table["max_depth"].max()), self.n_rows)
        n_settings = 2 ** len(self.settings).bit_length() - 1
        size = Size(len(self.folds), self.n_rows, n_settings, self.depth)
        # With a seed, no column is merged: that would change which runs are skipped, and the
        # random draws depend on it.
        merged = self.repetitive & (not self.weighted and self.options.seed is None)
        if self.room and self.room.suits(size, merged):
            return self.room
        entries = self.source if self.in_place else None
        return Room(self.sample, size, merged, entries)

    def _rules(self, output: int, room: Room) -> Rules:
        options = self.options
        self.code = options.caller and options.caller.code  # kept, so that its address stays valid
        return records(
            1,
            Rules,
            output=output,
            weighted=self.weighted,
            fractions=not self.whole or self.total > 2**52,
            scale=self.scale,
            minmax=self.measure.penalty_scale is not None,
            max_features=options.max_features,
            shuffle=options.seed is not None,
            function=self.code.address if self.code else 0,
            of_split=self.measure.of_split,
            row_step=room.row_step,
            column_step=room.column_step,
        )[0]

    def _new_output(self, output: int) -> Output:
        k, n, n_nodes = len(self.sample.classes), len(self.settings), 0
        if output == NODES:
            n_nodes = 2 * self.n_rows // self.settings["min_samples_leaf"][0] + 1
            n_nodes = min(n_nodes, 2 << min(self.depth, 40))
        reached = np.empty((n * (output == LEAVES), len(self.test)), np.int32)
        return Output(
            test=self.test,
            y=self.sample.y[self.test],
            weight=self.sample.weight[self.test],
            order=np.arange(len(self.test)),
            counts=np.zeros(k),
            confusion=np.zeros((len(self.folds) * (output == CONFUSION), k, k, n)),
            reached=reached,
            value=np.empty((n_nodes + reached.size, k)),
            nodes=for_kernel(np.zeros(n_nodes, RECORD)),
        )

    def _explain(self, failure: np.ndarray) -> None:
        """Call the user's criterion in Python where it failed, for the error that it gives."""
        counts = failure[2 : 2 + int(failure[0])]
        i = np.argmax(self.settings["entropy"] == failure[1])
        own = {n: column[i].item() for n, column in _own_values(self.measure, self.table).items()}
        self.measure.call(counts, **own)
        raise ValueError(
            f"the criterion {name_of(self.measure.entropy)} must return one finite number, but "
            f"once compiled it failed on counts = {counts.tolist()}"
        )
