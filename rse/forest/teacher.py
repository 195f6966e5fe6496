"""A strong model that nobody could read, and the synthetic rows through which it teaches."""

import re
import warnings
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import nnls
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, clone
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import (
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

from rse.encoding import Sample

N_SYNTHETIC = 8000
#: The largest share of a synthetic row's columns that come from a second row.
MOST_SWAPPED = 0.5
#: The noise added to a synthetic number, in standard deviations of its column.
JITTER = 0.05
#: The real rows weigh at least this share of what the synthetic ones do.
REAL_SHARE = 0.2
#: A larger table is sampled, though no class is cut to fewer than `LEAST_OF_CLASS` rows.
MOST_ROWS = 20_000
LEAST_OF_CLASS = 200
N_FOLDS = 3
#: A class is rare if it has under this share of the rows, and yet enough of them to learn from.
RARE_SHARE = 0.004
LEAST_OF_RARE = 6
#: The teacher tells apart `MOST_LEVELS` levels of any column, and more if each has enough rows.
MOST_LEVELS = 32
_MOST_COMMON_LEVELS = 128
_COMMON = 5  # rows


class Lesson(NamedTuple):
    """Rows labelled by the teacher, and the weight that it gives each class in each row."""

    sample: Sample
    value: np.ndarray
    n_real: int | None = None  # how many of the first rows are real; None for all


def teach(real: Sample, teacher: BaseEstimator | None, rng: np.random.Generator) -> Lesson:
    """Have the teacher, or by default a blend, label synthetic rows and the real ones."""
    size = np.bincount(real.y, minlength=len(real.classes))
    probability = np.maximum(MOST_ROWS / len(real.y), LEAST_OF_CLASS / size[real.y])
    kept = real.weighing(real.weight * (rng.random(len(real.y)) < probability))
    # A forest hardly heeds the weights of classes. So the teacher learns without them, and
    # they multiply its probabilities afterwards, as in Bayes's rule.
    n_kept = np.bincount(kept.y, minlength=len(size))
    kept = kept.weighing(kept.weight / kept.counts()[kept.y] * n_kept[kept.y])
    cost = real.counts() / np.maximum(n_kept, 1)
    cost /= cost.max()

    X = np.vstack([kept.X, synthetic_rows(kept, rng)])
    copies = max(1, round(REAL_SHARE * N_SYNTHETIC / len(kept.y)))
    weight = np.r_[copies * kept.weight, np.ones(N_SYNTHETIC)]
    numbers = _as_numbers(kept, X)
    known = replace(kept, X=numbers[: len(kept.y)])
    if teacher is None:
        value = cost * _blend(known, numbers, are_rare(size), rng)
    else:
        value = cost * _answers(_unfitted(teacher, real.classes, rng), known, numbers)
    value *= weight[:, None]
    weight = value.sum(axis=1).astype(np.float32).astype(float)  # whole weights grow faster
    y = np.r_[kept.y, value[len(kept.y) :].argmax(axis=1)]
    labelled = replace(real, X=X, y=y, weight=weight)
    return Lesson(labelled, value / value.sum() * real.weight.sum(), len(kept.y))


def are_rare(size: np.ndarray) -> np.ndarray:
    """Which classes are rare, given each one's number of rows."""
    return (size >= LEAST_OF_RARE) & (size < RARE_SHARE * size.sum())


def _unfitted(
    teacher: BaseEstimator, classes: np.ndarray, rng: np.random.Generator
) -> BaseEstimator:
    """A copy of the user's teacher, seeded, and ready for classes that are numbered from 0."""
    params = teacher.get_params()
    if any(isinstance(part, FrozenEstimator) for part in [teacher, *params.values()]):
        raise ValueError(
            "the teacher cannot be frozen: we fit it ourselves, on encoded columns; "
            "pass the estimator that the FrozenEstimator holds"
        )
    changes = {}
    for name, value in params.items():
        if name.endswith("random_state") and value is None:
            changes[name] = int(rng.integers(2**31))
        elif name.endswith(("class_weight", "param_grid", "param_distributions")):
            changes[name] = _renumbered(name, value, classes.tolist())
    return clone(teacher).set_params(**changes)


def _renumbered(name: str, value: Any, classes: list) -> Any:
    """A parameter, or a grid of them, with each `class_weight` keyed by the classes' numbers."""
    if isinstance(value, list):
        return [_renumbered(name, item, classes) for item in value]
    if not isinstance(value, dict):
        return value
    if not name.endswith("class_weight"):
        return {key: _renumbered(str(key), item, classes) for key, item in value.items()}
    unknown = [label for label in value if label not in classes]
    if unknown and not all(label in value for label in classes):
        raise ValueError(f"the teacher's {name} names {unknown}, but the classes are {classes}")
    return {number: value.get(label, 1) for number, label in enumerate(classes)}


def synthetic_rows(sample: Sample, rng: np.random.Generator) -> np.ndarray:
    """Copies of real rows, with some columns from a second row, and the numbers jittered.

    Every value is one that its column really takes, so thresholds are ordinary midpoints.
    """
    probability = sample.weight / sample.weight.sum()
    rows, donors = rng.choice(len(probability), (2, N_SYNTHETIC), p=probability)
    share = rng.uniform(0, MOST_SWAPPED, (N_SYNTHETIC, 1))
    swapped = rng.random((N_SYNTHETIC, sample.X.shape[1])) < share
    X = np.where(swapped, sample.X[donors], sample.X[rows])
    for j, column in enumerate(sample.X.T):
        known = column[~np.isnan(column)]
        values = np.unique(known)
        if sample.columns.levels[j] is None and len(values) > 2:
            filled = ~np.isnan(X[:, j])
            # Clipped, since one wild value would swell the deviation and drown the column.
            usual = known.clip(*np.quantile(known, [0.02, 0.98], method="nearest"))
            unit = _unit(usual)
            moved = rng.normal(X[filled, j], JITTER * unit * (usual / unit).std())
            X[filled, j] = values[np.searchsorted(values[:-1] / 2 + values[1:] / 2, moved)]
    return X


def _unit(X: np.ndarray) -> np.ndarray:
    """For each column 1 or, if models would overflow or underflow on it, its largest size."""
    largest = np.nan_to_num(np.abs(X)).max(axis=0)
    return np.where((largest > 1e30) | ((largest > 0) & (largest < 1e-30)), largest, 1)


def pooled_levels(name: str, sizes: np.ndarray) -> str:
    """A warning if the teacher must pool common levels, given each level's number of rows."""
    if (sizes >= _COMMON).sum() <= _MOST_COMMON_LEVELS:
        return ""
    return (
        f"The teacher tells apart only the {_MOST_COMMON_LEVELS} commonest levels of "
        f"column {name!r}. If the others matter, group its levels."
    )


def _as_numbers(sample: Sample, X: np.ndarray) -> np.ndarray:
    """X for any classifier: levels are one-hot, and missing values are filled and flagged."""
    numbers = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    parts = [(numbers, (~sample.columns.categorical).tolist())]
    for j in np.flatnonzero(sample.columns.categorical).tolist():
        sizes = np.bincount(sample.X[:, j].astype(int))
        if warning := pooled_levels(sample.columns.names[j], sizes):
            warnings.warn(warning, stacklevel=2)
        common = int((sizes >= _COMMON).sum())
        most = max(MOST_LEVELS, min(common, _MOST_COMMON_LEVELS) + 1)  # the last holds the rest
        parts += [(OneHotEncoder(drop="if_binary", max_categories=most, sparse_output=False), [j])]
    unit = _unit(sample.X)
    return np.asarray(make_column_transformer(*parts).fit(sample.X / unit).transform(X / unit))


def _answers(model: BaseEstimator, sample: Sample, X: np.ndarray) -> np.ndarray:
    """Fit a model, and return its probabilities for X, with zeros for any class that it lacked."""
    seen = np.unique(sample.y)
    if len(seen) == 1:
        model = DummyClassifier()
    weights = {} if np.allclose(sample.weight, 1) else {"sample_weight": sample.weight}
    try:
        model.fit(sample.X, sample.y, **weights)
    except (TypeError, ValueError) as error:
        # Its signature cannot tell us: a search passes weights on, and a Pipeline does not.
        if weights and re.search("sample.weight", str(error)):
            raise ValueError(
                f"the teacher, a {type(model).__name__}, takes no weights, but sample_weight "
                "varies within a class; use another teacher, or weigh only whole classes"
            ) from error
        raise
    answers = np.zeros((len(X), len(sample.classes)))
    answers[:, seen] = model.predict_proba(X)
    return answers


# Threads would cost more than they save on models this small, and could change the sums.
@threadpool_limits.wrap(limits=1)
def _blend(
    sample: Sample, X: np.ndarray, is_rare: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Six models' probabilities for X, mixed by non-negative least squares on unseen folds."""
    n_rows = len(sample.y)
    seed = int(rng.integers(2**31))
    ranks = rankdata(X, "dense", axis=0)  # scikit-learn's trees would round X to float32
    X = np.asarray(StandardScaler().fit(sample.X).transform(X))
    # The kernel gives a fixed set of columns, so the folds can share it.
    gamma = 0.5 / max(X[:n_rows].var(axis=0).sum(), 1)
    kernel = Nystroem(gamma=gamma, n_components=min(200, n_rows), random_state=seed)
    boosted = HistGradientBoostingClassifier(
        learning_rate=0.3, max_iter=25, max_leaf_nodes=8, min_samples_leaf=5,
        l2_regularization=1, max_bins=63, early_stopping=False, random_state=seed,
    )  # fmt: skip
    members = [
        (DummyClassifier(), X),
        (RandomForestClassifier(50, min_samples_leaf=5, random_state=seed), ranks),
        (ExtraTreesClassifier(50, max_features=0.6, random_state=seed), ranks),
        (boosted, ranks),
        (LogisticRegression(tol=1e-3), X),
        (LogisticRegression(C=100, tol=1e-3), np.asarray(kernel.fit(X[:n_rows]).transform(X))),
    ]
    fold = np.lexsort([rng.random(n_rows), sample.y]).argsort() % N_FOLDS  # stratified
    tests = [fold == k for k in np.unique(fold)] if n_rows > 1 else []
    unseen = np.ones((n_rows, len(sample.classes), len(members)))
    with warnings.catch_warnings():
        # A member is judged by its answers, however it came by them.
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        for m, (model, rows) in enumerate(members):
            known = replace(sample, X=rows[:n_rows])
            for test in tests:
                train = known.weighing(known.weight * ~test)
                unseen[test, :, m] = _answers(model, train, known.X[test])
        root = np.sqrt(sample.weight)[:, None]
        truth = root * (sample.y[:, None] == np.arange(len(sample.classes)))
        unseen *= root[..., None]

        @cache
        def answers(m: int) -> np.ndarray:
            model, rows = members[m]
            return _answers(model, replace(sample, X=rows[:n_rows]), rows)

        def mixed(classes: slice) -> np.ndarray:
            """The mix that does best on these classes."""
            shares = _shares(unseen[:, classes], truth[:, classes])
            return np.asarray(sum(s * answers(m) for m, s in enumerate(shares) if s > 0))

        blend = mixed(slice(None))
        # A member that misses a rare class loses next to nothing, so each gets a mix of its own.
        for k in np.flatnonzero(is_rare):
            probability = mixed(slice(k, k + 1))[:, k]
            blend *= ((1 - probability) / (1 - blend[:, k]))[:, None]
            blend[:, k] = probability
        return blend


def _shares(unseen: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Each member's share in the best mix of its answers, which are rows × classes × members."""
    n_members = unseen.shape[-1]
    shares = nnls(unseen.reshape(-1, n_members), truth.ravel())[0]
    if not shares.any():  # no class has two rows
        shares = np.ones(n_members)
    shares[0] += 1e-3  # so that no class is ever called impossible
    return shares / shares.sum()
