"""What a method sees of a search: a way to score settings. And what it gives back."""

from dataclasses import dataclass, field
from time import perf_counter
from typing import NamedTuple

import numpy as np

from rse.search.scorers import undefined_score
from rse.search.settings import Params, Settings, keys_of, take
from rse.search.sweeps import Sweeper


class Outcome(NamedTuple):
    #: The settings that were tried, in order, a table for each generation.
    generations: list[Settings]
    #: The position among them of the one chosen. None means the first with the best score.
    chosen: int | None = None


@dataclass
class Trials:
    """Scores settings within the user's limits on size, and never scores one twice."""

    sweeper: Sweeper
    max_depth: int | None = None
    min_samples_leaf: int = 1
    seconds: float = 0.0
    _known: dict[bytes, np.ndarray] = field(default_factory=dict)

    def bounded(self, params: Params) -> Settings:
        settings = self.sweeper.complete(params)
        settings["max_depth"] = settings["max_depth"].clip(1, self.max_depth)
        settings["min_samples_leaf"] = settings["min_samples_leaf"].clip(self.min_samples_leaf)
        return settings

    def scores(self, settings: Settings) -> np.ndarray:
        """Settings × folds."""
        keys = keys_of(settings)
        if new := {key: i for i, key in enumerate(keys) if key not in self._known}:
            start = perf_counter()
            scores = self.sweeper(take(settings, np.array(list(new.values()))))
            self.seconds += perf_counter() - start
            if np.isnan(scores).any():
                raise undefined_score(self.sweeper.y, len(self.sweeper.folds))
            self._known.update(zip(new, scores, strict=True))
        return np.array([self._known[key] for key in keys])

    def mean(self, params: Params) -> np.ndarray:
        return fold_mean(self.scores(self.bounded(params)))


def fold_mean(scores: np.ndarray) -> np.ndarray:
    """Rounded, so that the order of a sum cannot break a tie between settings."""
    return scores.mean(axis=1).round(12)
