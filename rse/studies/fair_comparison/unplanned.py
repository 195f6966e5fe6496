"""The methods and questions that were added after the plan's answers were known.

The plan's CART tunes more than the size: it also chooses between Gini and Shannon, and may take
leaves of one row, which the paper's methods may not. These methods take that apart. Others ask
whether the tuned entropy's gain depends on the limit on depth.
"""

from dataclasses import dataclass, replace

from rse.experiments.design import Study
from rse.search.methods import Method, as_method
from rse.studies.fair_comparison import plan
from rse.studies.fair_comparison.plan import Arm, Questions
from rse.studies.fair_comparison.staged import CART_SIZES, EntropyThenSize

#: Other limits on depth than the study's own, by the words that end a method's name.
DEPTHS = {"at depth 5": 5, "at any depth": None}

QUESTIONS: Questions = {
    "Does tuning only the size beat the untuned tree?": [
        ("sized Gini", "GN"),
        ("sized Gini in limits", "GN"),
    ],
    "Does it beat the paper's methods?": [("sized Gini", "RSE"), ("sized Gini", "RSEIM")],
    "Does it within their limits?": [
        ("sized Gini in limits", "RSE"),
        ("sized Gini in limits", "RSEIM"),
    ],
    "Does RSE's entropy add to tuning the size?": [
        ("RSE then size", "CART"),
        ("RSE then size", "sized Gini"),
    ],
}


@dataclass(frozen=True, kw_only=True)
class AtDepth(Arm):
    """A method under another limit on depth than the study's."""

    max_depth: int | None

    def design(self, study: Study) -> Study:
        return replace(super().design(study), max_depth=self.max_depth)


def _sizes_within(study: Study) -> dict[str, list]:
    """CART's sizes that the study's limits allow, and the largest of all that they allow."""
    depths = [depth for depth in CART_SIZES["max_depth"] if depth]
    if study.max_depth:
        depths = [depth for depth in depths if depth < study.max_depth]
    leaves = [rows for rows in CART_SIZES["min_samples_leaf"] if rows > study.min_samples_leaf]
    return {
        "max_depth": [*depths, study.max_depth],
        "min_samples_leaf": [*leaves, study.min_samples_leaf],
    }


def arms(
    study: Study = plan.STUDY, budget: int = plan.PAPER_BUDGET, short: int = plan.SHORT_BUDGET
) -> dict[str, Arm]:
    """Each added method, by name. The budgets are as in `plan.arms`."""
    added = {}
    grids = {"sized Gini": CART_SIZES, "sized Gini in limits": _sizes_within(study)}
    for name, sizes in grids.items():
        method = Method(name, grid={**sizes, "r": [2.0]})
        added[name] = Arm(method, min(len(method.settings()), budget))
    reverse = EntropyThenSize(
        "RSE then size", max_depth=study.max_depth, min_samples_leaf=study.min_samples_leaf
    )
    added[reverse.name] = Arm(reverse, min(plan.PAPER_BUDGET, budget))
    for words, depth in DEPTHS.items():
        added[f"GN {words}"] = AtDepth(as_method("GN"), 1, max_depth=depth)
        added[f"short RSE {words}"] = AtDepth(as_method("RSE"), short, max_depth=depth)
    return added


def beside(planned: dict[str, Arm], study: Study, budget: int, short: int) -> dict[str, Arm]:
    """The methods of a plan, which may include a user's, and then the added ones."""
    added = arms(study, budget, short)
    if taken := [name for name in planned if name in added]:
        raise ValueError(f"the study already has a method named {taken[0]!r}; rename yours")
    return planned | added
