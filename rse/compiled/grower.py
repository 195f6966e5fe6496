"""The way into the compiled grower: sort the columns once, then grow trees on any of the rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from threading import get_ident

import numpy as np

from rse.compiled.buffers import Buffers
from rse.compiled.jit import DISABLED
from rse.compiled.records import Entry, TreeNode, records
from rse.compiled.rows import descend, fill_column
from rse.compiled.workspace import Fold, Options, Workspace
from rse.criterion import TwoTerm
from rse.encoding import Sample
from rse.nodes import Nodes


def supports(measure: TwoTerm) -> bool:
    """False for a user's penalty, which only the plain grower can call."""
    if DISABLED and (measure.entropy or measure.spread):
        return False
    return measure.second_term is None


def _as_records(nodes: Nodes) -> np.ndarray:
    return records(
        len(nodes),
        TreeNode,
        floor=np.where(nodes.categorical, nodes.threshold, -np.inf),
        threshold=nodes.threshold,
        feature=np.maximum(nodes.feature, 0),
        missing_left=nodes.missing_left,
        children=np.where(nodes.is_leaf, np.arange(len(nodes)), [nodes.right, nodes.left]).T,
    )


def find_leaves(nodes: Nodes, X: np.ndarray) -> np.ndarray:
    """The leaf of each encoded row."""
    if "as_records" not in vars(nodes):  # cached from here, as Nodes must not import this module
        vars(nodes)["as_records"] = _as_records(nodes)
    leaves = np.zeros(len(X), np.int64)
    X = X.view()
    X.flags.writeable = False  # so that numba compiles one version, not two
    descend(X, vars(nodes)["as_records"], leaves)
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
        self._entries = records(X.shape[::-1], Entry)
        spare = np.empty(len(y), np.int64)
        n_values = [
            fill_column(x, np.argsort(x), y, entries, spare)
            for x, entries in zip(map(np.array, X.T), self._entries, strict=True)
        ]
        self._repetitive = np.array(n_values) <= len(y) / 2
        # Each thread keeps its buffers, as allocating them takes longer than a small tree does.
        self._buffers: dict[int, Buffers | None] = {}

    def grow(
        self, weight: np.ndarray, measure: TwoTerm, limits: Mapping[str, int], options: Options
    ) -> Nodes:
        """One tree, on the rows of positive `weight`."""
        setting = {name: getattr(measure, name) for name in ("r", "s", "lam", "mu")}
        table = {name: np.array([value]) for name, value in {**setting, **limits}.items()}
        fold = Fold((weight > 0).astype(np.int64), weight, np.arange(0))
        workspace = self.on([fold], measure, options)
        workspace.buffers = self._buffers.pop(get_ident(), None)
        nodes = workspace.nodes(table)
        self._buffers[get_ident()] = workspace.buffers
        return nodes

    def on(self, folds: list[Fold], measure: TwoTerm, options: Options) -> Workspace:
        """A workspace that grows these folds' trees. `measure` gives what all settings share."""
        return Workspace(
            self.sample, self._entries, self._repetitive, folds, measure, options, self.once
        )
