import gc
import shutil
import subprocess
import warnings

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def _table(seed, n_rows=40, n_classes=3, gaps=False):
    """A small table of every kind of column, with many ties and some signal."""
    rng = np.random.default_rng(seed)
    y = rng.integers(n_classes, size=n_rows)
    X = pd.DataFrame(
        {
            "real": rng.normal(y, rng.choice([0.3, 2.0])),
            "whole": rng.integers(5, size=n_rows) + (y == 0.0),
            "level": rng.choice(list("abcde"), n_rows),
            "noise": rng.random(n_rows),
            "code": pd.Categorical((y + rng.integers(3, size=n_rows)) % 4),
            "flag": rng.random(n_rows) < 0.5,
        }
    )
    for name in ("real", "whole", "level") if gaps else ():
        X[name] = X[name].mask(rng.random(n_rows) < 0.2)
    return X, y


def _same_tree(a, b):
    for name in ("left", "right", "feature", "threshold", "categorical", "missing_left", "n_rows"):
        np.testing.assert_array_equal(getattr(a, name), getattr(b, name), err_msg=name)
    for name in ("value", "impurity", "penalty"):
        np.testing.assert_allclose(getattr(a, name), getattr(b, name), rtol=1e-9, err_msg=name)


def _precise_entropy(counts, r, s):
    """Eq. 13 as it is printed, with its limits, at mpmath's working precision."""
    p, r, s = [mp.mpf(c) / mp.fsum(counts) for c in counts if c], mp.mpf(r), mp.mpf(s)
    if r == 1:
        return -mp.fsum(q * mp.log(q) for q in p)
    total = mp.fsum(q**r for q in p)
    return mp.log(total) / (1 - r) if abs(s) < 1e-40 else (total**s - 1) / ((1 - r) * s)


@pytest.fixture(scope="session")
def precise_entropy():
    return _precise_entropy


@pytest.fixture(scope="session")
def table():
    return _table


@pytest.fixture(scope="session")
def same_tree():
    return _same_tree


@pytest.fixture
def typeset(tmp_path_factory):
    """Gives the log of an article that holds some tables, and fails if LaTeX does."""
    folder = tmp_path_factory.mktemp("article")

    def log(sources, packages="booktabs,graphicx"):
        if not shutil.which("pdflatex"):
            pytest.skip("needs pdflatex")
        body = "\n\\clearpage\n".join(sources)
        (folder / "a.tex").write_text(
            rf"\documentclass{{article}}\usepackage{{{packages}}}\begin{{document}}"
            + f"\n{body}\n\\end{{document}}",
            encoding="utf-8",
        )
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "a.tex"]
        run = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        assert run.returncode == 0, run.stdout[-1000:]
        return run.stdout

    return log


@pytest.fixture(scope="module", autouse=True)
def _collect_sockets(request):
    """nbclient and Dask leave sockets to the garbage collector, whose warnings would otherwise
    fail whichever later test allows none."""
    yield
    if request.path.parent.name in ("batch", "publish") or "dask" in request.path.name:
        with warnings.catch_warnings(action="ignore", category=ResourceWarning):
            gc.collect()
