import io

import pytest
from nbformat.v4 import new_output

from rse.batch.outputs import same_numbers, tidied
from rse.compiled.jit import NOTICE
from rse.experiments.progress import progress


@pytest.mark.parametrize(
    ("stored", "new", "same"),
    [
        ("{'r': np.float64(0.50)}", "{'r': 0.5}", True),
        ("a   1\ndtype: int64", "a 1.0\ndtype: object", True),
        ("-0.0 NaN 1e-05", "0.0 nan 0.00001", True),
        ("0.30000000000000004", "0.3", True),
        ("0.7620", "0.7621", False),
        ("lead −0.5", "lead 0.5", False),
        ("1e-20", "2e-20", False),
        ("1 2", "2 1", False),
        ("1 2", "1 2 NaN", False),
        ("<ranks: abc012345678>", "<ranks: abd012345678>", False),
    ],
)
def test_numbers_are_compared_and_not_their_spelling(stored, new, same):
    assert same_numbers(stored, new) == same


def test_our_bar_and_the_notice_of_compiling_go_but_a_warning_stays(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr("sys.stderr", terminal)
    for _ in progress(range(1), 1, "trees"):
        terminal.write(f"{NOTICE}\nUserWarning: careful\n")
    (kept,) = tidied([new_output("stream", name="stderr", text=terminal.getvalue())])
    assert kept.text == "UserWarning: careful\n"
    assert tidied([new_output("stream", name="stderr", text=NOTICE + "\n")]) == []
