"""A method is a kind of tree, the parameters to tune, and a way to tune them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rse.search import auto, optimisers
from rse.search.in_turn import grows_in_python
from rse.search.settings import ARGUMENTS, SIZES, Settings, columns_of, grid, keys_of
from rse.search.trials import Outcome, Trials

#: The paper limits the size of its trees, but does not say how. This is our reading.
DEFAULT_LIMITS = {"max_depth": 15, "min_samples_leaf": 3}
STEPS = np.arange(1, 101) / 10
_LEAST = 1e-3  # of its range: r and s lie in (0, 10], without 0
_WHOLE_NUMBERS = (*SIZES, "max_leaf_nodes")


class Origin(NamedTuple):
    #: "FILE.py:NAME", with the file's full path.
    place: str
    #: Of that file, and of the files beside it that it imports.
    checksum: str


@dataclass(frozen=True, init=False)
class Method:
    """A tree, and what `RSESearchCV` and `compare` are to tune in it.

    Parameters
    ----------
    name : str
    grid : {parameter: values}
        Every combination is tried. A parameter is any argument of `RSETreeClassifier`, or one of
        its functions' own. Where a name is both, it is the function's.
    bounds : {parameter: (low, high)}
        These are left to an optimiser. Each point that it tries is crossed with `grid`.
    **arguments
        Any arguments of `RSETreeClassifier` that are not tuned, such as `criterion`,
        `choose_split` or `penalty_scale`. They take the place of a search's or a comparison's.

    Examples
    --------
    >>> import rse
    >>> pruned = rse.Method("pruned", grid={"ccp_alpha": [0.01, 0.4]}, class_weight="balanced")
    >>> search = rse.RSESearchCV(pruned, cv=5, random_state=0).fit(*rse.load_dataset("Iris"))
    >>> search.best_params_["ccp_alpha"]
    0.01
    """

    name: str
    _: KW_ONLY
    grid: Mapping[str, Iterable] | None = None
    bounds: Mapping[str, tuple[float, float]] | None = None
    #: The `arguments`.
    fixed: dict[str, Any] = field(default_factory=dict)
    #: Where it was read from, if that was a file.
    origin: Origin | None = field(default=None, init=False, repr=False, compare=False)

    def __init__(
        self,
        name: str,
        *,
        grid: Mapping[str, Iterable] | None = None,
        bounds: Mapping[str, tuple[float, float]] | None = None,
        **arguments: Any,
    ) -> None:
        fixed = arguments.pop("fixed", {}) | arguments  # dataclasses.replace passes them as one
        vars(self).update(name=name, grid=grid, bounds=bounds, fixed=fixed)
        self.__post_init__()

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name:
            raise ValueError(f"a method's first argument is its name, not {self.name!r}")
        if unknown := [name for name in self.fixed if name not in ARGUMENTS]:
            raise TypeError(
                f"the tree has no argument {unknown[0]!r}. If it is a parameter of your function, "
                "give it in grid or in criterion_params"
            )
        axes = {name: [v] if np.isscalar(v) else list(v) for name, v in (self.grid or {}).items()}
        object.__setattr__(self, "grid", axes or None)
        if empty := [name for name, values in axes.items() if not values]:
            raise ValueError(f"grid has no values for {empty}")
        for name, ends in (self.bounds or {}).items():
            if np.shape(ends) != (2,) or not -np.inf < ends[0] <= ends[1] < np.inf:
                raise ValueError(f"the bounds of {name} must be (low, high), not {ends!r}")
            if name in axes:
                raise ValueError(f"{name} is in both grid and bounds")
        if twice := [name for name in self.tuned if name in self.fixed]:
            raise ValueError(f"{twice[0]} is both fixed and tuned")
        if self.fixed.get("spread") and not self.sets("lam"):
            raise ValueError("lam weighs a spread, and is 0 by default; tune lam, or fix its value")

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Up to release 2.0.0, a method had three of the tree's arguments, as attributes."""
        names = state.keys() & {"criterion", "penalty", "spread"}
        fixed = {name: state.pop(name) for name in sorted(names)}
        vars(self).update({"fixed": fixed} | state)

    @property
    def tuned(self) -> list[str]:
        return [*(self.grid or ()), *(self.bounds or ())]

    @property
    def tunes_size(self) -> bool:
        return any(name in SIZES for name in self.tuned)

    @property
    def is_slow(self) -> bool:
        """Whether any of its trees need the plain grower."""
        axes = (self.grid or {}).items()
        choices = [self.fixed | {name: value} for name, values in axes for value in values]
        return any(map(grows_in_python, [self.fixed, *choices]))

    def sets(self, name: str) -> bool:
        return name in self.fixed or name in self.tuned

    def limits(self, limits: Mapping[str, Any] = DEFAULT_LIMITS) -> dict[str, Any]:
        """Those of a study's limits on size that apply: each one that this method does not set."""
        return {name: value for name, value in limits.items() if not self.sets(name)}

    def n_settings(self, n_evaluations: int | None) -> int:
        """About how many settings its search tries."""
        n_cells = len(self.settings())
        if self.bounds:
            return max(n_cells, n_evaluations or optimisers.BUDGET)
        return min(n_cells, n_evaluations or n_cells)

    def settings(self) -> pd.DataFrame:
        """The grid's settings, in order."""
        return grid(**self.grid) if self.grid else pd.DataFrame(index=[0])

    def search(
        self, trials: Trials, n_evaluations: int | None, optimiser: str, rng: np.random.Generator
    ) -> Outcome:
        cells = self.settings()
        if not (bounds := self._free(trials)):
            is_repeat = pd.Series(keys_of(trials.bounded(cells))).duplicated()
            drawn = np.sort(rng.permutation(np.flatnonzero(~is_repeat))[:n_evaluations])
            return Outcome([columns_of(cells.loc[drawn])])
        crossed = columns_of(cells) if self.grid else {}

        def decode(genes: np.ndarray) -> Settings:
            values = {name: np.tile(column, len(genes)) for name, column in crossed.items()}
            for gene, (name, (low, high)) in zip(genes.T, bounds.items(), strict=True):
                gene = gene.clip(_LEAST) if name in ("r", "s") and low == 0 else gene
                value = (low + gene * (high - low)).repeat(len(cells))
                values[name] = value.round() if name in _WHOLE_NUMBERS else value
            return values

        def fitness(genes: np.ndarray) -> np.ndarray:
            return trials.mean(decode(genes)).reshape(len(genes), -1).max(axis=1)

        budget = max(1, (n_evaluations or optimisers.BUDGET) // len(cells))
        generations = optimisers.OPTIMISERS[optimiser](fitness, len(bounds), budget, rng)
        return Outcome([decode(genes) for genes in generations])

    def n_repeats(self, n_rows: int, n_folds: int) -> int:
        """How many times to shuffle and cut the rows, where the user gives only a number."""
        return 1

    def _free(self, trials: Trials) -> dict[str, tuple[float, float]]:
        """A weight of the second term with no column of its kind stays 0 (Section 4.2.2)."""
        categorical = trials.sweeper.sample.columns.categorical
        idle = {"lam": categorical.all(), "mu": not categorical.any()}
        return {
            name: ends
            for name, ends in (self.bounds or {}).items()
            if name in trials.sweeper.own or not idle.get(name)
        }


class _Auto(Method):
    @property
    def tuned(self) -> list[str]:
        return [*auto.CRITERIA, *SIZES]

    def search(
        self, trials: Trials, n_evaluations: int | None, optimiser: str, rng: np.random.Generator
    ) -> Outcome:
        return auto.choose(trials, rng)

    def n_repeats(self, n_rows: int, n_folds: int) -> int:
        return auto.n_repeats(n_rows, n_folds)


_SIZE_GRID: dict[str, list] = {
    "max_depth": [1, 2, 3, 4, 5, 6, 8, 10, 15, None],
    "min_samples_leaf": [20, 10, 5, 3, 1],
}
BUILT_IN = (
    Method("GN", grid={"r": [2.0]}),
    Method("SE", grid={"r": [1.0]}),
    Method("TE", grid={"r": STEPS}),
    Method("RSE", grid={"r": STEPS, "s": STEPS}),
    Method("RSEIM", bounds={"r": (0, 10), "s": (0, 10), "lam": (0, 1), "mu": (0, 1)}),
    Method("CART", grid={**_SIZE_GRID, "r": [2.0, 1.0]}),
    _Auto("auto"),
)
#: The paper's methods, from the narrowest to the widest.
METHODS = tuple(method.name for method in BUILT_IN[:5])


def as_method(method: str | Method) -> Method:
    """A method, or the built-in one of that name, in any letter case."""
    known = {each.name.lower(): each for each in BUILT_IN}
    if isinstance(method, Method):
        return method
    if str(method).lower() not in known:
        raise ValueError(f"method must be a Method or one of {list(known)}, not {method!r}")
    return known[method.lower()]
