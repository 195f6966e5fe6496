"""Algorithm 1 compiled with numba, for one setting or for many at once.

This is its one door: a sample and settings go in, and Nodes or counts come out.
"""

from rse.compiled.door import Grower, find_leaves, supports
from rse.compiled.workspace import NO_LIMIT, OWN, Fold, Options, Workspace

__all__ = ["NO_LIMIT", "OWN", "Fold", "Grower", "Options", "Workspace", "find_leaves", "supports"]
