"""A cell's outputs: what is kept of them, and whether they say what the stored ones do."""

import math
import re
from dataclasses import dataclass

from nbformat import NotebookNode

#: The line that `rse.compiled.jit` prints.
COMPILING = re.compile(r"rse: compiling .*\n?")
_OUR_BAR = re.compile(r"\r[^\r\n]*\| \d+/\d+, \S+ left *|\r +\r")
_OVERWRITTEN = re.compile(r"(?m)^.*\r(?=.)")
#: NumPy and pandas spell the types of values in another way from one version to the next.
_TYPE = re.compile(r"\bnp\.\w+(?=\()|\bdtype[:=] ?\S+")
_NUMPY_TRUTH = re.compile(r"\bnp\.(True|False)_")
#: A number, a word or a sign. Spaces, brackets, quotes and commas only lay those out.
_TOKEN = re.compile(
    r"(?<=: )[0-9a-f]{12}(?=>)"  # a figure's checksum, which may start as a number does
    r"|(?P<number>(?<![\w.])[-+−]?(?:\d+\.?\d*(?:e[-+]?\d+)?|\.\d+))"
    r"|\w+"
    r"""|[^\s()\[\]{}'",]"""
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


def _tokens(text: str) -> list[str | float]:
    text = _TYPE.sub("", text)
    text = _NUMPY_TRUTH.sub(r"\1", text)
    text = text.replace("NaN", "nan")
    tokens: list[str | float] = []
    for token in _TOKEN.finditer(text):
        if token["number"]:
            tokens.append(float(token[0].replace("−", "-")))
        else:
            tokens.append(token[0])
    return tokens


def _same(stored: str | float, new: str | float) -> bool:
    if isinstance(stored, str) or isinstance(new, str):
        return stored == new
    # A number that is printed in full differs in its last digits between builds of NumPy.
    return math.isclose(stored, new, rel_tol=1e-12)


def say_the_same(stored: str, new: str) -> bool:
    """Whether two texts hold the same numbers, words and signs, however they are laid out."""
    before = _tokens(stored)
    after = _tokens(new)
    return len(before) == len(after) and all(map(_same, before, after))


def differences(stored: NotebookNode, new: NotebookNode) -> list[Difference]:
    """The cells whose outputs differ. As in nbval, a tag exempts those that show times."""
    found = []
    for before, after in zip(_compared_cells(stored), _compared_cells(new), strict=True):
        stored_text = text_of(before.outputs)
        new_text = text_of(after.outputs)
        if not say_the_same(stored_text, new_text):
            found.append(Difference(after.execution_count, stored_text, new_text))
    return found


def _compared_cells(notebook: NotebookNode) -> list[NotebookNode]:
    exempt = {"injected-parameters", "nbval-ignore-output"}
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    return [cell for cell in code if exempt.isdisjoint(cell.metadata.get("tags", []))]
