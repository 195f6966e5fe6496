"""A method is a criterion, the parameters to tune, and a way to tune them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rse.search import auto, optimisers
from rse.search.settings import SIZES, Settings, columns_of, grid
from rse.search.trials import Outcome, Trials

#: The paper limits the size of its trees, but does not say how. This is our reading.
DEFAULT_LIMITS = {"max_depth": 15, "min_samples_leaf": 3}
STEPS = np.arange(1, 101) / 10
_LEAST = 1e-3  # of its range: r and s lie in (0, 10], without 0


@dataclass(frozen=True)
class Method:
    """What `RSESearchCV` and `compare` tune, and how.

    Parameters
    ----------
    name : str
    criterion, penalty, spread
        As in `RSETreeClassifier`.
    grid : {parameter: values}
        Every combination is tried. A parameter is one of r, s, lam, mu, max_depth,
        min_samples_split and min_samples_leaf, or one of the functions' own. Where a name is
        both, it is the function's.
    bounds : {parameter: (low, high)}
        These are left to an optimiser. Each point that it tries is crossed with `grid`.
    """

    name: str
    _: KW_ONLY
    criterion: str | Callable[..., float] = "rs"
    penalty: Callable[..., float] | None = None
    spread: Callable[..., float] | None = None
    grid: Mapping[str, Iterable] | None = None
    bounds: Mapping[str, tuple[float, float]] | None = None
    #: The file and the variable that it was read from, if it was.
    origin: str = field(default="", init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name:
            raise ValueError(f"a method's first argument is its name, not {self.name!r}")
        axes = {name: [v] if np.isscalar(v) else list(v) for name, v in (self.grid or {}).items()}
        object.__setattr__(self, "grid", axes or None)
        if empty := [name for name, values in axes.items() if not values]:
            raise ValueError(f"grid has no values for {empty}")
        for name, ends in (self.bounds or {}).items():
            if np.shape(ends) != (2,) or not -np.inf < ends[0] <= ends[1] < np.inf:
                raise ValueError(f"the bounds of {name} must be (low, high), not {ends!r}")
            if name in axes:
                raise ValueError(f"{name} is in both grid and bounds")
        if self.spread is not None and "lam" not in self.tuned:
            raise ValueError(
                "lam weighs a spread, and is 0 by default; tune lam, or give it a value in grid"
            )

    @property
    def functions(self) -> dict:
        """The tree's arguments that say how a split is scored."""
        return {"criterion": self.criterion, "penalty": self.penalty, "spread": self.spread}

    @property
    def tuned(self) -> list[str]:
        return [*(self.grid or ()), *(self.bounds or ())]

    @property
    def tunes_size(self) -> bool:
        return any(name in SIZES for name in self.tuned)

    def limits(self, limits: Mapping[str, Any] = DEFAULT_LIMITS) -> dict[str, Any]:
        """Those of a study's limits on size that apply: each one that this method does not set."""
        return {name: value for name, value in limits.items() if name not in self.tuned}

    def settings(self) -> pd.DataFrame:
        """The grid's settings, in order."""
        return grid(**self.grid) if self.grid else pd.DataFrame(index=[0])

    def search(
        self, trials: Trials, n_evaluations: int | None, optimiser: str, rng: np.random.Generator
    ) -> Outcome:
        fixed = self.settings()
        if not (bounds := self._free(trials)):
            params = pd.DataFrame(trials.bounded(fixed)).drop_duplicates()
            drawn = np.sort(rng.permutation(params.index)[:n_evaluations])
            return Outcome([columns_of(fixed.loc[drawn])])
        crossed = columns_of(fixed) if self.grid else {}

        def decode(genes: np.ndarray) -> Settings:
            values = {name: np.tile(column, len(genes)) for name, column in crossed.items()}
            for gene, (name, (low, high)) in zip(genes.T, bounds.items(), strict=True):
                gene = gene.clip(_LEAST) if name in ("r", "s") and low == 0 else gene
                value = (low + gene * (high - low)).repeat(len(fixed))
                values[name] = value.round() if name in SIZES else value
            return values

        def fitness(genes: np.ndarray) -> np.ndarray:
            return trials.mean(decode(genes)).reshape(len(genes), -1).max(axis=1)

        budget = max(1, (n_evaluations or optimisers.BUDGET) // len(fixed))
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
