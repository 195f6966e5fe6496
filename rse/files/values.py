"""Read a column of cells as numbers, or as levels."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

#: What programs write for a gap. See `rse.read_table` for when these mean one among text.
WRITTEN_GAPS = {"na", "n/a", "n.a.", "nan", "<na>", "null", "#n/a"}
#: Among numbers, these mean a gap, in any letter case.
GAPS = WRITTEN_GAPS | {"", "?", "none", "-", "–", "—", "."}
_SPACES = " '’\u00a0\u202f"
UNITS = "$€£¥%"
#: A spreadsheet's error, or a duration of a day or more, as calamine gives it.
_STRAY = re.compile(r"#[A-Z/0]+[!?]|-?\d+ days?, \d+:.*|-?PT\d+H.*")


def _pattern(decimal: str, thousands: str) -> re.Pattern:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands}{_SPACES}]\d{{3}})+)"
    digits = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[+-]?\d+)?"
    sign = r"(?:[+−-]?(?:[$€£¥][ \u00a0]?)?|[$€£¥]-)"
    return re.compile(rf"(?ai){sign}(?:{digits}|inf|infinity)(?:[ \u00a0]?[%€])?")


_NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_PLAIN = {
    ".": str.maketrans("−", "-", f",{_SPACES}{UNITS}"),
    ",": str.maketrans("−,", "-.", f".{_SPACES}{UNITS}"),
}


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in _NUMBER.values())


def _inert(cell: object) -> object:
    """A cell that a spreadsheet will not run as a formula. A number or a lone sign is safe."""
    if not isinstance(cell, str):
        return cell
    cell = re.sub(r"\r\n?", "\n", cell)  # a lone CR is written unquoted, and would start a row
    return f"'{cell}" if re.match(r"(?s)\s*[=+\-@].|\t", cell) and not is_number(cell) else cell


def value_of(cell: str, decimal: str) -> float:
    """The number in a cell, or NaN. A percentage is a fraction, as in a spreadsheet."""
    if not _NUMBER[decimal].fullmatch(cell):
        return np.nan
    value = float(cell.translate(_PLAIN[decimal]))
    return float(f"{value / 100:.15g}") if cell.endswith("%") else value


def filled(cells: Iterable[str]) -> list[str]:
    """The distinct cells, less those that could mark a gap."""
    return [cell for cell in dict.fromkeys(cells) if cell.lower() not in GAPS]


def decimal_mark(text: pd.DataFrame, sep: str | None) -> str | None:
    """The mark shown by the numbers that can be read in one way alone, if there are any."""
    shown: dict[str, str] = {}
    doubtful: dict[str, str] = {}
    for name, column in text.items():
        own = filled(column.unique())
        if sum(map(is_number, own[:100])) < 0.8 * len(own[:100]):
            continue
        for cell in own:
            if "," in cell or ("." in cell and "." not in shown):
                marks = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell)]
                if len(marks) == 1:
                    shown.setdefault(marks[0], f"{cell!r} in column {name!r}")
                # A point groups thousands only where semicolons suggest a decimal comma.
                elif marks and ("," in cell or sep == ";"):
                    doubtful.setdefault(name, f"{cell!r} in column {name!r}")
    if len(shown) == 2:
        raise ValueError(f"it has both {' and '.join(shown.values())}; set decimal to '.' or ','")
    if doubtful and not shown:
        example = next(iter(doubtful.values()))
        raise ValueError(f"{example} could be a decimal or thousands; set decimal to '.' or ','")
    return next(iter(shown), None)


def are_levels(text: pd.Series, values: dict[str, float]) -> bool:
    """Whether a column is text, and not numbers with a slip, a unit or a mark like "<0.5"."""
    numbers = [cell for cell in values if is_number(cell)]
    if not numbers or len(numbers) == len(values):
        return not numbers
    words = text[text.isin(values.keys() - numbers)]
    n_numbers = text.isin(numbers).sum()
    if words.nunique() > 3 and len(words) > n_numbers / 10 and all(map(str.isdecimal, numbers)):
        return True  # codes, some of them with letters
    if len(numbers) > 10:
        return words.nunique() > len(numbers)
    # Among a few numbers, a level recurs, or is like "5more".
    return len(words) >= n_numbers or not words.is_unique or words.str.fullmatch(r"\d\S+").all()


def doubt_about_levels(text: pd.Series, values: dict[str, float]) -> str | None:
    """What a column of text has that suggests that it was meant as something else."""
    words = [cell for cell, value in values.items() if value != value]
    if words and text.isin(values.keys() - words).sum() >= text.isin(words).sum():
        return f"numbers, and {words[0]!r}"
    numbers = {cell: re.sub(r"^\D{1,7}|\D{1,7}$", "", cell) for cell in words[:1000]}
    beside = {cell: cell.replace(n, "0") for cell, n in numbers.items() if is_number(n)}
    common = Counter(beside.values()).most_common(3)  # a sign or a second unit makes another
    if len(values) > 20 and sum(n for _, n in common) > len(numbers) / 2:
        return f"numbers with text beside them, as in {next(iter(beside))!r}"
    return next(map(repr, filter(_STRAY.fullmatch, words)), None)


def spelt_twice(values: dict[str, float]) -> tuple[str, str] | None:
    """Two cells of one value that could be different codes. 2 and 2.0 are not taken for codes."""
    seen: dict[float, str] = {}
    for cell, value in values.items():
        is_code = cell.isdecimal() or (value % 1 and re.fullmatch(r"\d+[.,]\d{1,4}", cell))
        if is_code and seen.setdefault(value, cell) != cell:
            return seen[value], cell
    return None


def as_known_levels(text: pd.Series, levels: list, decimal: str) -> pd.Series:
    """Match a model's `levels` by spelling or, as 1.0 matches 1, by a value that only one has."""
    spelt = {str(level): level for level in levels}
    for name in [name for name in spelt if name.lower() in ("true", "false")]:
        spelt = dict.fromkeys([name.upper(), name.title(), name.lower()], spelt[name]) | spelt
    values = [value_of(v, decimal) if isinstance(v, str) else v for v in levels]
    counts = Counter(values)
    valued = {
        value: level
        for value, level in zip(values, levels, strict=True)
        if counts[value] == 1 and (value is level or (value % 1 == 0 and abs(value) < 2**53))
    }
    found = {
        cell: spelt.get(cell, valued.get(value_of(cell, decimal), str(cell)))
        for cell in text.unique()
        if cell in spelt or cell.lower() not in WRITTEN_GAPS | {"", "?"}
    }
    return pd.Series([found.get(cell) for cell in text], text.index, dtype=object)
