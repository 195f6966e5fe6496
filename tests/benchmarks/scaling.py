"""How time and memory grow, and what a first use costs.

python tests/benchmarks/scaling.py [growth memory start interrupt auto]
"""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import warnings

import numpy as np
import pandas as pd
from scipy.stats import gmean
from speed import GRID, LIMITS, large_table, random_settings, seconds

import rse
from rse.experiments import comparison
from rse.search.folds import make_folds

TWO_TERM = {"r": 2.2, "s": 2.4, "lam": 0.2, "mu": 0.1, **LIMITS}


def fit_time(X, y, repeats=3):
    return seconds(rse.RSETreeClassifier(**TWO_TERM).fit, X, y, repeats=repeats)


def growth():
    """The time at ten times the size, as a multiple."""
    rng = np.random.default_rng(0)
    X, y = large_table(1_000_000)
    print(f"rows, 10^5 to 10^6: {fit_time(X, y, 1) / fit_time(X[:100_000], y[:100_000]):.1f}x")
    X, y = X[:20_000], y[:20_000]
    wide = np.hstack([X + rng.normal(0, 0.5, X.shape) for _ in range(10)])
    print(f"columns, 20 to 200: {fit_time(wide, y) / fit_time(wide[:, :20], y):.1f}x")
    many = 10 * y + rng.integers(10, size=len(y))
    print(f"classes, 3 to 30: {fit_time(X, many) / fit_time(X, y):.1f}x")
    few, lots = (
        pd.DataFrame(X).apply(pd.qcut, q=n, labels=False).astype("category") for n in (30, 300)
    )
    print(f"levels, 30 to 300: {fit_time(lots, y) / fit_time(few, y):.1f}x")
    X, y = rse.load_dataset("ilpd")
    small, large = (
        seconds(rse.sweep, X, y, random_settings(n), cv=5, **LIMITS) for n in (100, 1000)
    )
    print(f"settings, 100 to 1,000: {large / small:.1f}x")


def peak(work):
    """The bytes held before some work, and the most held during it (Linux only)."""

    def read(field):
        with open("/proc/self/status") as status:
            return 1024 * next(int(line.split()[1]) for line in status if line.startswith(field))

    with open("/proc/self/clear_refs", "w") as marks:
        marks.write("5")
    before = read("VmRSS")
    work()
    return before, read("VmHWM")


def memory():
    X, y = large_table(10_000)
    folds = make_folds(10, X, y)[:1]  # more folds would take longer, but no more memory
    _, most = peak(lambda: rse.sweep(X, y, GRID, cv=folds, n_jobs=2, **LIMITS))
    print(f"10,000 settings on 10,000 rows: {most / 1e9:.2f} GB for the whole process")
    X, y = large_table(1_000_000)
    before, most = peak(lambda: rse.RSETreeClassifier(**TWO_TERM).fit(X, y))
    print(f"a fit on 10^6 x 20: {1 + (most - before) / X.nbytes:.1f} times X, X included")


def start():
    def run(code, repeats, **environment):
        command, environment = [sys.executable, "-c", code], os.environ | environment
        return seconds(subprocess.run, command, env=environment, check=True, repeats=repeats)

    ours = "import rse; rse.RSETreeClassifier().fit(*rse.load_dataset('wine'))"
    peer = run(
        "from sklearn import datasets, tree;"
        "tree.DecisionTreeClassifier().fit(*datasets.load_wine(return_X_y=True))",
        5,
    )
    with tempfile.TemporaryDirectory() as folder:
        first, later = (run(ours, n, NUMBA_CACHE_DIR=folder) for n in (1, 5))
    print(f"import and fit Wine: {later:.1f} s, {later / peer:.1f} times scikit-learn's")
    print(f"the first time, compiling adds {first - later:.0f} s")


def interrupt():
    X, y = large_table(20_000)
    for n_jobs in (1, 2):
        threading.Timer(3, os.kill, (os.getpid(), signal.SIGINT)).start()
        sent = time.perf_counter() + 3
        try:
            rse.RSESearchCV("rse", n_jobs=n_jobs).fit(X, y)
        except KeyboardInterrupt:
            used = -1.0
            while time.process_time() - used > 0.02:  # until the threads have stopped too
                used = time.process_time()
                time.sleep(0.1)
            print(f"Ctrl-C with n_jobs={n_jobs}: idle after {time.perf_counter() - sent:.1f} s")


def auto():
    """The recommended search's time, as a multiple of scikit-learn's 36-setting grid search."""
    ratios = {}
    for name in rse.dataset_names():
        X, y, _ = comparison.study_rows(name, comparison.Study())
        search = comparison.peer_search(make_folds(5, X, y))
        peer = seconds(search.fit, pd.get_dummies(X).to_numpy(float), y, repeats=1)
        ratios[name] = (
            seconds(rse.RSESearchCV("auto", cv=5, random_state=0).fit, X, y, repeats=1) / peer
        )
    worst = max(ratios, key=ratios.get)
    print(f"auto: {gmean(list(ratios.values())):.1f}x; at most {ratios[worst]:.1f}x ({worst})")


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "The least populated class")
    rse.RSETreeClassifier().fit([[0], [1]], [0, 1]).predict([[0]])
    for part in sys.argv[1:] or ["memory", "growth", "start", "interrupt", "auto"]:
        globals()[part]()
