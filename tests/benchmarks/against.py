"""Our speed as a multiple of another checkout's, such as a release's, in the same run.

python tests/benchmarks/against.py OTHER_CHECKOUT [first_fit genetic compare reproduce]
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from time import perf_counter

import numpy as np
from scipy.stats import gmean

import rse

FIRST_FIT = """
import time, rse
start = time.process_time()
rse.RSETreeClassifier().fit([[0], [1]], [0, 1]).predict([[0]])
print(time.process_time() - start)
"""
SEARCH = """
import sys, time, warnings, zlib, rse
warnings.simplefilter("ignore")
X, y = rse.load_dataset(sys.argv[1])
search = rse.RSESearchCV("gn", max_depth=15, min_samples_leaf=3, random_state=0).fit(X, y)
start = time.process_time()
scores = search.set_params(method="rseim").fit(X, y).cv_results_["mean_test_score"]
print(time.process_time() - start, zlib.crc32(scores))
"""
COMPARE = """
import time, zlib, rse
rse.compare("iris", repeats=1, evaluations=5, n_jobs=1)
start = time.process_time()
scores = rse.compare("paper", repeats=1, n_jobs=1).accuracy.to_numpy()
print(time.process_time() - start, zlib.crc32(scores.copy()))
"""


def python(checkout, *arguments, **environment):
    environment = os.environ | {"PYTHONPATH": str(checkout)} | environment
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=checkout, env=environment, check=True, capture_output=True)


def first_fit(checkouts):
    def run(checkout):
        with tempfile.TemporaryDirectory() as folder:
            return float(python(checkout, "-c", FIRST_FIT, NUMBA_CACHE_DIR=folder).stdout)

    with ThreadPoolExecutor() as pool:  # side by side, so that both meet the same load
        theirs, ours = pool.map(run, checkouts)
    print(f"the first fit, which compiles: {theirs / ours:.2f}x ({theirs:.0f} s, {ours:.0f} s)")


def genetic(checkouts):
    names = rse.dataset_names("paper")
    runs = product(names, range(3), checkouts)  # by turns, since a machine's speed drifts
    found = [python(checkout, "-c", SEARCH, name).stdout.split() for name, _, checkout in runs]
    times, checksums = np.array(found, dtype=float).reshape(len(names), 3, 2, 2).T
    assert (checksums[0] == checksums[1]).all(), "the scores differ"
    theirs, ours = np.median(times, axis=1)
    each = ", ".join(f"{name} {x:.1f}" for name, x in zip(names, theirs / ours, strict=True))
    total = theirs.sum() / ours.sum()
    mean = gmean(theirs / ours)
    print(f"the genetic search: {total:.2f}x in all, {mean:.2f}x by geometric mean ({each})")


def compare(checkouts):
    def run(checkout):
        with tempfile.TemporaryDirectory() as folder:
            return python(checkout, "-c", COMPARE, RSE_CACHE_DIR=folder).stdout.split()

    with ThreadPoolExecutor() as pool:  # side by side, so that both meet the same load
        times, checksums = np.array(list(pool.map(run, checkouts)), dtype=float).T
    assert checksums[0] == checksums[1], "the scores differ"
    print(f"compare, one split: {times[0] / times[1]:.2f}x ({times[0]:.1f} s, {times[1]:.1f} s)")


def reproduce(checkouts):
    times = []
    for checkout in checkouts:
        with tempfile.TemporaryDirectory() as folder:
            caches = {"NUMBA_CACHE_DIR": f"{folder}/numba", "RSE_CACHE_DIR": f"{folder}/cache"}
            start = perf_counter()
            python(checkout, "-m", "rse", "reproduce", "--out", f"{folder}/results", **caches)
            times.append(perf_counter() - start)
    print(f"rse reproduce, cold: {times[0] / times[1]:.2f}x ({times[0]:.0f} s, {times[1]:.0f} s)")


if __name__ == "__main__":
    for part in sys.argv[2:] or ["first_fit", "genetic", "compare", "reproduce"]:
        globals()[part]([Path(sys.argv[1]).resolve(), Path(__file__).resolve().parents[2]])
