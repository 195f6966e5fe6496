"""The door."""

from typing import NamedTuple

import numpy as np

from rse.compiled import grower
from rse.compiled.grower import NO_LIMIT
from rse.compiled.memory import for_kernel
from rse.compiled.rows import route
from rse.criterion import TwoTerm
from rse.encoding import Sample
from rse.nodes import RECORD, Nodes
from rse.splits import least_share

_STEP = np.dtype(
    [
        ("low", "f8"),
        ("high", "f8"),
        ("children", "u4", 2),
        ("feature", "u4"),
        ("missing_left", "?"),
    ],
    align=True,
)


class Options(NamedTuple):
    min_weight_fraction_leaf: float = 0.0
    max_features: int = NO_LIMIT
    seed: int | None = None


class Fold(NamedTuple):
    copies: np.ndarray
    weight: np.ndarray
    test: np.ndarray


def supports(measure: TwoTerm) -> bool:
    return measure.entropy is None and measure.second_term is None


def find_leaves(nodes: Nodes, X: np.ndarray) -> np.ndarray:
    steps = np.zeros(len(nodes), _STEP)
    steps["low"] = np.where(nodes.categorical, nodes.threshold, -np.inf)
    steps["high"], steps["missing_left"] = nodes.threshold, nodes.missing_left
    steps["feature"] = np.maximum(nodes.feature, 0)
    steps["children"] = np.where(nodes.is_leaf, np.arange(len(nodes)), [nodes.right, nodes.left]).T
    leaves, X = np.zeros(len(X), np.int64), X.view()
    X.flags.writeable = False  # so that numba compiles one version, not two
    route(X, for_kernel(steps), leaves)
    return leaves


class Grower:
    def __init__(self, sample: Sample) -> None:
        self.sample, self.cells = sample, grower.sort_columns(sample)

    def grow(self, weight: np.ndarray, m: TwoTerm, limits: dict, options: Options) -> Nodes:
        copies = (weight > 0).astype(np.int64)
        setting = grower.make_settings(m.r, m.s, m.lam, m.mu, *limits.values())
        own = grower.Options(m.penalty_scale, least_share(options[0]), *options[1:])
        found, value = grower.grow_nodes(
            self.sample,
            grower.take_cells(self.cells, copies),
            grower.Rows(copies, weight),
            setting,
            own,
        )
        records = np.zeros(len(found), RECORD)
        for name in ("feature", "threshold", "missing_left", "n_rows", "penalty"):
            records[name] = found[name]
        inner = np.flatnonzero(found["left"] >= 0)
        records["parent"][found["left"][inner]] = records["parent"][found["right"][inner]] = inner
        records["parent"][0], records["penalty"][0] = -1, 0
        return Nodes.of(records, value, m.impurity(value), self.sample.columns)

    def count(
        self, folds: list[Fold], t: dict, m: TwoTerm, options: Options, cancelled: list
    ) -> list:
        names = ("r", "s", "lam", "mu", "max_depth", "min_samples_split", "min_samples_leaf")
        settings = grower.make_settings(*(t[name] for name in names))
        uses = [(grower.Rows(f.copies, f.weight), f.test) for f in folds]
        own = grower.Options(m.penalty_scale, least_share(options[0]))
        return list(
            grower.count_confusions(self.sample, self.cells, uses, settings, own, cancelled)
        )
