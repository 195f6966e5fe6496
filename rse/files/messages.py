"""The wording that notes and refusals about a file share."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pandas as pd

_QUOTED = r"""'(?:\\.|[^'\\])*'|"[^"]*\""""
_OPTIONS = "sep|decimal|header|encoding|sheet|skip|na_values|categorical|numerical|drop|keep|group"
_MENTION = re.compile(rf"(?<!\w)(?:{_QUOTED}|(set|check|in|or) ({_OPTIONS}|cost|scoring)\b)")


class Note(NamedTuple):
    """Something that was left out, merged or grouped."""

    text: str
    #: The column that it concerns, if only one.
    column: str | None = None
    #: How to undo it, where the reader can give options.
    advice: str = ""
    #: "note", or "leak" for a column that was recorded after the outcome.
    kind: str = "note"

    def __str__(self) -> str:
        return f"{self.text} {self.advice}".strip()


def as_flags(message: str) -> str:
    """A message with each option spelt as on the command line. Quoted text is left alone."""

    def spell(match: re.Match) -> str:
        word, option = match.groups()
        return f"{word} --{option.replace('_', '-')}" if option else match[0]

    return _MENTION.sub(spell, message)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Start each refusal with the file's name."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from error


def located(lines: pd.Index) -> str:
    """How many lines, and where."""
    if len(lines) == 1:
        return f"1 (line {lines[0]})"
    return f"{len(lines):,} (the first is line {lines[0]})"


def some(names: Iterable[str]) -> str:
    """Quoted names. A long list loses its middle."""
    quoted = [repr(name) for name in names]
    return ", ".join(quoted if len(quoted) <= 12 else [*quoted[:8], "…", *quoted[-3:]])
