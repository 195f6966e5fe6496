"""The READMEs and environment.yml repeat a few facts. These tests hold them to their sources."""

import html
import re
import tomllib
from itertools import pairwise
from pathlib import Path

import nbformat
import pytest

from rse.batch import catalogue
from rse.publish import book, pages

TOP = Path(__file__).parent.parent
README = (TOP / "README.md").read_text("utf-8")


def read(number):
    return nbformat.read(catalogue.select([number])[0], as_version=4)


def test_the_outcome_is_the_one_that_the_verdicts_compute():
    shown = [output for cell in read("12").cells for output in cell.get("outputs", [])]
    findings = [o for o in shown if o.get("metadata", {}).get("rse", {}).get("kind") == "finding"]
    sentences = [output.data["text/plain"] for output in findings]
    assert 4 <= len(sentences) <= 7
    for text in (README, " ".join(cell.source for cell in read("00").cells)):
        for sentence in sentences:
            assert sentence in " ".join(text.split())


def test_each_of_the_papers_figures_and_tables_has_its_verdict_in_the_next_cell():
    judged = []
    for path in catalogue.select([]):
        for cell, after in pairwise(nbformat.read(path, as_version=4).cells):
            for item in map(pages.Item.of, cell.get("outputs", [])):
                if item.label:
                    verdict = "(agrees|agrees in part|differs|is the paper's own)"
                    assert re.match(rf"> \*\*{item.label} {verdict}\.\*\*", after.source)
                    judged.append(item.label)
    figures = [f"Fig. {number}" for number in range(1, 13)]
    tables = [f"Table {number}" for number in range(1, 8)]
    assert sorted(judged) == sorted(figures + tables)


def test_the_lead_of_one_reading_and_the_mean_of_all_each_mention_the_other():
    findings = " ".join(item.data["text/plain"] for item in pages.items(read("12"), "finding"))
    mean, one = re.search(r"with \S+ and ([\d.]+), .* gives \S+ and (\d+\.\d)", findings).groups()
    assert f"Why {one} here, and {mean} in" in " ".join(cell.source for cell in read("06").cells)
    assert re.search(rf"tuning score +{one} ", printed_under("06_ablation#Table-5"))


def test_each_notebook_leads_on_to_the_next_in_the_book():
    order = [f"{n:02}" for part, numbers in book.PARTS.items() if part != "More" for n in numbers]
    for number, following in pairwise([*order, "00"]):
        last_line = read(number).cells[-1].source.splitlines()[-1]
        assert re.match(rf"(Next:|Back to) \[.*\]\({following}_", last_line), number


def numbers(text):
    """The numbers in a text, without those that only name something, such as Table 5."""
    text = re.sub(r"(Tables?|Figs?\.|Eqs?\.|Sections?) [\d.]+", "", text).replace("−", "-")
    return {float(number) for number in re.findall(r"(?<![\w.])-?\d+(?:\.\d+)?", text)}


def printed_under(link):
    """The outputs between a link's heading and the next heading."""
    file, heading = link.split("#")
    inside, shown = False, []
    for cell in read(file[:2]).cells:
        if cell.cell_type == "markdown":
            for found in re.findall(r"(?m)^#+ (.*)", cell.source):
                inside = found.replace(" ", "-") == heading
        elif inside:
            shown += [output.data["text/plain"] for output in cell.outputs]
    assert shown, f"nothing is printed at {link}"
    return " ".join(shown)


@pytest.mark.parametrize("name", ["verdicts", "lesser_verdicts"])
def test_every_number_in_a_verdict_is_printed_where_its_link_lands(name):
    shown = [output for cell in read("12").cells for output in cell.get("outputs", [])]
    (table,) = (o for o in shown if o.get("metadata", {}).get("rse", {}).get("name") == name)
    rows = re.findall(r"<tr>(<td.*?)</tr>", table.data["text/html"])
    assert len(rows) >= 6
    for row in rows:
        says, _, found, see, _ = map(html.unescape, re.findall(r"<td[^>]*>(.*?)</td>", row))
        (link,) = re.findall(r'href="(.*?)"', see)
        assert numbers(f"{says} {found}") <= numbers(printed_under(link)), says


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
