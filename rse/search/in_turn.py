"""Cross-validate the trees that a sweep cannot grow together, by fitting each in turn."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from sklearn.utils.validation import _check_method_params

from rse import workers
from rse.encoding import Table, UnseenLevelWarning, take_rows
from rse.search.folds import Folds
from rse.search.pickle_by_value import Parcel, jobs_for, opened
from rse.search.scorers import undefined_score
from rse.tree import RSETreeClassifier


def grows_in_python(arguments: Mapping[str, Any]) -> bool:
    """Whether a tree with these arguments needs the plain grower."""
    is_asked_for = arguments.get("grower") == "plain"
    return bool(is_asked_for or arguments.get("choose_split") or arguments.get("penalty"))


@dataclass
class Job:
    """What all the fits share. `arguments` are the tree's."""

    X: Table
    y: np.ndarray
    weight: np.ndarray | None
    folds: Folds
    arguments: dict[str, Any]
    scorer: Callable
    score_params: dict

    def score(self, setting: dict[str, Any], fold: int) -> Any:
        train, test = self.folds[fold]
        tree = RSETreeClassifier(**self.arguments | setting)
        weight = None if self.weight is None else self.weight[train]
        tree.fit(take_rows(self.X, train), self.y[train], weight)
        of_test_rows = _check_method_params(self.X, self.score_params, test)
        try:
            with _unseen_levels_allowed():
                return self.scorer(tree, take_rows(self.X, test), self.y[test], **of_test_rows)
        except ValueError as error:
            if set(self.y[test]) != set(tree.classes_):
                raise undefined_score(self.y, len(self.folds)) from error
            raise


def _unseen_levels_allowed() -> warnings.catch_warnings:
    """That a fold lacks a level is no fault of the user's."""
    return warnings.catch_warnings(action="ignore", category=UnseenLevelWarning)


def _numbered_score(job: Job | Parcel, task: tuple[int, tuple[dict, int]]) -> tuple[int, Any]:
    number, (setting, fold) = task
    return number, opened(job).score(setting, fold)


def score_in_turn(
    job: Job, settings: list[dict[str, Any]], n_jobs: int | None, after_fit: Callable[[], None]
) -> np.ndarray:
    """Settings × folds. A setting holds the arguments that it changes in the job's tree."""
    parcel = Parcel(job)
    prefer = "threads"
    if any(grows_in_python(job.arguments | setting) for setting in settings):
        prefer = "processes"  # threads would take turns at Python code
        n_jobs = jobs_for([parcel], n_jobs)
    tasks = enumerate(product(settings, range(len(job.folds))))
    score = partial(_numbered_score, parcel)
    scores = {}
    with _unseen_levels_allowed():  # threads share their filters, and would undo each other's
        for number, value in workers.as_finished(score, tasks, n_jobs, prefer):
            scores[number] = value
            after_fit()
    in_order = np.array([scores[number] for number in range(len(scores))])
    return np.array(np.split(in_order, len(settings)))
