"""The way into the compiled grower: sort the columns once, then grow trees on any of the rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from threading import get_ident

import numpy as np

from rse.compiled.jit import DISABLED
from rse.compiled.records import Entry, Step, records
from rse.compiled.room import Room
from rse.compiled.rows import fill_column, route
from rse.compiled.workspace import Fold, Options, Workspace
from rse.criterion import TwoTerm
from rse.encoding import Sample
from rse.nodes import Nodes


def supports(measure: TwoTerm) -> bool:
    """False for a user's penalty, which only the plain grower can call."""
    if DISABLED and (measure.entropy or measure.spread):
        return False
    return measure.second_term is None


def _steps(nodes: Nodes) -> np.ndarray:
    return records(
        len(nodes),
        Step,
        floor=np.where(nodes.categorical, nodes.threshold, -np.inf),
        threshold=nodes.threshold,
        feature=np.maximum(nodes.feature, 0),
        missing_left=nodes.missing_left,
        children=np.where(nodes.is_leaf, np.arange(len(nodes)), [nodes.right, nodes.left]).T,
    )


def find_leaves(nodes: Nodes, X: np.ndarray) -> np.ndarray:
    """The leaf of each encoded row."""
    if "steps" not in vars(nodes):  # cached from here, since Nodes must not import this module
        vars(nodes)["steps"] = _steps(nodes)
    leaves = np.zeros(len(X), np.int64)
    X = X.view()
    X.flags.writeable = False  # so that numba compiles one version, not two
    route(X, vars(nodes)["steps"], leaves)
    return leaves


@dataclass
class Grower:
    """A sample with its columns sorted. With `once`, one tree overwrites them, to save memory."""

    sample: Sample
    once: bool = False

    def __post_init__(self) -> None:
        X, y = self.sample.X, self.sample.y
        if len(self.sample.classes) > 2**16:
            raise ValueError(f"y has {len(self.sample.classes):,} classes; the limit is 65,536")
        self._sorted = records(X.shape[::-1], Entry)
        run = np.empty(len(y), np.int64)
        n_values = [
            fill_column(x, np.argsort(x), y, entries, run)
            for x, entries in zip(map(np.array, X.T), self._sorted, strict=True)
        ]
        self._repetitive = np.array(n_values) <= len(y) / 2
        # Each thread keeps its working arrays, as allocating takes longer than a small tree does.
        self._rooms: dict[int, Room | None] = {}

    def grow(
        self, weight: np.ndarray, measure: TwoTerm, limits: Mapping[str, int], options: Options
    ) -> Nodes:
        """One tree, on the rows of positive `weight`."""
        setting = {name: getattr(measure, name) for name in ("r", "s", "lam", "mu")}
        settings = {name: np.array([value]) for name, value in {**setting, **limits}.items()}
        fold = Fold((weight > 0).astype(np.int64), weight, np.arange(0))
        space = self.on([fold], measure, options)
        space.room = self._rooms.pop(get_ident(), None)
        nodes = space.nodes(settings)
        self._rooms[get_ident()] = space.room
        return nodes

    def on(self, folds: list[Fold], measure: TwoTerm, options: Options) -> Workspace:
        """A workspace that grows these folds' trees. `measure` gives what all settings share."""
        return Workspace(
            self.sample, self._sorted, self._repetitive, folds, measure, options, self.once
        )
