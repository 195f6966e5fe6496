"""The READMEs and environment.yml repeat a few facts. These tests hold them to their sources."""

import re
import tomllib
from pathlib import Path

import nbformat
import pytest

from rse.batch import catalogue

TOP = Path(__file__).parent.parent
README = (TOP / "README.md").read_text("utf-8")


def read(number):
    return nbformat.read(catalogue.select([number])[0], as_version=4)


def outputs(number, source):
    """The text shown by the cell that contains `source`."""
    (cell,) = (c for c in read(number).cells if c.cell_type == "code" and source in c.source)
    return [output.data["text/plain"] for output in cell.outputs]


def test_the_outcome_is_the_one_that_the_verdicts_compute():
    shown = [output for cell in read("12").cells for output in cell.get("outputs", [])]
    findings = [o for o in shown if o.get("metadata", {}).get("rse", {}).get("kind") == "finding"]
    sentences = [output.data["text/plain"] for output in findings]
    assert len(sentences) >= 4
    for text in (README, " ".join(cell.source for cell in read("00").cells)):
        for sentence in sentences:
            assert sentence in " ".join(text.split())


def test_the_readmes_table_5_is_the_notebooks():
    rows = outputs("06", "table_5_accuracy")[0].splitlines()[2:]
    shown = [line for line in README.splitlines() if re.match(r"\|.*\d\.\d{3}", line)]
    assert len(shown) == len(rows) / 3 == 9
    for i, line in enumerate(shown):
        paper, tuned, held = (re.findall(r"\d\.\d{3}", row) for row in rows[3 * i : 3 * i + 3])
        assert rows[3 * i].split()[0] in line.replace("Mean", "mean")
        side_by_side = [value for pair in zip(tuned, paper, strict=True) for value in pair]
        assert re.findall(r"\d\.\d{3}", line) == [*side_by_side, held[0], held[-1]]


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
    assert path.name in index
    assert [name for name in catalogue.defaults(path) if f"`{name}`" not in index] == []
    for link in re.findall(r"\]\((\w+\.ipynb)\)", " ".join(cell.source for cell in cells)):
        assert (path.parent / link).exists()
