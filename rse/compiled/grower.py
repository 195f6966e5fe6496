"""The Python side of the compiled grower: sort once, then fit or sweep any rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rse.compiled import memory, screen
from rse.compiled.memory import Data, Test, Walk, for_kernel, records
from rse.compiled.rows import fill_column, select_rows
from rse.compiled.walk import DONE, POOL_FULL, advance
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


def take_cells(cells: Any, copies: np.ndarray, n_settings: int = 1) -> Any:
    """The cells of some rows, with room for the copies that a walk makes."""
    room = int(copies.sum()) * n_settings.bit_length() + 1
    target = np.empty((len(cells), room), memory.CELL)
    select_rows(for_kernel(cells), copies, for_kernel(target))
    return target


def grow_nodes(
    sample: Sample,
    cells: Any,
    copies: np.ndarray,
    weight: np.ndarray,
    setting: Any,
    options: Options,
) -> tuple[Any, np.ndarray]:
    """Grow one tree, reordering `cells`. Returns its nodes and their class weights."""
    n_rows, n_classes = int(copies.sum()), len(sample.classes)
    room = min(2 * n_rows // setting["min_leaf"][0] + 1, 2 << min(int(setting["max_depth"][0]), 40))
    nodes, value = records(room, memory.NODE), np.zeros((room, n_classes))
    test = _test(sample, np.arange(0), 0)
    n_nodes = _walk(sample, cells, copies, weight, setting, options, test, nodes, value, [False])
    return nodes[:n_nodes], value[:n_nodes].copy()


def count_confusions(
    sample: Sample,
    cells: Any,
    copies: np.ndarray,
    weight: np.ndarray,
    test_rows: np.ndarray,
    settings: Any,
    options: Options,
    cancelled: list[bool],
) -> np.ndarray:
    """Classify `test_rows` with every setting's tree: settings × true × predicted."""
    test = _test(sample, test_rows, len(settings))
    cells = take_cells(cells, copies, len(settings))
    nodes, value = records(0, memory.NODE), np.zeros((0, 0))
    _walk(sample, cells, copies, weight, settings, options, test, nodes, value, cancelled)
    return test.confusion.T


def _test(sample: Sample, rows: np.ndarray, n_settings: int) -> Test:
    k = len(sample.classes)
    X, order = np.ascontiguousarray(sample.X[rows]), np.arange(len(rows))
    return Test(
        X, sample.y[rows], sample.weight[rows], order, np.zeros(k), np.zeros((k, k, n_settings))
    )


def _walk(
    sample: Sample,
    cells: Any,
    copies: np.ndarray,
    weight: np.ndarray,
    settings: Any,
    options: Options,
    test: Test,
    nodes: Any,
    value: np.ndarray,
    cancelled: list[bool],
) -> int:
    """Allocate the working memory and run the walk. Returns the number of nodes recorded."""
    n_rows, n_classes, n_settings = int(copies.sum()), len(sample.classes), len(settings)
    n_slots = sum(len(levels) + 1 for levels in sample.columns.levels if levels is not None)
    used, total = weight[copies > 0], (weight * copies).sum()

    settings, scale = settings.copy(), 1.0
    orders, settings["powers"] = np.unique(settings["r"], return_inverse=True)
    if not (used % 1).any() and total * len(orders) < MAX_POWERS:
        powers, least = screen.power_table(orders, int(total)), 1.0
    else:
        # A power of two changes no digit, and keeps the screen's powers in range.
        powers, scale = np.empty((len(orders), 0)), np.ldexp(1.0, -np.frexp(total)[1])
        least = used.min()
    settings["relative"], settings["absolute"] = screen.margins(
        *(settings[name] for name in ("r", "b", "lam", "mu")),
        span=np.log(total) - np.log(least),  # type: ignore[misc]
    )
    columns = np.zeros(len(cells), memory.COLUMN)
    columns["categorical"] = sample.columns.categorical
    data = Data(for_kernel(cells), weight * scale, for_kernel(columns), powers)

    state = np.zeros(1, memory.STATE)
    state["weighted"], state["recording"] = scale != 1 or (used != 1).any(), len(nodes) > 0
    state["min_weight"] = options.min_weight_fraction_leaf * total * scale
    state["minmax"], state["max_features"] = bool(options.penalty_scale), options.max_features
    state["shuffle"], state["seed"] = options.seed is not None, options.seed or 1
    state["n_tasks"] = 1

    depth = min(int(settings["max_depth"].max()), n_rows)
    tasks = np.zeros(n_settings + depth + 4, memory.TASK)
    tasks["stop"][0] = tasks["free_cells"][0] = n_rows
    tasks["last"][0] = tasks["free_ids"][0] = n_settings
    tasks["test_stop"][0] = len(test.rows)
    ids = np.empty(n_settings * (min(depth, n_settings) + 2), np.int32)
    ids[:n_settings] = np.arange(n_settings)
    choice, chosen = np.zeros((2, n_settings), np.int64)
    side, spare = np.zeros(len(weight), np.uint8), records(n_rows + 1, memory.CELL)
    walk = Walk(for_kernel(tasks), ids, choice, chosen, side, spare)

    scan = memory.new_scan(n_rows, len(cells), n_classes)
    levels = memory.new_levels(n_slots, n_classes)
    size, status = POOL_SIZE + 2 * n_slots, POOL_FULL
    while status != DONE and not cancelled[0]:
        if status == POOL_FULL:
            pool, size = memory.new_pool(size, n_classes, n_slots), 2 * size
        status = advance(
            data, for_kernel(settings), walk, scan, pool, levels, test, nodes, value,
            for_kernel(state),
        )  # fmt: skip
    value[: state["n_nodes"][0]] /= scale
    return int(state["n_nodes"][0])
