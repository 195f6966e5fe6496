"""A cell's outputs: what is kept of them, and whether they hold the stored numbers."""

import math
import re
from dataclasses import dataclass

from nbformat import NotebookNode

#: The line that `rse.compiled.jit` prints.
COMPILING = re.compile(r"rse: compiling .*\n?")
_OUR_BAR = re.compile(r"\r[^\r\n]*\| \d+/\d+, \S+ left *|\r +\r")
_OVERWRITTEN = re.compile(r"[^\n]*\r(?=[^\n])")
#: A figure's checksum, or else a number that is not part of a name such as float64.
_NUMBER = re.compile(
    r"(?<=: )(?P<checksum>[0-9a-f]{12})(?=>)"
    r"|(?<![\w.])[-−]?(?:\d+\.?\d*(?:e[-+]?\d+)?|\.\d+|(?:inf|nan)\b)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Difference:
    """The text of a cell's outputs, as stored and as this run gave it."""

    cell: int
    stored: str
    new: str


def tidied(outputs: list[NotebookNode]) -> list[NotebookNode]:
    """The outputs as JupyterLab leaves them, without our progress bars and notice of compiling."""
    joined: list[NotebookNode] = []
    for output in outputs:
        if output.output_type != "stream":
            joined.append(output)
            continue
        text = output.text
        if output.name == "stderr":
            text = _OUR_BAR.sub("", COMPILING.sub("", text))
            if not text.strip("\r"):
                continue
        if joined and joined[-1].get("name") == output.name:
            text = joined.pop().text + text
        joined.append(NotebookNode(output, text=_OVERWRITTEN.sub("", text)))
    return [output for output in joined if output.get("name") != "stderr" or output.text.strip()]


def text_of(outputs: list[NotebookNode]) -> str:
    """What the outputs say. Warnings are left out, since they come and go with the libraries."""
    texts = []
    for output in outputs:
        if output.get("name") == "stdout":
            texts.append(output.text.rstrip("\n"))
        elif "text/plain" in output.get("data", {}):
            texts.append(output.data["text/plain"])
    return "\n".join(texts)


def _numbers(text: str) -> list[str | float]:
    numbers: list[str | float] = []
    for found in _NUMBER.finditer(text):
        spelt = found[0].lower().replace("−", "-")
        is_word = found["checksum"] or spelt.endswith("nan")
        numbers.append(spelt if is_word else float(spelt))
    return numbers


def _same(stored: str | float, new: str | float) -> bool:
    if isinstance(stored, str) or isinstance(new, str):
        return stored == new
    # A number that is printed in full differs in its last digits between builds of NumPy.
    return math.isclose(stored, new, rel_tol=1e-12)


def same_numbers(stored: str, new: str) -> bool:
    """Whether two texts hold the same numbers in the same order, however they are laid out."""
    before = _numbers(stored)
    after = _numbers(new)
    return len(before) == len(after) and all(map(_same, before, after))


def differences(stored: NotebookNode, new: NotebookNode) -> list[Difference]:
    """The cells whose numbers differ. As in nbval, a tag exempts those that show times."""
    found = []
    for before, after in zip(_compared_cells(stored), _compared_cells(new), strict=True):
        stored_text = text_of(before.outputs)
        new_text = text_of(after.outputs)
        if not same_numbers(stored_text, new_text):
            found.append(Difference(after.execution_count, stored_text, new_text))
    return found


def _compared_cells(notebook: NotebookNode) -> list[NotebookNode]:
    exempt = {"injected-parameters", "nbval-ignore-output"}
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    return [cell for cell in code if exempt.isdisjoint(cell.metadata.get("tags", []))]
