import io

import pytest
from nbformat.v4 import new_output

from rse.batch.outputs import say_the_same, tidied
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
        ("<ranks: 1e9990000000>", "<ranks: 2e9990000000>", False),
        ("the two agree", "the two differ", False),
        ("RSE < GN", "RSE > GN", False),
        ("x1 <= 0.5", "x2 <= 0.5", False),
        ("a == b", "a != b", False),
        ("True", "False", False),
        ("inf", "-inf", False),
        ("a lead of +0.0", "a lead\n  of -0.0", True),
        ("[np.str_('a'), np.True_]", "['a', True]", True),
        ("array([1, 2], dtype=int32)", "array([1, 2])", True),
    ],
)
def test_numbers_words_and_signs_are_compared_and_not_their_layout(stored, new, same):
    assert say_the_same(stored, new) == same


def test_a_very_long_line_is_kept_whole():
    line = "0.5 " * 500_000  # a search that started afresh at each letter would take hours
    (kept,) = tidied([new_output("stream", text=f"1/2\r2/2\n{line}")])
    assert kept.text == f"2/2\n{line}"


def test_our_bar_and_the_notice_of_compiling_go_but_a_warning_stays(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr("sys.stderr", terminal)
    for _ in progress(range(1), 1, "trees"):
        terminal.write(f"{NOTICE}\nUserWarning: careful\n")
    (kept,) = tidied([new_output("stream", name="stderr", text=terminal.getvalue())])
    assert kept.text == "UserWarning: careful\n"
    assert tidied([new_output("stream", name="stderr", text=NOTICE + "\n")]) == []
