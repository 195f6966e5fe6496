"""What the report says about a user's table."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from rse.analyse.leaks import suspects
from rse.analyse.plan import PARTS, Plan
from rse.analyse.reader import Passage, Reader
from rse.analyse.scores import Scores
from rse.base import BaseTree
from rse.experiments.statistics import ALPHA
from rse.files.preparation import Prepared
from rse.forest.teacher import pooled_levels
from rse.search.scorers import OfClass

_WHAT = {
    "distilled": "One tree, taught by a blend of stronger models",
    "CART": "The usual practice: a tree whose size is tuned",
    "auto": "Size and entropy are tuned together",
    "GN": "The paper's: Gini's entropy, untuned",
    "SE": "The paper's: Shannon's entropy, untuned",
    "TE": "The paper's: r is tuned",
    "RSE": "The paper's: r and s are tuned",
    "RSEIM": "The paper's full method: r, s and a second term are tuned",
    "majority": "No tree: the same class for every row",
}
#: They are fixed in advance, since testing whichever method came first would flatter it.
_N_QUESTIONS = 3


@dataclass(frozen=True)
class Findings:
    """`tree` is the chosen method's, fitted to all the rows. Each method gives one section."""

    data: Prepared
    scores: Scores
    tree: BaseTree
    reader: Reader

    @property
    def plan(self) -> Plan:
        return self.scores.plan

    @property
    def used(self) -> pd.Index:
        """The columns that the tree reads."""
        nodes = self.tree.tree_
        return self.data.X.columns[sorted(set(nodes.feature[~nodes.is_leaf]))]

    @property
    def importances(self) -> pd.Series:
        """Those of the twelve columns that the tree relies on most."""
        shares = pd.Series(self.tree.feature_importances_, self.data.X.columns, name="importance")
        shares = shares.round(12).sort_values(ascending=False, kind="stable")
        return shares.head(min(len(self.used), 12))

    @property
    def methods(self) -> pd.DataFrame:
        """The table of scores, with what each method is."""
        table = self.scores.table.assign(**{"what it is": self.scores.table.index.map(_WHAT)})
        mark = "as asked" if self.plan.method else "recommended"
        return table.rename(index={self.plan.chosen: f"{self.plan.chosen} ({mark})"})

    @property
    def beats_guessing(self) -> bool:
        aim = self.scores.table[self.plan.aim]
        if aim[self.plan.chosen] <= aim["majority"]:
            return False
        # Other scores have no test of their own, but a tree that has learnt ranks rows.
        score = "accuracy" if self.plan.counts_mistakes else "AUC"
        return _N_QUESTIONS * self.scores.p_value(self.plan.chosen, "majority", score) < ALPHA

    def answer(self) -> Iterator[Passage]:
        """Whether to use the tree, its size, and what to expect of it on new rows."""
        if self.reader.typed:
            yield Passage(f"{self.data.name}: predicting {self.data.y.name}", "title")
        advice = "Use the tree drawn below."
        if not self.beats_guessing:
            advice = (
                f"The tree drawn below is not clearly better than guessing, in {self.plan.aim}. "
                "Do not rely on its classes."
            )
        yield Passage(f"{advice} {self._size()}")
        yield Passage(self._expectation())

    def _size(self) -> str:
        n_rules = self.tree.get_n_leaves()
        n_columns = self.data.X.shape[1]
        limit = self.reader.name_of("max_leaves")
        text = f"It has {n_rules:,} rules, and reads {len(self.used)} of the {n_columns:,} columns."
        if n_rules == 1:
            text = "It gives every row the same class."
        if self.plan.max_leaves:
            text += f" You allowed {self.plan.max_leaves:,} rules, with {limit}."
        elif n_rules > 2:
            text += f" For fewer rules, set {limit}."
        return text

    def _expectation(self) -> str:
        ours = self.scores.table.loc[self.plan.chosen]
        guess = self.scores.table.loc["majority"]
        commonest = str(self.scores.trial.labels["majority"].mode()[0])
        rarest = "rarer" if self.data.y.nunique() == 2 else "rarest"
        text = (
            f"Expect it to label about {ours.accuracy:.1%} of new rows correctly, probably between "
            f"{ours.low:.1%} and {ours.high:.1%}. Always answering {commonest!r} would get "
            f"{guess.accuracy:.1%}. It finds {ours.recall:.0%} of the rows of the {rarest} class, "
            f"{str(self.scores.rarest)!r}: that is its recall. Its AUC, which says how well it "
            f"ranks rows, is {ours.AUC:.3f}, where 0.5 is guessing and 1 is perfect."
        )
        aim = self.plan.aim
        if aim not in ("accuracy", "AUC"):
            text += f" Its {aim} is {ours[aim]:.3f}, against {guess[aim]:.3f} for that one answer."
        if aim.startswith("precision"):  # the search that tuned for it had to rank every tree
            text += " Precision is undefined for a class that is never predicted, and counts as 0."
        if isinstance(self.plan.scorer, OfClass):
            text += f" That takes {str(self.plan.scorer.positive)!r} as the positive class."
        return text

    def leaks(self) -> Iterator[Passage]:
        """The leaks that were left out, and the columns of which only the user can tell."""
        for note in self.data.notes:
            if note.kind == "leak":
                yield Passage(str(note), "note")
        suspected = suspects(self.data.X, self.data.y, self.data.groups)
        for name, why in suspected.items():
            use = "The tree reads it."
            if name not in self.used:
                use = "This tree does not read it, but others may."
            text = (
                f"Possible leak. {why} {use} If it is known only after the class, the scores here "
                f"may be far too high. To leave it out, {self.reader.how_to_drop(name)}"
            )
            yield Passage(text, "leak")
        if not suspected and not self.reader.typed:
            yield Passage("Of the columns that were used, none nearly gives the class.")

    def choice(self) -> Iterator[Passage]:
        """Why this tree was chosen, and how to get any other that is clearly better."""
        table = self.scores.table
        better = self.scores.clearly_better
        aim = self.plan.aim
        ours = table.loc[self.plan.chosen]
        best = table.iloc[0]
        text = self._reason()
        if best[aim] > ours[aim] and not any(aim in scores for scores in better.values()):
            text += f" Here {best.name} scored higher in {aim}, {best[aim]:.3f} against "
            text += f"{ours[aim]:.3f}"
            was_tested = self.plan.counts_mistakes and best.name != "majority"
            text += ", which could be luck." if was_tested else "."
        if not better:
            text += " No other tree that we tried is clearly better in recall or AUC."
        yield Passage(text)

        for rival, won in better.items():
            scores = dict.fromkeys([aim, "recall", "AUC"])
            pairs = [f"{s} {table.loc[rival, s]:.3f} against {ours[s]:.3f}" for s in scores]
            yield Passage(
                f"On this table, the tree called {rival} is clearly better in {' and '.join(won)}. "
                f"It has {', '.join(pairs)}. To get it, {'run' if self.reader.typed else 'set'}:"
            )
            yield Passage(self.reader.how_to_get(rival), "command")

    def _reason(self) -> str:
        if self.plan.method:
            return (
                f"You asked for {self.plan.method}. If you picked it for its scores here, they "
                "are a little too high."
            )
        what = f"It is an ordinary tree (CART), with its size tuned for {self.plan.aim}."
        if self.plan.chosen == "distilled":
            what = (
                "It is a distilled tree: one tree, taught by a stronger model that is too large "
                "to read. On other tables, that was on average more accurate than an ordinary "
                "tuned tree, and better at ranking rows."
            )
        return f"{what} We fix that choice in advance, since one table's winner is often lucky."

    def notes(self) -> Iterator[Passage]:
        """What else was left out or merged, and what the tree does badly."""
        for note in self.data.notes:
            if note.kind != "leak":
                yield Passage(str(note), "note")
        for text in self._weaknesses():
            yield Passage(text, "note")

    def _weaknesses(self) -> Iterator[str]:
        plan = self.plan
        sizes = self.data.y.value_counts()
        n_small = (sizes < PARTS).sum()
        if n_small:
            yield (
                f"Classes with fewer than {PARTS} rows: {n_small}. Some folds lack them, so "
                "expect them to be predicted badly."
            )
        recalls = self.scores.recalls[plan.chosen]
        recalls = recalls[sizes.reindex(recalls.index) >= PARTS]
        has_a_clue = self.scores.table.loc[plan.chosen, "AUC"] > 0.55  # or weights cannot help
        if plan.max_leaves and plan.max_leaves < len(sizes):
            limit = self.reader.name_of("max_leaves")
            yield f"{plan.max_leaves} rules cannot name all {len(sizes)} classes. Raise {limit}."
        elif recalls.min() < 0.5 and has_a_clue:
            yield (
                f"The tree finds {recalls.min():.0%} of the rows of the class "
                f"{str(recalls.idxmin())!r}. If those matter most, give them more weight in cost."
            )
        if plan.weights:
            weights = ", ".join(f"{str(c)!r} {weight:.3g}" for c, weight in plan.weights.items())
            yield (
                f"The classes are weighted ({weights}). So the probabilities are weighted shares, "
                "not true rates."
            )
        if plan.chosen == "distilled":
            for name, column in self.data.X.select_dtypes(exclude="number").items():
                if warning := pooled_levels(str(name), column.value_counts(dropna=False)):
                    yield warning

    def odd_leaves(self) -> Iterator[Passage]:
        """Why a leaf gives one class, where more of its rows are of another."""
        leaves = self.tree.apply(self.data.X)
        is_right = self.data.y == self.tree.predict(self.data.X)
        n_commonest = pd.crosstab(leaves, self.data.y).max(axis=1)
        n_odd = (is_right.groupby(leaves).sum() < n_commonest).sum()
        if not n_odd:
            return
        causes = []
        if self.plan.weights:
            causes.append("a mistake on some classes counts for more than one on others")
        if self.plan.chosen == "distilled":
            causes.append(
                "the tree follows the stronger model that taught it, which also judges by similar "
                "rows outside the rule"
            )
        yield Passage(
            f"In {n_odd:,} of the {len(n_commonest):,} rules, the class is not the commonest among "
            f"the rule's own rows. That is because {', and '.join(causes)}."
        )

    def labelling(self, model: Path) -> Iterator[Passage]:
        """How to label new rows with the saved model."""
        yield Passage(self.reader.how_to_predict(model, self.data.stray_lines), "command")
        if self.reader.typed:
            yield Passage(
                "It labels the same file; put a new one in its place. Run this report's commands "
                "where you ran rse analyse. If a file or folder lies elsewhere, give its full path."
            )
            yield Passage(
                'Beside this report are <a href="your_model.json">the model</a> and '
                '<a href="tables/your_rules.csv">every rule</a>.',
                "links",
            )

    def questions(self) -> Iterator[Passage]:
        """The three comparisons that were fixed in advance."""
        chosen = self.plan.chosen
        yield self._verdict("Has the tree learnt anything?", chosen, "majority")
        if chosen == "CART":
            yield self._verdict("Does it beat a tuned entropy?", chosen, "RSE")
        else:
            yield self._verdict("Does it beat the usual practice?", chosen, "CART")
        yield self._verdict("Does the paper's full method beat a plain tree?", "RSEIM", "GN")

    def _verdict(self, question: str, first: str, second: str) -> Passage:
        score = "weighted accuracy" if self.plan.weights else "accuracy"
        lead = self.scores.table.loc[first, score] - self.scores.table.loc[second, score]
        p = _N_QUESTIONS * self.scores.p_value(first, second)
        start = f"{question} In {score}, {first}"
        if second == "majority":
            second = "the majority class"
        if not lead:
            return Passage(f"{start} and {second} score the same: no difference is seen.")
        side = "ahead of" if lead > 0 else "behind"
        verdict = "is more than noise" if p < ALPHA else "could be noise"
        return Passage(
            f"{start} is {100 * abs(lead):.2f} percentage points {side} {second}, which {verdict} "
            f"({_spell_p(p)})."
        )

    def columns(self) -> Iterator[Passage]:
        """What was read, and what the user should check."""
        text = (
            f"{self.data} If an identifier remains, or a column is known only after the class, "
            "list it in drop. If several rows are about one person or place, and no note above "
            "says so, set group to the column that names it."
        )
        numbers = self.data.X.select_dtypes("number")
        if ((numbers.nunique() > 2) & (numbers.fillna(0) % 1 == 0).all()).any():
            text += " If a column's whole numbers are really codes, list it in categorical."
        yield Passage(text)


def _spell_p(p: float) -> str:
    if p < 0.001:
        return "p < 0.001"
    return "p > 0.5" if p > 0.5 else f"p = {p:.3f}"
