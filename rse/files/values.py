"""What one cell holds: a missing value, or a number and its unit."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

#: What programs write for a missing value. `levels.missing_marks` says when these are one.
MISSING_IN_TEXT = {"na", "n/a", "n.a.", "nan", "<na>", "null"}
DASHES = {"-", "–", "—", "."}
#: Among numbers, these mean a missing value, in any letter case.
MISSING_IN_NUMBERS = MISSING_IN_TEXT | DASHES | {"", "?", "none"}
#: An empty cell, a question mark or a spreadsheet's error, such as #DIV/0!.
_BLANK = re.compile(r"|\?|#[A-Z/0]+[!?]|(?i:#n/a)|Err:\d{3}")

_SPACES = " '’\u00a0\u202f"
_SIGNS = "$¢£¥฿\u20a0-\u20c0"  # the range is Unicode's block of currency signs, with € and ₹
_CURRENCY = re.compile(
    rf"[A-Z]{{0,2}}[{_SIGNS}]|AUD|BRL|CAD|CHF|CNY|EUR|GBP|INR|JPY|PLN|SEK|USD|Rs\.?|kr\.?|zł"
)
_UNIT = rf"(?:[^\W\d_]|[%‰°/{_SIGNS}])[^\s\d]{{0,11}}[23]?(?: [^\W\d_]{{1,6}})?"


def _digits(decimal: str, thousands: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{thousands}{_SPACES}][0-9]{{3}})+"
    if thousands == ",":  # India writes 12,34,567
        grouped += r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"
    whole = rf"(?:{grouped}|[0-9]+)"
    return rf"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]+)?"


_DIGITS = {".": _digits(".", ","), ",": _digits(",", ".")}
_INFINITY = r"(?ai:inf|infinity)\Z"
#: A bare number, by its decimal mark.
_NUMBER = {mark: re.compile(rf"[+-]?(?:{d}|{_INFINITY})") for mark, d in _DIGITS.items()}
_AMOUNT = re.compile(
    rf"(?P<sign>[+−-]?)(?:(?P<before>{_CURRENCY.pattern})\s?(?P<late_sign>-?))?"
    rf"(?P<digits>{_DIGITS['.']}|{_DIGITS[',']}|{_INFINITY})(?:\s?(?P<after>{_UNIT}))?"
)
_PLAIN = {".": str.maketrans("", "", f",{_SPACES}"), ",": str.maketrans(",", ".", f".{_SPACES}")}


class Number(str):
    """A cell that a workbook stores as a number, so that its decimal mark needs no guess."""


class Percentage(Number):
    """A number that a workbook shows as a percentage. It is spelt as it is stored: 0.45 for 45%."""


class Amount(NamedTuple):
    """A cell such as "-$1,200" or "85 kg": its bare number, as it is spelt, and its unit."""

    number: str
    unit: str = ""

    @property
    def marks(self) -> list[str]:
        """The decimal marks with which the number can be read."""
        return [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(self.number)]

    def value(self, decimal: str) -> float:
        """NaN if it does not fit the mark. A percentage is a fraction, as in a spreadsheet."""
        if not _NUMBER[decimal].fullmatch(self.number):
            return np.nan
        value = float(self.number.translate(_PLAIN[decimal]))
        return float(f"{value / 100:.15g}") if self.unit == "%" else value


def amount_in(cell: str) -> Amount | None:
    if _NUMBER["."].fullmatch(cell):  # the usual case, and far quicker
        return Amount(cell)
    match = _AMOUNT.fullmatch(cell)
    if not match:
        return None
    sign = "-" if match["late_sign"] or match["sign"] in ("-", "−") else ""
    unit = " ".join(filter(None, [match["before"], match["after"]]))
    if len(unit) > 1 and not is_currency(unit):  # KG is kg, and lbs is lb, but ms is not m
        unit = re.sub(r"(?<=\w\w)s$", "", unit.lower().rstrip("."))
    return Amount(sign + match["digits"], unit)


def is_currency(unit: str) -> bool:
    return bool(_CURRENCY.fullmatch(unit))


def is_plain(unit: str) -> bool:
    """Whether a cell with this unit is surely a number. "5kg" or "2nd" could be a name."""
    return unit in ("", "%") or is_currency(unit)


def is_number(cell: str) -> bool:
    amount = amount_in(cell)
    return amount is not None and is_plain(amount.unit)


def value_of(cell: str, decimal: str) -> float:
    """The number in a cell for which `is_number` holds, or NaN."""
    amount = amount_in(cell)
    return amount.value(decimal) if amount and is_plain(amount.unit) else np.nan


def is_numerical(column: pd.Series) -> bool:
    return column.dtype.kind in "if"


def is_whole(column: pd.Series) -> bool:
    return is_numerical(column) and bool(((column % 1 == 0) & (column.abs() < 2**63)).all())


def is_blank(cell: str) -> bool:
    """Whether a cell is a missing value in any kind of column."""
    return bool(_BLANK.fullmatch(cell))


def filled(cells: Iterable[str]) -> list[str]:
    """The distinct cells, less those that mark a missing value among numbers."""
    return [
        c for c in dict.fromkeys(cells) if c.lower() not in MISSING_IN_NUMBERS and not is_blank(c)
    ]


def tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip())


def inert(cell: object) -> object:
    """A cell that a spreadsheet will not run as a formula. A number or a lone sign is safe."""
    if not isinstance(cell, str):
        return cell
    cell = re.sub(r"\r\n?", "\n", cell)  # a lone CR is written unquoted, and would start a row
    return f"'{cell}" if re.match(r"(?s)\s*[=+\-@].|\t", cell) and not is_number(cell) else cell
