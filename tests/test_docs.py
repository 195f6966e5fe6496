"""The READMEs and environment.yml repeat a few facts. These tests hold them to their sources."""

import html
import re
import tomllib
from itertools import pairwise
from pathlib import Path

import nbformat
import numpy as np
import pytest

from rse.batch import catalogue
from rse.experiments.protocols import by_method
from rse.publish import book, pages
from rse.studies.fair_comparison import plan, scores, unplanned
from rse.studies.fair_comparison.answers import answers

TOP = Path(__file__).parent.parent
LABEL = "*At the default settings:*"
README = (TOP / "README.md").read_text("utf-8")


def read(number):
    return nbformat.read(catalogue.select([number])[0], as_version=4)


def flowing(text):
    return " ".join(text.split())


def test_the_answer_is_the_same_in_the_readme_and_both_notebooks():
    (cell,) = (cell for cell in read("12").cells if "answer" in cell.metadata.get("tags", []))
    answer = flowing(cell.source.partition("in part: its ")[2])
    assert len(answer) > 500
    assert answer in flowing(README)
    assert answer in flowing(" ".join(cell.source for cell in read("00").cells))


def test_the_answer_follows_from_the_stored_scores():
    readme = flowing(README)
    means = by_method(scores.read(), "accuracy")
    assert f"On our {len(means)} datasets" in readme

    found = answers(means, plan.QUESTIONS | unplanned.QUESTIONS).droplevel("question")
    assert "gain just under 1 point, and that gain is statistically significant" in readme
    gains = found.loc[["RSE − GN", "RSEIM − GN"]]
    assert gains.lead.between(0.75, 1).all()
    assert gains.answer.eq("yes").all()

    assert "the second term adds no accuracy that we can measure" in readme
    assert found.answer["RSEIM − genetic RSE"] == "no"

    assert "leaf size are tuned, and we cannot tell whether it gains more" in readme
    assert found.answer["sized Gini − GN"] == "yes"
    assert found.answer[["sized Gini − RSE", "sized Gini − RSEIM"]].eq("inconclusive").all()

    assert "the paper's entropy adds no accuracy that we can measure" in readme
    assert found.answer[["RSE then size − CART", "RSE then size − sized Gini"]].eq("no").all()


def test_the_answer_follows_from_the_leads_on_the_papers_datasets():
    tables = pages.items(read("12"), "table")
    (table,) = (item.data["text/html"] for item in tables if item.name == "leads_over_gini")
    leads = {}
    for row in re.findall(r"<tr>(.*?<td.*?)</tr>", table):
        title, _, _, lead, _, _ = re.findall(r"<t[hd][^>]*>(.*?)</t[hd]>", row)
        if title:
            block = leads.setdefault(html.unescape(title), [])
        block.append(float(lead))
    reported, on_folds, unseen, _ = leads.values()
    assert f"about {round(np.mean(reported))} percentage points more accurate" in flowing(README)
    assert min(on_folds) >= np.mean(reported)
    assert f"they gain {round(min(unseen))} to {round(max(unseen))} points" in flowing(README)


def test_each_of_the_papers_figures_and_tables_has_its_verdict_in_the_next_cell():
    judged = []
    for path in catalogue.select([]):
        for cell, after in pairwise(nbformat.read(path, as_version=4).cells):
            for item in map(pages.Item.of, cell.get("outputs", [])):
                if item.label:
                    verdict = "(agrees|agrees in part|differs|is the paper's own)"
                    unlabelled = flowing(after.source.replace(LABEL, "").replace("\n>", ""))
                    assert re.match(rf"> \*\*{item.label} {verdict}\.\*\*", unlabelled)
                    judged.append(item.label)
    figures = [f"Fig. {number}" for number in range(1, 13)]
    tables = [f"Table {number}" for number in range(1, 8)]
    assert sorted(judged) == sorted(figures + tables)


def test_each_notebook_leads_on_to_the_next_in_the_book():
    order = [f"{n:02}" for part, numbers in book.PARTS.items() if part != "More" for n in numbers]
    for number, following in pairwise([*order, "00"]):
        last_line = read(number).cells[-1].source.splitlines()[-1]
        assert re.match(rf"(Next:|Back to) \[.*\]\({following}_", last_line), number


@pytest.mark.parametrize("path", catalogue.select([], everything=True), ids=lambda path: path.stem)
def test_prose_about_the_stored_results_says_so_first(path):
    notebook = nbformat.read(path, as_version=4)
    for cell in notebook.cells:
        is_tagged = "default-run" in cell.metadata.get("tags", [])
        assert cell.source.removeprefix("> ").startswith(LABEL) == is_tagged, cell.source[:80]
        for output in cell.get("outputs", []):
            assert "this run" not in output.get("data", {}).get("text/plain", "").lower()


@pytest.mark.parametrize("path", catalogue.select([], everything=True), ids=lambda path: path.stem)
def test_every_link_to_a_heading_lands_on_one(path):
    prose = " ".join(cell.source for cell in nbformat.read(path, as_version=4).cells)
    for file, anchor in re.findall(r"\]\((\w+\.ipynb)?#([^)]+)\)", prose):
        cells = nbformat.read(path.with_name(file or path.name), as_version=4).cells
        text = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
        assert anchor in [line.replace(" ", "-") for line in re.findall(r"(?m)^#+ (.*)", text)]


def test_conda_and_pip_have_the_same_pins():
    extras = tomllib.loads((TOP / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    pip = {tuple(pin.split("==")) for pin in extras["pinned"] + extras["test"] if "==" in pin}
    conda = re.findall(
        r"- ([\w-]+?)(?:-base|-core)?==?(\S+)", (TOP / "environment.yml").read_text()
    )
    assert set(conda) - {("python", "3.11")} == pip


@pytest.mark.parametrize("path", catalogue.select([], everything=True), ids=lambda path: path.stem)
def test_each_notebook_is_stored_whole_clean_and_listed(path):
    cells = nbformat.read(path, as_version=4).cells
    code = [cell for cell in cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert not [o for c in code for o in c.outputs if o.get("name") == "stderr" or "ename" in o]
    index = (TOP / "notebooks/README.md").read_text("utf-8")
    (row,) = (line for line in index.splitlines() if line.startswith(f"| [{path.stem}]"))
    listed = row.split("|")[3]
    for group, members in re.findall(r"(?ms)^- (\*\w+\*) is (.*?)\.\s", index):
        listed = listed.replace(group, members)
    set_by_commands = {*catalogue.RESERVED, "typed"}
    assert set(re.findall(r"`(\w+)`", listed)) == catalogue.defaults(path).keys() - set_by_commands
    for link in re.findall(r"\]\((\w+\.ipynb)\)", " ".join(cell.source for cell in cells)):
        assert (path.parent / link).exists()
