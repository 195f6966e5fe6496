import json
import re

import matplotlib.pyplot as plt
import nbformat
import pandas as pd
import pytest
from markupsafe import Markup
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output, new_raw_cell

from rse.batch import catalogue
from rse.batch.record import Outcome, Record
from rse.publish import book, markup, pages, show, tables

MARKUP = '<img src="x"> & $a$'
ANSWER = (
    "## The answer\n\n*At the default settings:* it holds.\n\n- By [one](01_a.ipynb#x) [point](#y)."
)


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
    out.figure(plt.subplots(figsize=(3 if folder else 2, 1))[0], "findings", caption=MARKUP)
    out.table(pd.DataFrame({"a": [1]}), "table_5_x", caption="Five.")
    cells = [
        new_markdown_cell("# Verdicts\n\nSee Fig. 1 in [one](01_a.ipynb). Or [me](../README.md)."),
        new_markdown_cell(ANSWER, metadata={"tags": ["default-run", "answer"]}),
        new_code_cell("import rse"),
        new_code_cell("work()", outputs=[*shown, new_output("stream", name="stderr", text="/lib")]),
    ]
    return new_notebook(cells=cells)


def index_of(folder, executed, changed=None):
    """Write the book of the notebooks in a folder to its subfolder, out."""
    out = folder / "out"
    files = {file.relative_to(out).as_posix() for file in out.rglob("*")}
    record = Record([], changed or {}, {"01_a": Outcome()}).as_json()
    book.write(out, folder, book.Run(record, executed, {}, files))
    return (out / "index.html").read_text("utf-8")


@pytest.mark.slow
def test_the_index_gives_the_answer_and_says_whether_its_notebook_ran(tmp_path, shown):
    first = new_markdown_cell("# A\n\n*At the default settings:* **it wins.** By far.")
    nbformat.write(new_notebook(cells=[first]), tmp_path / "01_a.ipynb")
    nbformat.write(verdicts(shown), tmp_path / "12_v.ipynb")
    out = tmp_path / "out"
    index = index_of(tmp_path, {})
    assert index.index("<p>It holds.</p>") < index.index("rse reproduce 12")
    assert 'href="notebooks/01_a.html#x"' in index and 'href="notebooks/12_v.html#y"' in index
    assert "Stored outputs" in index and "The answer" not in index
    assert "<small>See Fig. 1 in one.</small>" in index and "<small>It wins.</small>" in index
    assert "this run" not in (out / "notebooks/12_v.html").read_text("utf-8").lower()

    index = index_of(tmp_path, {"12_v": verdicts(shown, out)})
    page = (out / "notebooks/12_v.html").read_text("utf-8")
    assert "It holds" in index and "rse reproduce 12" not in index
    assert 'href="notebooks/12_v.html#table-table_5_x"' in index
    for part in ('id="table-table_5_x"', "<b>Table 5.</b> Five.", 'href="01_a.html#x"'):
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
    assert re.findall(r'<\w+ [^<>]*(?:src|href)="([^#].{4})', page) == ["data:"] * 2


@pytest.mark.parametrize("path", catalogue.select([], everything=True), ids=lambda path: path.stem)
def test_every_equation_is_typeset(path):
    for cell in json.loads(path.read_bytes())["cells"]:
        if cell["cell_type"] == "markdown":
            page = re.sub("(?s)<code.*?</code>", "", markup.markdown("".join(cell["source"])))
            assert not re.search(r"\$|\\[a-zA-Z]", page)


def page_of(cell, folder):
    pages.write_notebook(new_notebook(cells=[cell]), folder / "a.html", source=folder / "a.ipynb")
    return (folder / "a.html").read_text("utf-8").split("<main")[1]


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ({"image/svg+xml": "<svg/>", "text/plain": "<Figure>"}, "svg+xml;base64,PHN2Zy8+"),
        ({"image/jpeg": "AAAA\n"}, 'src="data:image/jpeg;base64,AAAA"'),
        ({"text/latex": r"$\frac{a}{b}$", "text/plain": "a/b"}, "<mfrac>"),
        ({"text/plain": "\x1b[31m<red>\x1b[0m"}, '"ansi-red-fg">&lt;red&gt;'),
        ({"text/html": "<b>kept</b><script>sort()</script>"}, "<b>kept</b></div>"),
        ({"text/html": "<div></div><script>draw()</script>"}, 'href="notebooks/a.ipynb"'),
        ({"application/vnd.plotly.v1+json": {}}, "cannot show this output"),
    ],
)
def test_every_kind_of_output_is_shown_or_owned_up_to(tmp_path, data, expected):
    for kind in ("display_data", "execute_result"):
        page = page_of(new_code_cell("x", outputs=[new_output(kind, data)]), tmp_path)
        assert expected in page
        assert "<script" not in page


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("![](attachment:pasted.png)", 'src="data:image/png;base64,AAAA"'),
        ("![](<my plot.png>)", 'src="data:image/png;base64,cG5n"'),
        ("![](https://example.org/a.png)", '<a href="https://example.org/a.png">'),
        ("\\begin{align}\na &= b \\\\\nc &= d\n\\end{align}", "<mtable"),
        (r"$\text{if x<y and y>0}$", "x&lt;y"),
        ('<iframe src="https://example.org"></iframe>', "cannot show what is embedded"),
        (
            '<a href="http://[host]:8888/">it</a> ![](http://[host]/a.png)',
            'http://[host]:8888/">it',
        ),
    ],
)
def test_pictures_and_equations_in_prose(tmp_path, source, expected):
    (tmp_path / "my plot.png").write_bytes(b"png")
    cell = new_markdown_cell(source, attachments={"pasted.png": {"image/png": "AAAA"}})
    assert expected in page_of(cell, tmp_path)


def test_a_raw_cell_is_shown_as_text(tmp_path):
    assert "&lt;b&gt;raw" in page_of(new_raw_cell("<b>raw"), tmp_path)


@pytest.mark.slow
def test_after_other_parameters_the_runs_own_figures_come_before_the_findings(tmp_path, shown):
    nbformat.write(verdicts(shown), tmp_path / "12_v.ipynb")
    out = tmp_path / "out"
    (out / "notebooks").mkdir(parents=True)
    shown.clear()
    show.Show(out).figure(plt.subplots(figsize=(2, 1))[0], "mine", caption="My figure.")
    show.Show(out).table(pd.DataFrame({"a": [1]}), "mine", caption="My table.")
    ran = new_notebook(cells=[new_markdown_cell("# A"), new_code_cell("", outputs=shown[:])])
    nbformat.write(ran, tmp_path / "01_a.ipynb")
    ran.metadata.rse = {"changed": ["seed"]}
    index = index_of(tmp_path, {"01_a": ran, "12_v": verdicts(shown, out)}, {"seed": 3})
    assert '<img src="notebooks/images/' in index.partition("It holds")[2].partition("</sec")[0]
    in_order = ['<img src="figures/mine.png"', "My table.", "Not from this run", "It holds"]
    assert sorted(in_order, key=index.index) == in_order
    assert index.count("My table.") == 1


@pytest.mark.slow
def test_an_added_methods_verdict_and_tables_come_first(tmp_path, shown):
    executed = {}
    for stem, changed in {
        "03_a": "datasets",
        "04_b": "more_methods",
        "06_c": "more_methods",
    }.items():
        shown.clear()
        show.Show().table(pd.DataFrame({"a": [1]}), stem, caption=f"Table of {stem}.")
        if stem == "06_c":
            show.Show().headline(["Mine wins."])
        cells = [new_code_cell("", outputs=shown[:])]
        executed[stem] = new_notebook(cells=cells, metadata={"rse": {"changed": [changed]}})
        nbformat.write(new_notebook(), tmp_path / f"{stem}.ipynb")
    index = index_of(tmp_path, executed, {"datasets": "Wine", "more_methods": "CART"})
    in_order = ["Mine wins.", "Table of 06_c", "Table of 04_b", "Table of 03_a"]
    assert sorted(in_order, key=index.index) == in_order


@pytest.mark.slow
def test_a_cell_tagged_finding_is_repeated_under_the_title(shown):
    show.Show().text("It wins.")
    found = new_code_cell("", outputs=shown, metadata={"tags": ["finding"]})
    prose = map(new_markdown_cell, ["> A note.", "# Title", "The method."])
    notebook = new_notebook(cells=[*prose, found])
    words = Markup(pages.body(notebook, pages.Site())).striptags()
    assert words == "A note. Title It wins. The method. It wins."
    assert len(notebook.cells) == 4


def test_headings_change_what_is_read_and_not_the_csv(tmp_path, shown):
    show.Show(tmp_path).table(pd.DataFrame({"lam": [0.5]}), "t", headings={"lam": "λ"})
    assert ">λ<" in shown[0].data["text/html"]
    assert "lambda" in (tmp_path / "tables/t.tex").read_text("utf-8")
    assert (tmp_path / "tables/t.csv").read_text("utf-8") == "lam\n0.5\n"


def test_a_caption_is_shown_once_in_jupyterlab_and_once_in_a_page(tmp_path, shown):
    out = show.Show(tmp_path)
    out.table(pd.DataFrame({"a": [1]}), caption="Of <all> rules.")
    out.figure(plt.subplots(figsize=(2, 1))[0], "map", caption="A diamond.")
    out.file("scores", pd.DataFrame({"a": [1]}, index=["x"]), caption="Every score.")
    out.file("methods", "We split.", caption="For a manuscript.")
    in_lab = "".join(output.data.get("text/html", "") for output in shown)
    page = page_of(new_code_cell("", outputs=shown), tmp_path)
    for caption in ("Of <all> rules.", "A diamond.", "Every score.", "For a manuscript."):
        assert Markup(in_lab).striptags().count(caption) == 1
        assert Markup(page).striptags().count(caption) == 1
    assert 'href="tables/scores.csv"' in page and 'href="methods.txt"' in page
    assert (tmp_path / "tables/scores.csv").read_text() == "a\n1\n"


def test_a_csv_with_accents_tells_excel_its_encoding(tmp_path, shown):
    show.Show(tmp_path).table(pd.DataFrame({"class": ["Rückfall"]}), "t")
    assert (tmp_path / "tables/t.csv").read_bytes() == "class\nRückfall\n".encode("utf-8-sig")


def test_a_stacked_cell_is_labelled_by_its_column_as_text():
    table = pd.DataFrame({'"><b>': ["a sentence that is long enough to need a line of its own"]})
    page = markup.scrolling(tables.to_html(table))
    assert 'data-column="&#34;&gt;&lt;b&gt;"' in page
    assert "<b>" not in page
