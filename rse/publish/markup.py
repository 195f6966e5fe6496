"""Markdown and code as HTML that needs no script. Equations become MathML."""

import re
from xml.etree import ElementTree

from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from rse.publish.tables import MATH

_LEXER = PythonLexer()
_FORMATTER = HtmlFormatter(nowrap=True)
CODE_STYLE = "\n".join(_FORMATTER.get_token_style_defs(".code"))
#: Where the converter's spacing is not TeX's: functions, slashes, bars, signs and big brackets.
_SPACING = {
    r"<mi>\\?(ln|log|exp|arg)</mi>": r'<mo lspace="0.15em" rspace="0.15em">\1</mo>',
    r'<mo(?=>&#x0002F;|>&#x0007C;| stretchy="true")': '<mo lspace="0" rspace="0"',
    r"<mi>&#x0007E;</mi>": "<mo>∼</mo>",
    r"(&#x0003D;</mo>)<mo>(?=&#x02212;)": r'\1<mo form="prefix">',
}
_ROW = re.compile(r"(?s)<tr\b.*?</tr>")
_CELL = re.compile(r"(?s)<(t[dh])\b([^>]*)>(.*?)</\1>")
#: A cell of this many characters is too long to keep on one line: anywhere, and on a phone.
_SENTENCE = 32
_PHRASE = 14


def _equation(tex: str, options: dict[str, bool]) -> str:
    try:
        element = convert_to_element(tex, display="block" if options["display_mode"] else "inline")
    except Exception:  # a slip in a user's notebook must not cost them its results
        return f"<code>{escape(tex)}</code>"
    # The converter writes its signs as character references, and leaves the author's text raw.
    math = ElementTree.tostring(element, encoding="unicode").replace("&amp;#x", "&#x")
    for pattern, spaced in _SPACING.items():
        math = re.sub(pattern, spaced, math)
    return math


_MARKDOWN = (
    MarkdownIt("commonmark")
    .enable("table")
    .use(dollarmath_plugin, renderer=_equation, double_inline=True)
    .use(amsmath_plugin, renderer=lambda tex: _equation(tex, {"display_mode": True}))
    # JupyterLab names headings like this, so one link serves both.
    .use(anchors_plugin, max_level=4, slug_func=lambda heading: heading.replace(" ", "-"))
)


def _length(cell: str) -> int:
    return len(Markup(cell).striptags())


def _boxed(table: re.Match) -> str:
    """A table, marked for the style sheet with its long cells and the names of its columns."""
    rows = [_CELL.findall(row) for row in _ROW.findall(table[0])]
    headers = [row for row in rows if all(tag == "th" for tag, _, _ in row)]
    names = [Markup(text).striptags() for _, _, text in headers[0]] if len(headers) == 1 else []
    wordy = any(_length(text) >= _SENTENCE for row in rows for tag, _, text in row if tag == "td")
    n_labels = sum(tag == "th" for tag, _, _ in rows[-1]) if rows else 0
    stacks = bool(names) and (wordy or n_labels > 2)  # a phone can keep two labels in view

    def marked_row(row: re.Match) -> str:
        columns = iter(names if stacks else ())

        def marked_cell(cell: re.Match) -> str:
            tag, attributes, text = cell.groups()
            if _length(text) >= _SENTENCE:
                attributes += ' class="sentence"'
            elif _length(text) >= _PHRASE:
                attributes += ' class="phrase"'
            if name := next(columns, ""):
                attributes += f' data-column="{escape(name)}"'
            return f"<{tag}{attributes}>{text}</{tag}>"

        return _CELL.sub(marked_cell, row[0])

    kind = "scroll stacks" if stacks else "scroll"
    n_columns = max(map(len, rows), default=1)
    marked = _ROW.sub(marked_row, table[0])
    return f'<div class="{kind}" tabindex="0" style="--columns: {n_columns}">{marked}</div>'


def scrolling(page: str) -> str:
    """Put each table in a box of its own, so that a wide one does not widen the page.

    On a phone, a table of numbers scrolls, and a table of sentences stacks each row's cells.
    """
    return re.sub(r"(?s)<table\b.*?</table>", _boxed, page)


def markdown(text: str) -> str:
    return scrolling(_MARKDOWN.render(text))


def with_equations(caption: str) -> Markup:
    """Plain text, but for what stands between dollar signs."""
    return Markup().join(
        Markup(_equation(part, {"display_mode": False})) if i % 2 else part
        for i, part in enumerate(MATH.split(caption))
    )


def code(source: str) -> Markup:
    return Markup(highlight(source, _LEXER, _FORMATTER))
