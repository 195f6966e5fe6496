"""The plan of the main study: its methods, its questions, and the rule that answers them.

All three were committed before the study was run. The plan is not blind: we had already seen the
short searches on these seeds, and RSE and RSEIM at the paper's budgets on two other seeds. We had
seen no score of genetic RSE or of a preset.

Every method is scored by nested cross-validation, with five outer and five inner folds, on all 39
bundled datasets cut to 2,000 rows at most, with the seeds 0 to 4. The accuracies are averaged over
the folds and seeds of a dataset, and tested across datasets.

The findings follow `QUESTIONS`. `CHECKS` ask again with short searches, and overrule nothing.

The rule, for the lead of one method over another:

yes           Its 95% t-interval lies above 0, and Wilcoxon's p is below 0.05 after Holm's
              correction for all the pairs of its question.
no            Otherwise, if two one-sided t-tests at 0.05 put it within `MARGIN` of 0, or its
              interval lies below 0.
inconclusive  Neither.

We say that something "adds nothing" only if every pair of its question gives "no". Since all must,
those tests need no correction. Nor do we correct from one question to another, as each is a claim
of its own.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from rse.experiments.design import Study
from rse.experiments.methods import Entrant, name_of
from rse.search.methods import Method, as_method
from rse.search.optimisers import BUDGET
from rse.studies.fair_comparison.staged import Staged

#: Two methods are equivalent if their mean accuracies are within this many points.
MARGIN = 0.5
DATASETS = ["all", "further"]
STUDY = Study(seed=0, outer_folds=5, inner_folds=5, max_rows=2000)
N_SEEDS = 5
#: The size of RSE's grid, which is the paper's largest search.
PAPER_BUDGET = 10_000
SHORT_BUDGET = 100

#: For use without a search, Section 4.2.2 advises r and s above 1 and μ below 0.1, and leaves λ
#: open. Three settings follow that advice: the one that the paper itself presets, in Table 6; the
#: medians of Table 4, from which the advice is drawn, with each weight over the datasets that use
#: it; and the middle of the advised part of the paper's ranges.
PRESETS = {
    "Table 6 preset": {"r": 2.2, "s": 2.4, "lam": 0.2, "mu": 0.0},
    "median preset": {"r": 2.5, "s": 5.2, "lam": 0.5, "mu": 0.07},
    "middle preset": {"r": 5.5, "s": 5.5, "lam": 0.5, "mu": 0.05},
}
#: RSEIM without its second term: the same genetic search and the same budget, over r and s alone.
GENETIC_RSE = Method("genetic RSE", bounds={"r": (0, 10), "s": (0, 10)})

Questions = dict[str, list[tuple[str, str]]]
QUESTIONS: Questions = {
    "Do the paper's methods beat the untuned trees?": [
        ("RSE", "GN"),
        ("RSE", "SE"),
        ("RSEIM", "GN"),
        ("RSEIM", "SE"),
    ],
    "Does the second term help, under one search?": [("RSEIM", "genetic RSE")],
    "Does RSEIM beat RSE, each with its own search?": [("RSEIM", "RSE")],
    "Does tuning the size beat them?": [("CART", "RSE"), ("CART", "RSEIM")],
    "Does the paper's advice help without a search?": [(name, "GN") for name in PRESETS],
}
CHECKS: Questions = {
    "Do the paper's methods beat the untuned trees?": [
        ("short RSE", "GN"),
        ("short RSE", "SE"),
        ("short RSEIM", "GN"),
        ("short RSEIM", "SE"),
    ],
    "Does the second term help, under one search?": [("short RSEIM", "short genetic RSE")],
    "Does it help under a kinder search?": [
        ("short RSE + scaled term", "short RSE"),
        ("short RSE + raw term", "short RSE"),
    ],
    "Does tuning the size beat them?": [("CART", "short RSE")],
    "Does either add anything once the size is tuned?": [
        ("CART + short RSE", "CART"),
        ("CART + short RSE + term", "CART"),
    ],
}


@dataclass(frozen=True)
class Arm:
    """A method, the most settings that it may try, and how its second term scales a variance."""

    method: Entrant
    evaluations: int
    penalty_scale: str | None = "minmax"

    def design(self, study: Study) -> Study:
        return replace(study, evaluations=self.evaluations, penalty_scale=self.penalty_scale)


def _in_full(method: Entrant, budget: int) -> Arm:
    """A method with its whole search, unless that is over the budget."""
    if not isinstance(method, Method):
        return Arm(method, budget)
    whole = BUDGET if method.bounds else len(method.settings())
    return Arm(method, min(whole, budget))


def arms(budget: int = PAPER_BUDGET, short: int = SHORT_BUDGET) -> dict[str, Arm]:
    """Each method of the study, by name. No search tries over `budget`, nor a short one `short`."""
    methods = [as_method(name) for name in ("GN", "SE", "TE", "RSE", "RSEIM")]
    methods += [GENETIC_RSE, as_method("CART")]
    for name, setting in PRESETS.items():
        methods.append(Method(name, grid={key: [value] for key, value in setting.items()}))
    planned = {method.name: _in_full(method, budget) for method in methods}
    for name in ("RSE", "RSEIM", "genetic RSE"):
        planned[f"short {name}"] = Arm(planned[name].method, short)
    with_term = Staged("RSE + term", second_term=True)
    return planned | {
        "short RSE + scaled term": Arm(with_term, short),
        "short RSE + raw term": Arm(with_term, short, penalty_scale=None),
        "CART + short RSE": Arm(Staged("CART + RSE", size_first=True), short),
        "CART + short RSE + term": Arm(
            Staged("CART + RSE + term", size_first=True, second_term=True), short
        ),
    }


@dataclass(frozen=True)
class Plan:
    """The methods to score, and the questions to ask of them, at full length and as a check."""

    arms: dict[str, Arm]
    questions: Questions
    checks: Questions


def including(added: Iterable[Entrant], budget: int, short: int) -> Plan:
    """The plan, with a question for each added method, and a check if its search is not short."""
    plan = Plan(arms(budget, short), dict(QUESTIONS), dict(CHECKS))
    for method in added:
        if method == "CART":  # which the plan has already
            continue
        name = name_of(method)
        if name in plan.arms or f"short {name}" in plan.arms:
            raise ValueError(f"the study already has a method named {name!r}; rename yours")
        question = f"Does {name} beat the others?"
        plan.arms[name] = _in_full(method, budget)
        plan.questions[question] = [(name, other) for other in ("GN", "SE", "RSE", "RSEIM", "CART")]
        if isinstance(method, Method) and plan.arms[name].evaluations > short:
            plan.arms[f"short {name}"] = Arm(method, short)
            rivals = ("GN", "SE", "short RSE", "short RSEIM", "CART")
            plan.checks[question] = [(f"short {name}", other) for other in rivals]
    return plan
