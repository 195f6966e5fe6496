import numpy as np
import pandas as pd
import pytest

from rse.publish import latex
from rse.studies.description import describe_datasets


@pytest.mark.parametrize(
    ("text", "escaped"),
    [
        ("Δβ₂", r"$\Delta$$\beta$\textsubscript{2}"),
        ("m² µg", r"m\textsuperscript{2} $\mu$g"),
        ("Re\u0301nyi č", r"R\'{e}nyi \v{c}"),
        ("й ά", "{[}U+0439] {[}U+03AC]"),
        ("中\0", "{[}U+4E2D]{[}U+0000]"),
    ],
)
def test_names_beyond_ascii(text, escaped):
    assert latex.escaped(text) == escaped


def test_caption_label_and_the_best_of_each_row():
    table = pd.DataFrame({"a": [0.1, 0.4], "b": [0.2, 0.3]}, ["x", "y"])
    source = latex.to_latex(table, 1, "Up 5%.", "tab:my table", "max")
    for part in (r"\caption{Up 5\%.}", r"\label{tab:my-table}", r"x & 0.1 & \textbf{0.2} \\"):
        assert part in source
    assert r"\begin{table}" not in latex.to_latex(table)


def test_a_narrow_table_needs_only_booktabs(typeset):
    assert "Overfull" not in typeset([latex.to_latex(pd.DataFrame([[1]]))], "booktabs")


@pytest.mark.slow
def test_any_table_compiles_and_fits_an_article(typeset):
    characters = "".join(map(chr, [*range(0x500), *range(0x1E00, 0x2300), 0x4E2D, 0x1F600]))
    groups = pd.MultiIndex.from_product([["a long heading for a group", "b"], range(12)])
    awkward = [
        describe_datasets("all"),
        pd.DataFrame({"any": [characters[i : i + 30] for i in range(0, len(characters), 30)]}),
        pd.DataFrame(np.random.default_rng(0).random((90, 24)), columns=groups),
        pd.DataFrame({name: ["[a] sentence of some length, " * 6] * 25 for name in "abc"}),
        pd.DataFrame({"W" * 300: ["W" * 300]}),
        pd.DataFrame({"empty": []}),
    ]
    sources = [latex.to_latex(t, 3, c, best="max") for t in awkward for c in ("", "Δ & caption")]
    log = typeset(sources)
    assert "Overfull" not in log and "too large" not in log
