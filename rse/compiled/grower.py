"""The Python side of the compiled grower: sort once, then fit or sweep any rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rse.compiled import memory, screen
from rse.compiled.memory import Data, Test, Walk, for_kernel, records
from rse.compiled.rows import fill_column, select_rows
from rse.compiled.walk import DONE, PAUSED, POOL_FULL, advance
from rse.encoding import Sample

#: Candidates per block. A few thousand keep the screen's arrays in the cache.
POOL_SIZE = 2048
#: The largest table of powers; past it, or with fractional weights, they are computed.
MAX_POWERS = 2**22
NO_LIMIT = 2**31 - 1


@dataclass(frozen=True)
class Options:
    """What all the settings of one walk have in common."""

    penalty_scale: str | None = "minmax"
    min_weight_fraction_leaf: float = 0.0
    max_features: int = NO_LIMIT
    #: With a seed, each node draws its columns in a random order.
    seed: int | None = None


class Rows(NamedTuple):
    """Training rows: how many copies there are of each row of the sample, and its weight."""

    copies: np.ndarray
    weight: np.ndarray

    @property
    def total(self) -> float:
        return (self.weight * self.copies).sum()


def make_settings(r: Any, s: Any, lam: Any, mu: Any, depth: Any, split: Any, leaf: Any) -> Any:
    """Pack numbers, or arrays of them, as the kernels read them."""
    fields = {"r": r, "b": (1 - r) * s, "lam": lam, "mu": mu}
    fields |= {"max_depth": depth, "min_split": split, "min_leaf": leaf}
    # Where E is concave in p (Hu and Ye, 2006).
    fields["concave"] = (r == 1) | ((r < 1) & (r * s <= 1)) | ((r > 1) & (r * s >= 1))
    settings = np.zeros(np.size(r), memory.SETTING)
    for name, value in fields.items():
        settings[name] = value
    return settings


def sort_columns(sample: Sample) -> Any:
    """Each column's cells in rising order, with missing values last."""
    cells, run = np.empty(sample.X.shape[::-1], memory.CELL), np.empty(len(sample.y), np.int64)
    for feature, column in enumerate(cells):
        x = np.array(sample.X[:, feature])
        fill_column(x, np.argsort(x), sample.y, for_kernel(column), run)
    return cells


def take_cells(cells: Any, copies: np.ndarray) -> Any:
    """The cells of some rows, still sorted."""
    target = np.empty((len(cells), int(copies.sum()) + 1), memory.CELL)
    select_rows(for_kernel(cells), copies, for_kernel(target))
    return target


def grow_nodes(
    sample: Sample, cells: Any, rows: Rows, setting: Any, options: Options
) -> tuple[Any, np.ndarray]:
    """Grow one tree, reordering `cells`. Returns its nodes and their class weights."""
    grower = _Grower(sample, [rows], setting, options)
    room = min(2 * grower.n_rows // setting["min_leaf"][0] + 1, 2 << min(grower.depth, 40))
    nodes, value = records(room, memory.NODE), np.zeros((room, len(sample.classes)))
    n_nodes = grower.run(cells, rows, _test(sample, np.arange(0), 0), nodes, value, [False])
    return nodes[:n_nodes], value[:n_nodes] / grower.scale


def count_confusions(
    sample: Sample,
    cells: Any,
    folds: list[tuple[Rows, np.ndarray]],
    settings: Any,
    options: Options,
    cancelled: list[bool],
) -> Iterator[np.ndarray]:
    """For each fold, classify its test rows with every tree: settings × true × predicted."""
    grower = _Grower(sample, [rows for rows, _ in folds], settings, options)
    # `walk.branch` explains why this is room enough for the copies.
    room = np.empty((len(cells), grower.n_rows * len(settings).bit_length() + 1), memory.CELL)
    nodes, value = records(0, memory.NODE), np.zeros((0, 0))
    for rows, test_rows in folds:
        select_rows(for_kernel(cells), rows.copies, for_kernel(room))
        test = _test(sample, test_rows, len(settings))
        grower.run(room, rows, test, nodes, value, cancelled)
        if cancelled[0]:
            return
        yield test.confusion.T


def _test(sample: Sample, rows: np.ndarray, n_settings: int) -> Test:
    k = len(sample.classes)
    X, order = np.ascontiguousarray(sample.X[rows]), np.arange(len(rows))
    return Test(
        X, sample.y[rows], sample.weight[rows], order, np.zeros(k), np.zeros((k, k, n_settings))
    )


class _Grower:
    """Tables and working memory for some settings, shared by several sets of training rows."""

    def __init__(self, sample: Sample, uses: list[Rows], settings: Any, options: Options) -> None:
        self.options, self.settings = options, settings.copy()
        self.categorical = sample.columns.categorical
        self.n_rows, self.n_classes = max(int(u.copies.sum()) for u in uses), len(sample.classes)
        self.n_slots = sum(len(named) + 1 for named in sample.columns.levels if named is not None)
        self.depth, n = min(int(settings["max_depth"].max()), self.n_rows), len(settings)
        self._prepare_screen(uses)

        choice, chosen = np.zeros((2, n), np.int64)
        self.walk = Walk(
            records(n + self.depth + 4, memory.TASK),
            np.empty(n * (min(self.depth, n) + 2), np.int32),
            choice,
            chosen,
            np.zeros(len(sample.y), np.uint8),
            records(self.n_rows + 1, memory.CELL),
        )
        self.scan = memory.new_scan(self.n_rows, len(self.categorical), self.n_classes)
        self.levels = memory.new_levels(self.n_slots, self.n_classes)
        self.pool = memory.new_pool(POOL_SIZE + 2 * self.n_slots, self.n_classes, self.n_slots)

    def _prepare_screen(self, uses: list[Rows]) -> None:
        settings, total = self.settings, max(use.total for use in uses)
        weights = np.concatenate([use.weight[use.copies > 0] for use in uses])
        orders, settings["powers"] = np.unique(settings["r"], return_inverse=True)
        if (weights == np.floor(weights)).all() and total * len(orders) < MAX_POWERS:
            self.powers, self.scale, least = screen.power_table(orders, int(total)), 1.0, 1.0
        else:
            # A power of two changes no digit, and keeps the screen's powers in range.
            self.powers, least = np.empty((len(orders), 0)), weights.min()
            self.scale = np.ldexp(1.0, min(-np.frexp(total)[1], 1000))
        self.weighted = self.scale != 1 or (weights != 1).any()
        settings["relative"], settings["absolute"] = screen.margins(
            settings, span=np.log(total) - np.log(least)
        )

    def run(
        self,
        cells: Any,
        rows: Rows,
        test: Test,
        nodes: Any,
        value: np.ndarray,
        cancelled: list[bool],
    ) -> int:
        """Walk the trees of one set of rows. Returns the number of nodes recorded."""
        options, n_settings = self.options, len(self.settings)
        columns = records(len(cells), memory.COLUMN)
        columns["categorical"] = self.categorical
        data = Data(for_kernel(cells), rows.weight * self.scale, columns, self.powers)

        state = records(1, memory.STATE)
        state["weighted"], state["recording"], state["n_tasks"] = self.weighted, len(nodes) > 0, 1
        state["min_weight"] = options.min_weight_fraction_leaf * rows.total * self.scale
        state["minmax"], state["max_features"] = bool(options.penalty_scale), options.max_features
        state["min_leaf"] = self.settings["min_leaf"].min()
        state["shuffle"], state["seed"] = options.seed is not None, options.seed or 1

        root = self.walk.tasks[:1]
        root[:] = 0
        root["stop"] = root["free_cells"] = rows.copies.sum()
        root["last"] = root["free_ids"] = n_settings
        root["test_stop"] = len(test.rows)
        self.walk.ids[:n_settings] = np.arange(n_settings)

        status = PAUSED
        while status != DONE and not cancelled[0]:
            if status == POOL_FULL:
                self.pool = memory.new_pool(2 * len(self.pool.rows), self.n_classes, self.n_slots)
            status = advance(
                data, for_kernel(self.settings), self.walk, self.scan, self.pool, self.levels,
                test, nodes, value, state,
            )  # fmt: skip
        return int(state["n_nodes"][0])
