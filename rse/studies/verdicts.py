"""Notebook 12: the three rules that turn measurements into a verdict on a claim."""

import numpy as np
from numpy.typing import ArrayLike

#: Two values agree if they are within this many percentage points. That is about the standard
#: error of a ten-fold mean on the smaller datasets.
TOLERANCE = 3
#: The main study's answers, as verdicts.
OF_ANSWER = {"yes": "reproduced", "no": "not reproduced", "inconclusive": "inconclusive"}


def of_mean(low: float, high: float, side: str, mark: float) -> str:
    """On a claim that a mean is "above" or "below" a mark, from the ends of its interval."""
    ends = np.array([low, high])
    agrees = {"above": ends > mark, "below": ends < mark}[side]
    if agrees.all():
        return "reproduced"
    return "inconclusive" if agrees.any() else "not reproduced"


def of_cases(holds: ArrayLike) -> str:
    """On a claim about particular cases, from whether it holds in each."""
    share = np.mean(np.asarray(holds))
    if share == 1:
        return "reproduced"
    return "partly" if share >= 0.5 else "not reproduced"


def of_effect(printed: float, ours: float) -> str:
    """On a claim that an effect has a printed size, in points. The right direction is "partly"."""
    if abs(ours - printed) <= TOLERANCE:
        return "reproduced"
    return "partly" if ours * np.sign(printed) > TOLERANCE else "not reproduced"
