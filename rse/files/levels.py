"""Read cells as levels: which spellings are one level, and which mark a missing value."""

import re
from collections import defaultdict
from collections.abc import Collection

import pandas as pd

from rse.files.messages import Note
from rse.files.values import MISSING_IN_TEXT, is_blank, value_of
from rse.spelling import only_ones, spelling_key

_WORD = re.compile(r"[^\W\d_]{3}")
_GENOTYPE = re.compile(r"(?:(\w)\1)+")  # such as AaBb
#: As short as codes, but people type them in either case.
_SHORT_WORDS = {"no", "ok", "y", "n", "m", "f"}


def merged(cells: pd.Series, notes: list[Note]) -> pd.Series:
    """Give levels that differ only in case or white space their commonest spelling.

    In short codes, such as AA, Aa and aa, case may carry meaning, so there it is kept.
    """
    spellings = defaultdict(list)
    for cell in cells.value_counts(sort=False).sort_values(ascending=False, kind="stable").index:
        spellings[spelling_key(cell)].append(cell)
    clashes = {key: alike for key, alike in spellings.items() if len(alike) > 1}
    codes = {key for key in clashes if not _WORD.search(key) or _GENOTYPE.fullmatch(key)}
    if codes <= _SHORT_WORDS:
        codes = set()

    changes = {}
    for key, alike in clashes.items():
        commonest: dict[str, str] = {}
        for cell in alike:
            level = commonest.setdefault(" ".join(cell.split()) if key in codes else key, cell)
            if level != cell:
                changes[cell] = level
    if not changes:
        return cells
    cell, level = next(iter(changes.items()))
    text = f"In column {cells.name!r}, spellings such as {cell!r} and {level!r} are merged."
    notes.append(Note(text, str(cells.name), "To keep them apart, list it in categorical."))
    return cells.map(changes).fillna(cells).astype(cells.dtype)


def missing_marks(levels: Collection[str]) -> list[str]:
    """The levels that programs write for a missing value. But NA beside EU and AS is a code."""
    marks = [level for level in levels if level.lower() in MISSING_IN_TEXT]
    if not marks:
        return []
    others = [level for level in levels if level.lower() not in MISSING_IN_TEXT]
    n_like_na = sum(bool(re.fullmatch("(?!N[Oo]|OK)[A-Z][A-Za-z]", level)) for level in others)
    if n_like_na and n_like_na >= len(others) / 2:
        return [mark for mark in marks if mark not in ("NA", "Na")]
    return marks


def as_known(cells: pd.Series, levels: list, decimal: str) -> pd.Series:
    """Match a model's `levels` by spelling or, as 1.0 matches 1, by a value that only one has."""
    exact = {str(level): level for level in levels}
    by_spelling = only_ones(spelling_key(str(level)) for level in levels)
    by_value = only_ones(_value(level, decimal) for level in levels)
    by_value.pop(None, None)

    def match(cell: str) -> object:
        if cell in exact:
            return exact[cell]
        code = by_spelling.get(spelling_key(cell), by_value.get(value_of(cell, decimal), -1))
        if code >= 0:
            return levels[code]
        return None if is_blank(cell) or cell.lower() in MISSING_IN_TEXT else str(cell)

    matches = {cell: match(cell) for cell in cells.unique()}
    return pd.Series([matches[cell] for cell in cells], cells.index, dtype=object)


def _value(level: object, decimal: str) -> object:
    """Text has a value only if it is a whole number: the code 250.1 is not 250.10."""
    if not isinstance(level, str):
        return level
    value = value_of(level, decimal)
    return value if value % 1 == 0 and abs(value) < 2**53 else None
