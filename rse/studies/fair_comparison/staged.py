"""Searches that go in stages, so that a later stage can only add to an earlier one."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rse.search.methods import Method, as_method
from rse.search.optimisers import BUDGET
from rse.search.settings import SIZES, columns_of
from rse.search.trials import Outcome, Trials

#: The second term is tried at this many of the best entropies.
LEADERS = 5
#: Its weights run from ten to this power, up to 1.
LEAST_POWER = -3
_CART_GRID = as_method("CART").grid or {}
#: The depths and leaf sizes that CART tries.
CART_SIZES = {name: list(values) for name, values in _CART_GRID.items() if name in SIZES}


@dataclass(frozen=True, kw_only=True)
class Staged(Method):
    """A search in stages. The best setting of any stage wins, and the earliest on a tie.

    With `size_first`, CART's search fixes the size. Then come random cells of RSE's grid. With
    `second_term`, those get half the budget, and the rest goes on weights for the best of them.
    """

    size_first: bool = False
    second_term: bool = False

    @property
    def tuned(self) -> list[str]:
        names = ["r", "s"]
        if self.second_term:
            names += ["lam", "mu"]
        if self.size_first:
            names += SIZES
        return names

    def search(
        self, trials: Trials, n_evaluations: int | None, optimiser: str, rng: np.random.Generator
    ) -> Outcome:
        budget = n_evaluations or BUDGET
        n_weights = budget // 2 if self.second_term else 0
        cells = as_method("RSE").settings()
        drawn = rng.permutation(len(cells))[: budget - n_weights]
        entropies = cells.iloc[np.sort(drawn)]
        stages = []
        if self.size_first:
            stages += as_method("CART").search(trials, budget, optimiser, rng).generations
            cart = _best(trials, pd.DataFrame(stages[0]), 1)
            entropies = entropies.merge(cart[list(SIZES)], how="cross")
            entropies = pd.concat([cart[entropies.columns], entropies[:-1]])
        stages.append(columns_of(entropies))
        if n_weights:
            leaders = _best(trials, entropies, LEADERS)
            weighted = leaders.iloc[np.arange(n_weights) % len(leaders)]
            lam, mu = 10 ** rng.uniform(LEAST_POWER, 0, (2, n_weights))
            stages.append(columns_of(weighted.assign(lam=lam, mu=mu)))
        return Outcome([trials.bounded(stage) for stage in stages])


@dataclass(frozen=True, kw_only=True)
class EntropyThenSize(Method):
    """RSE's search chooses r and s within these limits. Then CART's sizes are tried with them."""

    max_depth: int | None
    min_samples_leaf: int

    @property
    def tuned(self) -> list[str]:
        return ["r", "s", *SIZES]

    def search(
        self, trials: Trials, n_evaluations: int | None, optimiser: str, rng: np.random.Generator
    ) -> Outcome:
        limited = replace(trials, max_depth=self.max_depth, min_samples_leaf=self.min_samples_leaf)
        (cells,) = as_method("RSE").search(limited, n_evaluations, optimiser, rng).generations
        entropy = _best(limited, pd.DataFrame(cells), 1)
        sized = Method(self.name, grid={**CART_SIZES, "r": entropy.r, "s": entropy.s})
        return sized.search(trials, n_evaluations, optimiser, rng)


def _best(trials: Trials, settings: pd.DataFrame, n: int) -> pd.DataFrame:
    order = np.argsort(-trials.mean(settings), kind="stable")
    return pd.DataFrame(trials.bounded(settings)).iloc[order[:n]]
