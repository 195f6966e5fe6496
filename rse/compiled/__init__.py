"""Algorithm 1 compiled with numba, for one setting or for many at once.

The way in is `Grower`: a sample and settings go in, and Nodes or counts come out. README.md, in
this folder, follows one node through the modules. They share these terms:

setting  One choice of r, s, λ, μ and the limits on a tree's size. Each setting has its own tree.
walk     One depth-first pass that grows the trees of all the settings together.
task     An item on the walk's stack: a node to visit or split, with the settings that reach it.
entry    An item of a sorted column: one row or, in a merged column, rows of one value and class.
pool     The candidate splits of the current node, with the class counts of their children.
screen   A fast, approximate scoring of the pool, which leaves a shortlist to be scored exactly.
slot     The place in `Levels` of one level (value) of a categorical column.
run      Neighbouring entries of a sorted column that all have the same class.
label    A class's number in the whole sample. `k` numbers only the classes that a node holds.
kernel   A function that numba compiles.
"""

from rse.compiled.functions import OWN, NotCompiled
from rse.compiled.grower import Grower, find_leaves, supports
from rse.compiled.workspace import NO_LIMIT, Fold, Options, Workspace

__all__ = [
    "NO_LIMIT",
    "OWN",
    "Fold",
    "Grower",
    "NotCompiled",
    "Options",
    "Workspace",
    "find_leaves",
    "supports",
]
