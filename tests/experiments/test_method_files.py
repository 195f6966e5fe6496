import pickle
import subprocess
import sys

import pytest

import rse
from rse.experiments.method_files import files_of
from rse.experiments.methods import load_methods

GINI = """
import rse

def gini(counts, a=1.0):
    return a - ((counts / counts.sum()) ** 2).sum()

mine = rse.Method("my Gini", criterion=gini)
"""


@pytest.fixture(autouse=True)
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "my.py"


def test_names_and_files_in_the_order_given(file):
    file.write_text(GINI)
    mine, cart = load_methods("my.py:mine, cart")
    assert (mine.name, cart) == ("my Gini", "CART")
    assert load_methods("") == load_methods([]) == []


def test_an_edit_is_seen_and_a_file_may_import_its_neighbours(file):
    (file.parent / "neighbour_of_my.py").write_text("NAME = 'a'")
    origins = set()
    for suffix in "12":
        file.write_text(f"import rse, neighbour_of_my as n\nm = rse.Method(n.NAME + '{suffix}')")
        (method,) = load_methods(["my.py:m"])
        assert method.name == f"a{suffix}"
        origins.add(method.origin)
    assert len(origins) == 2


@pytest.mark.parametrize(
    ("source", "spelt", "cause"),
    [
        (GINI, "other.py:mine", "no Python file 'other.py'"),
        (GINI, "my.py", "unknown method 'my.py'.*FILE.py:NAME"),
        (GINI, r"C:\x\my.py", "unknown method .*FILE.py:NAME"),
        (GINI, "my.py:nine", "does not define 'nine'; its methods are mine"),
        (GINI, "my.py:gini", "gini in my.py is a function, not a Method"),
        (GINI, "my.py:mine,my.py:mine", "two methods are named 'my Gini'"),
        (GINI, "rse", "others than the paper's five"),
        (GINI.replace("my Gini", "Cart"), "my.py:mine", "named 'Cart', as one of ours is"),
        ("x = 1\n1 / 0", "my.py:mine", "my.py failed at line 2: ZeroDivisionError"),
        ("x = (", "my.py:mine", r"SyntaxError: .*\(my.py, line 1\)"),
        ("raise SystemExit", "my.py:mine", "failed at line 1: SystemExit"),
        (
            GINI.replace("=gini", "=gini, grid={'b': [1]}"),
            "my.py:mine",
            r"mine in my.py: .*\['b'\]",
        ),
        (GINI.replace("a -", "np.e -"), "my.py:mine", "name 'np' is not defined"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*plain grower")
def test_refusals_name_their_cause(file, source, spelt, cause):
    file.write_text(source)
    with pytest.raises(ValueError, match=cause):
        load_methods(spelt)


@pytest.mark.slow
def test_a_batch_runs_notebooks_share_a_files_results_and_no_later_run_does(file, monkeypatch):
    def run():
        return rse.compare("iris", "my.py:mine", repeats=1, n_jobs=1).accuracy.item()

    file.write_text(GINI)
    monkeypatch.setenv("RSE_RUN_CACHE", str(file.parent / "first"))
    assert run() == rse.compare("iris", "GN", repeats=1).accuracy.item()
    monkeypatch.setattr("rse.experiments.trials.Trial", lambda *_: 1 / 0)
    assert run() > 0.8
    monkeypatch.setenv("RSE_RUN_CACHE", str(file.parent / "second"))
    with pytest.raises(ZeroDivisionError):
        run()


AT_THE_TOP = """
import helpers, rse

def rule(node):
    return helpers.choose(node)

mine = rse.Method(__file__, choose_split=rule)
"""
IN_THE_BODY = """
import rse

def rule(node):
    from helpers import choose
    return choose(node)

mine = rse.Method(__file__, choose_split=rule)
"""


def version(folder, source, most_rows):
    """A method whose helper makes a leaf of any node of up to `most_rows` rows."""
    folder.mkdir(exist_ok=True)
    (folder / "crit.py").write_text(source)
    (folder / "helpers.py").write_text(
        "import rse\n"
        f"def choose(node): return rse.TwoTerm()(node) if len(node.rows) > {most_rows} else None"
    )
    return f"{folder}/crit.py:mine"


def leaves(methods, n_jobs=1):
    return rse.compare("iris", methods, repeats=2, inner_folds=2, n_jobs=n_jobs).leaves.tolist()


JOBS = [1, pytest.param(2, marks=pytest.mark.slow)]


@pytest.mark.parametrize("n_jobs", JOBS)
def test_two_files_each_have_their_own_helper(tmp_path, n_jobs):
    methods = [version(tmp_path / "v1", AT_THE_TOP, 999), version(tmp_path / "v2", AT_THE_TOP, 100)]
    assert leaves(methods, n_jobs) == [1, 1, 2, 2]


def test_two_helpers_of_one_name_cannot_both_be_imported_late(tmp_path):
    methods = [version(tmp_path / name, IN_THE_BODY, 9) for name in ("v1", "v2")]
    with pytest.raises(ValueError, match="v1 and v2 each import their own helpers"):
        load_methods(methods)


@pytest.mark.parametrize("n_jobs", JOBS)
@pytest.mark.parametrize("source", [AT_THE_TOP, IN_THE_BODY], ids=["top", "body"])
def test_an_edit_counts_for_a_method_that_was_read_before(tmp_path, monkeypatch, source, n_jobs):
    monkeypatch.setenv("RSE_RUN_CACHE", str(tmp_path / "run"))
    added = load_methods(version(tmp_path / "v", source, 999))
    assert leaves(added, n_jobs) == [1, 1]
    version(tmp_path / "v", source, 100)
    assert leaves(added, n_jobs) == [2, 2]
    version(tmp_path / "v", source.replace("return ", "return None and "), 100)
    assert leaves(added, n_jobs) == [1, 1]


def test_the_files_of_a_method(file):
    sources = {
        "my.py": "import os, rse, a\ndef f():\n    from lib import b",
        "a.py": "import my",
        "lib/b.py": "from . import c",
        "lib/c.py": "",
        "rse/__init__.py": "",
        "unused.py": "",
    }
    for name, source in sources.items():
        (file.parent / name).parent.mkdir(exist_ok=True)
        (file.parent / name).write_text(source)
    found = [path.relative_to(file.parent).as_posix() for path in files_of("my.py:mine")]
    assert found == ["my.py", "a.py", "lib/b.py", "lib/c.py"]


@pytest.mark.slow
def test_results_open_in_another_process(tmp_path):
    method = version(tmp_path / "v", AT_THE_TOP, 100)
    results = rse.compare("iris", method, repeats=1, details=True, n_jobs=1)
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).trees[0].confusion())"
    shown = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(results))
    assert shown.decode().split() == str(results.trees[0].confusion()).split()


@pytest.mark.parametrize("repeats", [1, 3])
def test_a_function_that_pickle_refuses_runs_in_this_process(tmp_path, repeats):
    source = AT_THE_TOP.replace(
        "def rule(node):", "LOCK = threading.Lock()\ndef rule(node):\n    LOCK"
    )
    method = version(tmp_path / "v", f"import threading{source}", 100)
    with pytest.warns(UserWarning, match="runs on one core"):
        results = rse.compare("iris", method, repeats=repeats, inner_folds=2, n_jobs=2)
    assert results.leaves.tolist() == [2] * repeats


@pytest.mark.parametrize("n_jobs", JOBS)
@pytest.mark.parametrize("is_late", [False, True])
def test_a_helper_in_a_plain_folder(tmp_path, is_late, n_jobs):
    body = "def rule(node):\n    {}\n    return lib.helpers.choose(node)\n"
    source = body.format("import lib.helpers") if is_late else f"import lib.helpers\n{body}"
    (tmp_path / "v").mkdir()
    version(tmp_path / "v/lib", "", 100)
    (tmp_path / "v/my.py").write_text(f"import rse\n{source}m = rse.Method('m', choose_split=rule)")
    assert leaves("v/my.py:m", n_jobs) == [2, 2]
