"""Speed as ratios to scikit-learn, measured in the same run.

python tests/benchmarks/speed.py [PART ...], where a part is one of those at the end of this file
"""

import sys
import warnings
from functools import partial
from time import perf_counter, process_time

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import gmean
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import rse
from rse.search.folds import make_folds

LIMITS = {"max_depth": 15, "min_samples_leaf": 3}
STEPS = np.arange(1, 101) / 10
GRID = pd.MultiIndex.from_product([STEPS, STEPS], names=["r", "s"]).to_frame(index=False)


def seconds(function, *args, repeats=3, clock=process_time, **kwargs):
    """The shortest of a few calls, in processor time unless another clock is given."""
    times = []
    for _ in range(repeats):
        start = clock()
        function(*args, **kwargs)
        times.append(clock() - start)
    return min(times)


def random_settings(n):
    unit = 1 - np.random.default_rng(0).random((n, 4))
    return pd.DataFrame(unit * [10, 10, 1, 1], columns=["r", "s", "lam", "mu"])


def large_table(n_rows=100_000):
    return make_classification(n_rows, 20, n_informative=10, n_classes=3, random_state=0)


def peer_folds(X, y, folds):
    for train, test in folds:
        tree = DecisionTreeClassifier(criterion="entropy", random_state=0, **LIMITS)
        tree.fit(X[train], y[train]).predict(X[test])


def sweep_rate(title, params, repeats, **options):
    ratios = {}
    for name in rse.dataset_names("paper"):
        X, y = rse.load_dataset(name)
        folds = make_folds(10, X, y)
        peer = seconds(peer_folds, pd.get_dummies(X).to_numpy(float), y.factorize()[0], folds)
        ours = seconds(rse.sweep, X, y, params, cv=folds, repeats=repeats, **LIMITS, **options)
        ratios[name] = peer / (ours / len(params))
    each = ", ".join(f"{name} {ratio:.3g}" for name, ratio in ratios.items())
    print(f"{title}: {gmean(list(ratios.values())):.3g}x ({each})")


def grid():
    sweep_rate("sweep, 100 x 100 grid", GRID, repeats=2)


def random():
    sweep_rate("sweep, 24 random settings", random_settings(24), repeats=5)


def kaniadakis(counts, kappa):
    p = counts[counts > 0] / counts.sum()
    return -((p ** (1 + kappa) - p ** (1 - kappa)) / (2 * kappa)).sum()


def extent(x, y, weight, gamma):
    return gamma * np.ptp(x)


def own():
    """A user's entropy, and a user's second term."""
    X, y = rse.load_dataset("wine")
    tree = rse.RSETreeClassifier(criterion=kaniadakis, criterion_params={"kappa": 0.3}, **LIMITS)
    print(f"compiling Kaniadakis's entropy: {seconds(tree.fit, X, y, repeats=1):.1f} s")
    params = pd.DataFrame({"kappa": STEPS / 10.1})
    sweep_rate("sweep, 100 values of its kappa", params, repeats=2, criterion=kaniadakis)
    sweep_rate("sweep, a penalty", pd.DataFrame({"gamma": [0.01]}), repeats=1, penalty=extent)


def shannon(counts):
    p = counts[counts > 0] / counts.sum()
    return -(p * np.log(p)).sum()


def entropy():
    """One fit by a user's entropy, beside the peers' built-in ones."""
    X, y = make_classification(20_000, 10, n_informative=6, n_classes=3, random_state=0)
    peers = {"scikit-learn": DecisionTreeClassifier(criterion="entropy", max_depth=10)}
    try:
        from adaXT.criteria import Entropy
        from adaXT.decision_tree import DecisionTree

        peers["adaXT"] = DecisionTree("Classification", criteria=Entropy, max_depth=10)
    except ImportError:
        print("adaXT is not installed")
    tree = rse.RSETreeClassifier(criterion=shannon, max_depth=10).fit(X, y)
    built_in = rse.RSETreeClassifier(r=1, max_depth=10).fit(X, y)
    assert (tree.apply(X) == built_in.apply(X)).all()
    for name, peer in peers.items():
        ratios = [
            seconds(peer.fit, X, y, repeats=1) / seconds(tree.fit, X, y, repeats=1)
            for _ in range(9)
        ]
        print(f"fit, a user's Shannon: {np.median(ratios):.2f}x {name}'s")


def variance(x, weight):
    mean = (weight * x).sum() / weight.sum()
    return (weight * (x - mean) ** 2).sum() / weight.sum()


def deviation(x, weight):
    mean = np.average(x, weights=weight)
    return np.average(np.abs(x - mean), weights=weight)


def spread():
    """The time of a sweep of 100 settings by a user's spread, as a multiple of the variance's."""
    for function in (variance, deviation):
        ratios = {}
        for name in rse.dataset_names("paper"):
            X, y = rse.load_dataset(name)
            sweep = partial(rse.sweep, X, y, random_settings(100), cv=10, **LIMITS)
            ratios[name] = seconds(sweep, spread=function, repeats=2) / seconds(sweep, repeats=2)
        each = ", ".join(f"{name} {ratio:.3g}" for name, ratio in ratios.items())
        print(f"sweep, a user's {function.__name__}: {gmean(list(ratios.values())):.3g}x ({each})")


def hellinger(left, right):
    return -np.sqrt(np.sum((np.sqrt(left / left.sum()) - np.sqrt(right / right.sum())) ** 2))


def twoing(left, right):
    n_left, n_right = left.sum(), right.sum()
    apart = np.abs(left / n_left - right / n_right).sum()
    return -n_left * n_right / (n_left + n_right) ** 2 * apart**2 / 4


def chi_square(left, right):
    total = left + right
    share = left.sum() / total.sum()
    return -np.sum((left - share * total) ** 2 / np.maximum(total, 1)) / (share * (1 - share))


def split():
    """One fit by a score of whole splits."""
    X, y = make_classification(20_000, 10, n_informative=6, random_state=0)
    peers = {c: DecisionTreeClassifier(criterion=c, max_depth=10) for c in ("gini", "entropy")}
    times = {c: seconds(peer.fit, X, y) for c, peer in peers.items()}
    for criterion in (hellinger, twoing, chi_square, "gain_ratio"):
        ours = seconds(
            rse.RSETreeClassifier(criterion=criterion, max_depth=10).fit, X, y, repeats=4
        )
        ratios = ", ".join(f"{peer / ours:.2f}x its {name}" for name, peer in times.items())
        print(f"fit, {getattr(criterion, '__name__', criterion)}: {ratios}")


def scores():
    """The time of a search by probabilities, as a multiple of one by accuracy."""
    for method in ("rse", "rseim"):
        ratios = {}
        for name in ("Survival", "Blood"):
            X, y = rse.load_dataset(name)
            search = rse.RSESearchCV(method, cv=5, random_state=0, **LIMITS)
            base = seconds(search.fit, X, y.factorize()[0], repeats=2)
            for scoring in ("roc_auc", "average_precision", "neg_log_loss", "neg_brier_score"):
                search.set_params(scoring=scoring)
                taken = seconds(search.fit, X, y.factorize()[0], repeats=2)
                ratios.setdefault(scoring, []).append(taken / base)
        print(method, ", ".join(f"{name} {gmean(each):.1f}x" for name, each in ratios.items()))


def fit():
    X, y = large_table()
    peers = {c: DecisionTreeClassifier(criterion=c, **LIMITS) for c in ("gini", "entropy")}
    times = {c: seconds(peer.fit, X, y, repeats=2) for c, peer in peers.items()}
    for title, criterion, setting in [
        ("GN", "gini", {}),
        ("SE", "entropy", {"r": 1}),
        ("r=2.2, s=2.4, lam=0.2", "entropy", {"r": 2.2, "s": 2.4, "lam": 0.2}),
    ]:
        tree = rse.RSETreeClassifier(**setting, **LIMITS)
        print(f"fit, {title}: {times[criterion] / seconds(tree.fit, X, y):.1f}x")
    tree = rse.RSETreeClassifier(r=1, **LIMITS).fit(X, y)
    peer, ours = (seconds(model.predict, X, repeats=9) for model in (peers["entropy"], tree))
    print(f"predict: {peer / ours:.1f}x")


def plain():
    """The plain grower's time on the paper's datasets, as a multiple of scikit-learn's."""
    datasets = [rse.load_dataset(name) for name in rse.dataset_names("paper")]
    arrays = [(pd.get_dummies(X).to_numpy(float), y.factorize()[0]) for X, y in datasets]
    peer = sum(seconds(DecisionTreeClassifier(**LIMITS).fit, X, y, repeats=9) for X, y in arrays)
    for title, setting in [("Gini", {}), ("with the second term", {"lam": 0.5, "mu": 0.05})]:
        tree = rse.RSETreeClassifier(grower="plain", **setting, **LIMITS)
        ours = sum(seconds(tree.fit, X, y) for X, y in datasets)
        print(f"the plain grower, {title}: {ours / peer:.0f} times as long")


def forest():
    for title, (X, y), n_trees in [
        ("20,000 x 20", large_table(20_000), 30),
        ("Glass", rse.load_dataset("glass"), 100),
    ]:
        peer = seconds(RandomForestClassifier(n_trees, random_state=0).fit, X, y)
        gn = seconds(rse.RSEForestClassifier(n_trees, random_state=0).fit, X, y)
        two_term = rse.RSEForestClassifier(n_trees, r=2.2, s=2.4, lam=0.2, random_state=0)
        print(
            f"forest, {title}: GN {peer / gn:.1f}x, RSEIM {peer / seconds(two_term.fit, X, y):.1f}x"
        )


def cores():
    X, y = rse.load_dataset("ilpd")
    elapsed = partial(seconds, clock=perf_counter)
    one, two = (elapsed(rse.sweep, X, y, GRID, cv=10, n_jobs=n, **LIMITS) for n in (1, 2))
    print(f"two cores against one: {one / two:.2f}x")
    fits = [delayed(DecisionTreeClassifier(**LIMITS).fit)(*large_table(20_000)) for _ in range(6)]
    one, two = (elapsed(Parallel(n, prefer="threads"), fits) for n in (1, 2))
    print(f"the same for scikit-learn's trees: {one / two:.2f}x")


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "The least populated class")
    rse.RSETreeClassifier().fit([[0], [1]], [0, 1]).predict([[0]])
    with threadpool_limits(1):
        for part in sys.argv[1:] or [
            "grid",
            "random",
            "own",
            "entropy",
            "spread",
            "split",
            "scores",
            "fit",
            "plain",
            "forest",
            "cores",
        ]:
            globals()[part]()
