"""A table as LaTeX that pdflatex sets within an article's margins, whatever its text."""

import re
import textwrap
import unicodedata

import pandas as pd

from rse.publish import tables

_TEXT = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # at the start of a row, these two would be read as part of the \\ before
    "*": "{*}",
    "−": "$-$",
}
_SYMBOLS = "±pm ×times ≤le ≥ge ≠ne ≈approx ∞infty ∈in →to ·cdot √surd ςvarsigma λlambda ΛLambda"
_TEXT |= {word[0]: f"$\\{word[1:]}$" for word in _SYMBOLS.split()}
_TEXT |= {c: f"$\\{unicodedata.name(c).split()[-1].lower()}$" for c in "αβγδεζηθικμνξπρστυφχψω"}
_TEXT |= {c: f"$\\{unicodedata.name(c).split()[-1].title()}$" for c in "ΓΔΘΞΠΣΥΦΨΩ"}
_TEXT |= dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True))
#: What LaTeX can set with its default fonts and no package.
_KNOWN = "ßæÆœŒøØłŁı¡¿–—‘’“”°§£€©"
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
                    "`'^~=u.\"rHvc", strict=True))  # fmt: skip
#: Characters that fit across an article in small type, and lines that fit down it.
_LINE = 76
_PAGE = 34
_BREAK = r" \\ "
_FIT = r"\ifdim\wd0>\linewidth \resizebox{\linewidth}{!}{\usebox0}\else \usebox0\fi"


def _character(c: str) -> str:
    if c in _TEXT or c.isspace():
        return _TEXT.get(c, " ")
    if " " <= c <= "~" or c in _KNOWN:
        return c
    plain = unicodedata.normalize("NFKD", c)
    if (kind := unicodedata.decomposition(c).partition(" ")[0]) in ("<sub>", "<super>"):
        return f"\\text{kind[1:-1]}script{{{escaped(plain)}}}"
    if len(plain) == 2 and plain[0].isascii() and plain[1] in _ACCENTS:
        return f"\\{_ACCENTS[plain[1]]}{{{_character(plain[0])}}}"
    return escaped(plain) if kind.startswith("<") else f"{{[}}U+{ord(c):04X}]"


def escaped(text: str) -> str:
    """Text as text. A character that the fonts lack appears as its code, such as [U+4E2D]."""
    return "".join(map(_character, unicodedata.normalize("NFC", text)))


def _widths(table: pd.DataFrame, digits: int) -> list[int]:
    """The characters in a line of each column. The widest wrap first, until the table fits."""
    head, body = tables.grid(table, digits)
    columns = list(zip([text for text, _ in head[-1]], *body, strict=True))
    widths = [max(1, *map(len, column)) for column in columns]
    # A heading may break at any space, but a cell is left whole unless it is a sentence.
    least = [
        min(22, max(1, *map(len, title.split()), 0, *map(len, cells))) for title, *cells in columns
    ]
    while sum(widths) + 2 * len(widths) > _LINE and widths != least:
        widths[max(range(len(widths)), key=lambda j: widths[j] - least[j])] -= 1
    return widths


def _cell(text: str, width: int, side: str, anchor: str = "t") -> str:
    lines = [escaped(line) for line in textwrap.wrap(text, width)] if len(text) > width else []
    if len(lines) < 2:
        return escaped(text)
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{_BREAK.join(lines)}\end{{tabular}}"


def _tabular(table: pd.DataFrame, digits: int, best: tables.Best, widths: list[int]) -> list[str]:
    head, body = tables.grid(table, digits)
    sides = tables.alignment(table, digits)
    marks = tables.winners(table, digits, best)
    lines = [rf"\begin{{tabular}}{{{sides}}}", r"\toprule"]
    for row in head[:-1]:
        groups = []
        rules = ""
        start = 0
        for text, span in row:
            title = _cell(text, max(12, sum(widths[start : start + span]) + 2 * span), "c", "b")
            groups.append(rf"\multicolumn{{{span}}}{{c}}{{{title}}}")
            if text:
                rules += rf"\cmidrule(lr){{{start + 1}-{start + span}}}"
            start += span
        lines.append(" & ".join(groups) + _BREAK + rules)
    titles = (_cell(text, widths[j], sides[j], "b") for j, (text, _) in enumerate(head[-1]))
    lines += [" & ".join(titles) + _BREAK, r"\midrule"]
    for texts, marked in zip(body, marks, strict=True):
        cells = list(map(_cell, texts, widths, sides))
        for j in marked.nonzero()[0] - len(marked):
            cells[j] = rf"\textbf{{{cells[j]}}}"
        lines.append(" & ".join(cells) + _BREAK)
    return [*map(str.rstrip, lines), r"\bottomrule", r"\end{tabular}}"]


def to_latex(
    table: pd.DataFrame,
    digits: int = 3,
    caption: str = "",
    label: str = "",
    best: tables.Best = None,
    math: bool = False,
) -> str:
    """A tabular for booktabs. One that is still too wide once wrapped is shrunk by graphicx.

    With a caption it is a float, and one that is too long for a page is continued in another.
    With `math`, what stands between dollar signs in the caption is left as mathematics.
    """
    parts = tables.MATH.split(caption) if math else [caption]
    caption = "".join(f"${part}$" if i % 2 else escaped(part) for i, part in enumerate(parts))
    widths = _widths(table, digits)
    _, body = tables.grid(table, digits)
    heights = [max(1, *map(len, map(textwrap.wrap, row, widths)), 0) for row in body]
    pages = pd.Series(heights, dtype=int).cumsum().to_numpy() // _PAGE
    lines: list[str] = []
    for page in sorted(set(pages)) or [0]:
        if caption and lines:
            lines += [r"\begin{table}", r"\addtocounter{table}{-1}", r"\caption{Continued.}"]
        elif caption:
            lines += [r"\begin{table}", rf"\caption{{{caption}}}"]
            if label:
                lines.append(rf"\label{{{re.sub('[^A-Za-z0-9:_.-]', '-', label)}}}")
        lines += [r"\begin{center}\small", r"\sbox0{%"]
        lines += [*_tabular(table[pages == page], digits, best, widths), _FIT, r"\end{center}"]
        if caption:
            lines.append(r"\end{table}")
    return "\n".join(lines) + "\n"
