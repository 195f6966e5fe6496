"""The distilled tree beside tuned CART and an optimal tree: accuracy, leaves and fit time.

pip install pycontree
python tests/benchmarks/small_trees.py [accuracy time]
"""

import sys
from time import process_time

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import rse
from rse.files.datasets import DATA

#: The optimal tree has this depth, and so at most 8 leaves. The others may take any shape.
DEPTH, LEAVES = 3, 8
#: A search that is stopped at this many seconds gives its best tree so far.
TIME_LIMIT = 2


def tuned_cart(cap):
    sizes = [size for size in (2, 3, 4, 6, 8, 12, 16, 24, 32) if size <= cap]
    grid = {"criterion": ["gini", "entropy"], "min_samples_leaf": [1, 5, 20]}
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    tree = DecisionTreeClassifier(random_state=0)
    return GridSearchCV(tree, grid | {"max_leaf_nodes": sizes}, cv=folds)


def seconds(model, X, y):
    start = process_time()
    model.fit(X, y)
    return process_time() - start


def accuracy():
    """One split of each unseen dataset, a third for testing."""
    from pycontree import ConTree

    rows = []
    for file in sorted((DATA / "unseen").glob("*.csv")):
        X = pd.read_csv(file)
        y = pd.factorize(X.pop("class"), sort=True)[0]
        numbers = pd.get_dummies(X).to_numpy(float)
        train, test = next(StratifiedKFold(3, shuffle=True, random_state=0).split(X, y))
        models = {
            "tuned CART": (tuned_cart(LEAVES), numbers),
            "optimal": (ConTree(max_depth=DEPTH, time_limit=TIME_LIMIT), numbers),
            "distilled": (rse.RSEDistilledTreeClassifier(max_leaf_nodes=LEAVES, random_state=0), X),
        }
        for name, (model, table) in models.items():
            known, new = table.take(train, axis=0), table.take(test, axis=0)
            took = seconds(model, known, y[train])
            scores = [np.mean(model.predict(t) == y[i]) for t, i in [(known, train), (new, test)]]
            rows.append((file.stem, name, *100 * np.array(scores), took))
    table = pd.DataFrame(rows, columns=["dataset", "model", "train", "test", "seconds"])
    table = table.pivot(index="dataset", columns="model")
    stopped = (table.seconds.optimal > 0.9 * TIME_LIMIT).sum()
    table.loc["mean"] = table.mean()
    print(table.round(1).to_string())
    print(f"The optimal search ran to its time limit on {stopped} datasets.")


def time():
    """A fit on 2,000 rows by 20 columns, as a multiple of two peers'."""
    X, y = make_classification(2000, 20, n_informative=10, n_classes=3, random_state=0)
    ours = seconds(rse.RSEDistilledTreeClassifier(max_leaf_nodes=32, random_state=0), X, y)
    print(f"distilled: {ours:.1f} s")
    peers = {"tuned CART": tuned_cart(32), "a default forest": RandomForestClassifier()}
    for name, peer in peers.items():
        print(f"{ours / seconds(peer, X, y):.1f} times the time of {name}")


if __name__ == "__main__":
    rse.RSETreeClassifier().fit([[0], [1]], [0, 1]).predict([[0]])  # compiling is not timed
    with threadpool_limits(1):
        for part in sys.argv[1:] or ["accuracy", "time"]:
            {"accuracy": accuracy, "time": time}[part]()
