"""Score the methods on the held-out rows, and tell real leads from luck."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from rse.analyse.plan import Plan
from rse.analyse.trial import HeldOut
from rse.experiments.statistics import ALPHA, mcnemar, wilson_interval


@dataclass(frozen=True)
class Scores:
    """`y` holds the classes of all the rows, whether or not they were held out."""

    trial: HeldOut
    plan: Plan
    y: pd.Series

    @cached_property
    def recalls(self) -> pd.DataFrame:
        """The share of each class's rows that each method finds."""
        return self.trial.right.groupby(self.trial.true).mean()

    @property
    def rarest(self) -> object:
        return self.y.value_counts().reindex(self.recalls.index).idxmin()

    @cached_property
    def table(self) -> pd.DataFrame:
        """Each method's scores, sorted by the plan's aim. The chosen one is first among equals."""
        right = self.trial.right
        table = right.mean().to_frame("accuracy").rename_axis("method")
        table[["low", "high"]] = [self._interval(column) for _, column in right.items()]
        table["balanced accuracy"] = self.recalls.mean()
        table["AUC"] = self.trial.auc.mean()
        table["recall"] = self.recalls.loc[self.rarest]
        if self.plan.weights:
            weight = self.trial.true.map(self.plan.weights)
            table["weighted accuracy"] = right.mul(weight, axis=0).sum() / weight.sum()
        if self.plan.aim not in table:
            table[self.plan.aim] = self.trial.by_part.mean()
        chosen = self.plan.chosen
        table = table.loc[[chosen, *table.index.drop(chosen)]].round(12)
        return table.sort_values(self.plan.aim, ascending=False, kind="stable")

    def _interval(self, right: pd.Series) -> tuple[float, float]:
        """The rows of a group count as fewer, so far as they are right or wrong together."""
        share = right.mean()
        by_group = (right - share).groupby(self.trial.groups)
        spread = (by_group.sum() ** 2).sum()
        if spread > 1e-9:
            design_effect = max(1, spread / (len(right) * share * (1 - share)))
        else:  # nothing shows how far, so we take the worst
            design_effect = (by_group.size() ** 2).sum() / len(right)
        return wilson_interval(share, len(right) / design_effect)

    @property
    def classes(self) -> pd.DataFrame:
        """Each class's size, and the chosen tree's success with it."""
        chosen = self.plan.chosen
        table = self.y.value_counts().sort_index().to_frame("rows").rename_axis("class")
        table["share"] = table.rows / len(self.y)
        table["recall"] = self.recalls[chosen]
        table["precision"] = self.trial.right[chosen].groupby(self.trial.labels[chosen]).mean()
        return table

    @property
    def confusion(self) -> pd.DataFrame:
        """The chosen tree's true × predicted, with a row and a column for each class in either."""
        true = self.trial.true.rename("true")
        predicted = self.trial.labels[self.plan.chosen].rename("predicted")
        classes = sorted({*true, *predicted})
        return pd.crosstab(true, predicted).reindex(index=classes, columns=classes, fill_value=0)

    def p_value(self, first: str, second: str, score: str = "accuracy") -> float:
        """The chance of so large a difference between two methods that are equally good.

        `score` is "AUC", "recall", or else the accuracy with the plan's weights.
        """
        trial = self.trial
        by_row = trial.auc if score == "AUC" else trial.right.astype(int)
        leads = by_row[first] - by_row[second]
        if score == "recall":
            leads = leads[trial.true == self.rarest]
        elif score != "AUC" and self.plan.weights:
            leads = leads * trial.true.map(self.plan.weights)
        return mcnemar(leads.groupby(trial.groups).sum())

    @cached_property
    def clearly_better(self) -> dict[str, list[str]]:
        """The best rival in each score in which any clearly beats the chosen tree."""
        chosen = self.plan.chosen
        rivals = self.table.drop([chosen, "majority"])
        testable = ["recall", "AUC"]
        if self.plan.counts_mistakes:
            testable.insert(0, self.plan.aim)
        better: dict[str, list[str]] = {}
        for score in testable:
            ahead = rivals[score][rivals[score] > self.table.loc[chosen, score]]
            # Each rival had its chance to be lucky (Bonferroni).
            level = ALPHA / len(rivals)
            clear = [rival for rival in ahead.index if self.p_value(rival, chosen, score) < level]
            if clear:
                better.setdefault(ahead[clear].idxmax(), []).append(score)
        return better
