import pytest

import rse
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
