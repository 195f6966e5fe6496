import json
import re

import matplotlib.pyplot as plt
import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from rse.batch import catalogue
from rse.publish import book, markup, pages, parameters, show

MARKUP = '<img src="x"> & $a$'


@pytest.fixture
def shown(monkeypatch):
    """The outputs that `Show` gives a notebook."""
    outputs = []

    def display(data, raw, metadata=None):
        outputs.append(new_output("display_data", data, metadata=metadata or {}))

    monkeypatch.setattr(show, "display", display)
    with plt.rc_context():
        yield outputs


def verdicts(shown, folder=""):
    shown.clear()
    out = show.Show(folder)
    out.findings([f"It holds {'now' if folder else 'as stored'}. {MARKUP}"])
    out.figure(plt.subplots(figsize=(2, 1))[0], "findings", caption=MARKUP)
    out.table(pd.DataFrame({"see": ["01_a#Part"]}), "table_5_x", caption="Five.", links="see")
    cells = [
        new_markdown_cell("# Verdicts\n\nSee Fig. 1 in [one](01_a.ipynb). Or [me](../README.md)."),
        new_code_cell("import rse"),
        new_code_cell("work()", outputs=[*shown, new_output("stream", name="stderr", text="/lib")]),
    ]
    return new_notebook(cells=cells)


@pytest.mark.slow
def test_the_index_takes_the_findings_from_this_run_or_else_says_so(tmp_path, shown):
    nbformat.write(new_notebook(cells=[new_markdown_cell("# A")]), tmp_path / "01_a.ipynb")
    nbformat.write(verdicts(shown), tmp_path / "12_v.ipynb")
    out = tmp_path / "out"
    (out / "notebooks").mkdir(parents=True)
    (out / "notebooks/12_v.ipynb").write_text('{"cells": [')
    for _ in range(2):  # the copy of the stored notebook must not pass for a result
        book.write_index(out, {}, notebooks=tmp_path)
        index = (out / "index.html").read_text("utf-8")
        assert index.index("It holds as stored") < index.index("rse reproduce 12")
        assert "Stored outputs" in index
        assert "<small>See Fig. 1 in one.</small>" in index

    nbformat.write(verdicts(shown, out), out / "notebooks/12_v.ipynb")
    book.write_index(out, {}, ran=["12_v"], notebooks=tmp_path)
    index, page = ((out / f).read_text("utf-8") for f in ("index.html", "notebooks/12_v.html"))
    assert "It holds now" in index and "rse reproduce 12" not in index
    assert 'href="notebooks/12_v.html#table-table_5_x"' in index
    for part in ('id="table-table_5_x"', "<b>Table 5.</b> Five.", 'href="01_a.html#Part"'):
        assert part in page
    for file in ("tables/table_5_x.csv", "tables/table_5_x.tex", "figures/findings.pdf"):
        assert f'href="../{file}"' in page
    assert "<summary>Imports and set-up" in page
    for unwanted in ('<img src="x"', "README", "/lib"):
        assert unwanted not in page + index


def test_a_page_can_stand_alone(tmp_path, shown):
    pages.write_notebook(verdicts(shown), tmp_path / "report.html", show_code=False)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "<title>Verdicts</title>" in page and "work" not in page.split("<body>")[1]
    assert re.findall(r'<\w+ [^<>]*(?:src|href)="(.{5})', page) == ["data:"] * 2


@pytest.mark.parametrize("path", catalogue.select([], everything=True), ids=lambda path: path.stem)
def test_every_equation_is_typeset(path):
    for cell in json.loads(path.read_bytes())["cells"]:
        if cell["cell_type"] == "markdown":
            page = re.sub("(?s)<code.*?</code>", "", markup.markdown("".join(cell["source"])))
            assert not re.search(r"\$|\\[a-zA-Z]", page)


def test_jupyterlab_gets_the_note_even_once_the_change_is_saved(tmp_path, monkeypatch, shown):
    defaults = {"datasets": ["Glass"], "seed": 0, "out": ""}
    nbformat.write(new_notebook(metadata={"rse": {"defaults": defaults}}), tmp_path / "a.ipynb")
    names = defaults | {"__session__": str(tmp_path / "a.ipynb"), "out": "here"}
    monkeypatch.setattr(show, "get_ipython", lambda: type("Shell", (), {"user_ns": names}))
    show.Show()
    assert shown == []
    names["datasets"] = ["Wine"]
    show.Show()
    assert shown[0].data["text/markdown"] == parameters.note({"datasets": ["Wine"]})
