import csv
import html
import io
import re

import numpy as np
import pandas as pd
import pytest

from rse.publish import latex, tables


def everywhere(text):
    """Tables with `text` in each place that can hold a user's words, and how often it occurs."""
    one, two = (
        pd.Index([text], name=text),
        pd.MultiIndex.from_tuples([(text, "b")], names=[text, "c"]),
    )
    yield pd.DataFrame([[text]], one, [text]), 4
    yield pd.DataFrame({"a": pd.Categorical([text])}, pd.CategoricalIndex(one)), 3
    yield pd.DataFrame({"a": [1.0]}, two), 2
    yield pd.DataFrame([[1.0]], columns=two.set_names([None, None])), 1


@pytest.mark.parametrize(
    "text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "\n=1", '="a,b"']
)
def test_a_formula_stays_text_in_csv(text):
    for table, n in everywhere(text):
        cells = [cell for row in csv.reader(io.StringIO(tables.to_csv(table), "")) for cell in row]
        assert sum(cell.startswith(f"'{text}") for cell in cells) == n


def test_a_carriage_return_cannot_start_a_row():
    assert tables.to_csv(pd.DataFrame({"x": ["a\r=1"]})) == 'x\n"a\n=1"\n'


def test_csv_keeps_numbers_and_plain_text_whole():
    table = pd.DataFrame({"x": [-1 / 3, np.nan], "label": ["-1", "a=b"]})
    assert tables.to_csv(table) == f"x,label\n{-1 / 3},-1\n,a=b\n"


@pytest.mark.parametrize("text", ["<script>alert(1)</script>", "a &amp; b", "$$é$$", "<b>" * 60])
def test_markup_stays_text_in_html(text):
    for table, n in everywhere(text):
        page = tables.to_html(table)
        cells = re.findall(r"<t[dh]\b[^>]*>([^<]*)</t[dh]>", page)
        assert list(map(html.unescape, cells)).count(text) == n
        assert "mathjax_ignore" in page


@pytest.mark.parametrize(
    ("text", "escaped"),
    [
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("5% & $_#", r"5\% \& \$\_\#"),
        ("<script>", r"\textless{}script\textgreater{}"),
        ("[1]*", "{[}1]{*}"),
        ("x\r\n\ny", "x   y"),
        ("λ ≤ 1", r"$\lambda$ $\le$ 1"),
    ],
)
def test_commands_stay_text_in_latex(text, escaped):
    for table, n in everywhere(text):
        assert latex.to_latex(table).count(escaped) == n


def test_numbers_are_shown_alike_whatever_their_last_bit():
    table = pd.DataFrame(
        {"x": [np.nextafter(0.125, 0), np.nextafter(0.125, 1), -1e-9, None], "n": 7}
    )
    assert tables.formatted(table, 2).to_dict("list") == {
        "x": ["0.12", "0.12", "0.00", ""],
        "n": ["7"] * 4,
    }


def cells(page):
    rows = re.findall(r"<tr>(.*?)</tr>", page)
    return [re.findall(r"<t[dh]\b[^>]*>(.*?)</t[dh]>", row) for row in rows]


def test_headings_stand_over_their_own_columns():
    columns = pd.MultiIndex.from_product([["ours", "paper"], ["GN", "SE"]], names=[None, "method"])
    table = pd.DataFrame([[0.5, 0.7, 0.9, 0.8]], pd.Index(["Wine"], name="dataset"), columns)
    page = tables.to_html(table, 1, best="max")
    assert cells(page) == [
        ["", "ours", "paper"],
        ["dataset", "GN", "SE", "GN", "SE"],
        ["Wine", "0.5", "<b>0.7</b>", "<b>0.9</b>", "0.8"],
    ]
    assert re.findall(r'colspan="(\d)" style="text-align: center', page) == ["1", "2", "2"]


def test_the_best_is_judged_as_printed_and_among_fractions():
    table = pd.DataFrame({"n": 0, "a": [0.101, None], "b": [0.102, None], "c": [0.3, None]})
    assert tables.winners(table, 2, "min").tolist() == [[False, True, True, False], [False] * 4]
    with pytest.raises(ValueError, match="best must be"):
        tables.winners(table, 2, "highest")
