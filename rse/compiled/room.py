"""Allocate the arrays of `rse.compiled.memory`. `rse.compiled` explains the terms."""

from typing import NamedTuple

import numpy as np

from rse.compiled.memory import Data, Levels, Pool, Scan, Walk
from rse.compiled.records import Column, Entry, Task, dtype_of, for_kernel, records
from rse.encoding import Sample

#: The pool's first size, in candidates. A few thousand let its arrays fit the processor's cache.
POOL_SIZE = 2048


class Size(NamedTuple):
    n_roots: int
    n_rows: int  # in the largest fold
    n_settings: int
    depth: int


class Room:
    """All the arrays that a walk works in. One walk after another can reuse them.

    `merged` marks the columns whose entries of equal value and class are joined. If the sample's
    sorted `entries` are given, the walk overwrites them instead of working on a copy.
    """

    def __init__(
        self, sample: Sample, size: Size, merged: np.ndarray, entries: np.ndarray | None
    ) -> None:
        self.size = size
        self.merged = merged
        self.n_classes = len(sample.classes)
        X = sample.X if sample.X.flags.forc else sample.X.copy()
        self.row_step, self.column_step = (step // X.itemsize for step in X.strides)
        flat = X.ravel("K")
        flat.flags.writeable = False  # so that numba compiles one version, not two
        # Copies of a node's rows nest only log₂(settings) deep, as `divide.branch` explains.
        shape = (X.shape[1], max(len(X), size.n_rows * size.n_settings.bit_length()))
        self.data = Data(
            X=flat,
            weight=np.empty(len(X)),
            rows=np.empty(shape[1], np.uint32),
            entries=for_kernel(np.empty(shape, dtype_of(Entry))) if entries is None else entries,
            lengths=np.empty(shape, np.int32),
            entry_of=np.empty((len(X), merged.sum()), np.uint32),
            columns=records(
                X.shape[1],
                Column,
                categorical=sample.columns.categorical,
                merged=np.where(merged, merged.cumsum() - 1, -1),
            ),
            powers=np.empty((1, 0)),
        )
        n_tasks = size.n_roots + size.n_settings + size.depth + 4
        self.walk = Walk(
            tasks=records(n_tasks, Task),
            counts=np.empty((n_tasks, 2, self.n_classes)),
            path=records(size.depth, Task),
            ids=np.empty(size.n_settings * (min(size.depth, size.n_settings) + 2), np.int32),
            choice=np.zeros(size.n_settings, int),
            chosen=np.zeros(size.n_settings, int),
            latest=np.empty(self.n_classes, int),
            moved=np.zeros(len(X) + self.data.entry_of.size, np.int16),
            spare_entries=records(size.n_rows + 1, Entry),
            spare_rows=np.empty(size.n_rows + 1, np.uint32),
        )
        self.n_slots = sum(
            len(levels) + 1 for levels in sample.columns.levels if levels is not None
        )
        self.scan = Scan.of(size.n_rows, X.shape[1], self.n_classes)
        self.levels = Levels.of(self.n_slots, self.n_classes)
        self.new_pool(POOL_SIZE + 2 * self.n_slots)

    def suits(self, size: Size, merged: np.ndarray) -> bool:
        enough = all(has >= needs for has, needs in zip(self.size, size, strict=True))
        return enough and np.array_equal(merged, self.merged)

    def new_pool(self, n_candidates: int) -> None:
        self.pool = Pool.of(n_candidates, self.n_classes, self.n_slots)
