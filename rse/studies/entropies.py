"""Notebook 01: the shapes of the entropies (Section 2)."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from rse.entropy import rs_entropy


def two_class_curves(settings: dict[str, tuple[float, float]], n: int = 201) -> pd.DataFrame:
    """The entropy of (p, 1 - p) for each named (r, s), relative to its value at p = ½."""
    p = np.linspace(0, 1, n)
    curves = {
        name: rs_entropy(np.column_stack([p, 1 - p]), r, s) / rs_entropy([1, 1], r, s)
        for name, (r, s) in settings.items()
    }
    table = pd.DataFrame(curves, pd.Index(p, name="share of the first class"))
    return table.rename_axis(columns="entropy / its maximum")


def _over_plane(measure: Callable[[float, float], float]) -> pd.DataFrame:
    steps = np.arange(1, 101) / 10
    values = [[measure(r, s) for r in steps] for s in steps]
    return pd.DataFrame(values, pd.Index(steps, name="s"), pd.Index(steps, name="r"))


def saturation() -> pd.DataFrame:
    """Over the paper's grid: the entropy of a 90/10 node as a share of that of a 50/50 one."""
    return _over_plane(lambda r, s: np.divide(*rs_entropy([[9, 1], [5, 5]], r, s)))


def not_concave(n_classes: int, n: int = 201) -> pd.DataFrame:
    """Over the paper's grid: whether the entropy bends upwards between a pure and an even node."""
    counts = np.linspace(np.eye(n_classes)[0], np.full(n_classes, 1 / n_classes), n)

    def bends_up(r: float, s: float) -> bool:
        curve = rs_entropy(counts, r, s)
        return bool(np.diff(curve, 2).max() > 1e-10 * curve.max())

    return _over_plane(bends_up)
