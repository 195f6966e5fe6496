"""Speak to a report's reader, who either edits the notebook or typed `rse analyse`."""

import html
import os
import shlex
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from IPython.display import display

from rse.files.messages import as_flags
from rse.files.reading import as_list

_DEFAULTS = {
    "header": "auto",
    "encoding": "utf-8",
    "scoring": "accuracy",
    "max_leaves": 0,
    "seed": 0,
}


class Passage(NamedTuple):
    """Its kind is "text", "note", "leak", "title", "command", or "links", which alone is HTML."""

    text: str
    kind: str = "text"


@dataclass(frozen=True)
class Reader:
    """`options` are the notebook's parameters, and `typed` any command's file and folder."""

    options: dict[str, Any]
    typed: Sequence[str] = ()

    def say(self, passages: Iterable[Passage]) -> None:
        """Show text literally, whatever characters the user's names contain."""
        for text, kind in passages:
            if kind == "links":
                display({"text/html": f"<p>{text}</p>"}, raw=True)
                continue
            tag = {"title": "h1", "command": "pre"}.get(kind, "p")
            if self.typed and tag == "p":
                text = as_flags(text)
            look = f'class="{kind} tex2jax_ignore mathjax_ignore" style="white-space: pre-wrap"'
            page = f"<{tag} {look}>{html.escape(text)}</{tag}>"
            display({"text/plain": text, "text/html": page}, raw=True)

    def name_of(self, option: str) -> str:
        return _flag(option) if self.typed else option

    def how_to_drop(self, column: str) -> str:
        if self.typed:
            return f"add {_shell(_flags({'drop': column}))}"
        return f"set drop = {[*as_list(self.options.get('drop')), column]!r}"

    def how_to_get(self, method: str) -> str:
        """The whole command, or the line of the notebook, that keeps another method's tree."""
        if not self.typed:
            return f"method = {method!r}"
        file, folder = self.typed
        options = self.options | {"method": method, "out": folder}
        return _shell(["rse", "analyse", _argument(file), *_flags(options)])

    def how_to_predict(self, model: Path, stray_lines: list[int]) -> str:
        """The command that labels the user's file with the saved model."""
        file = Path("new.csv")
        skip = []
        if self.typed:
            file = Path(self.typed[0])
            model = Path(self.typed[1], model.name)
            skip = stray_lines
        out = f"{file.stem}_labelled.csv"
        words = ["rse", "predict", _argument(model), _argument(file), *_flags({"out": out})]
        if skip:
            words += ["--skip", *map(str, skip)]
        return _shell(words)


def _flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def _flags(options: dict[str, Any]) -> Iterator[str]:
    for option, given in options.items():
        if given != _DEFAULTS.get(option, ""):
            for value in map(str, as_list(given)):
                if value.startswith("-"):
                    yield f"{_flag(option)}={value}"
                else:
                    yield from (_flag(option), value)


def _argument(path: str | Path) -> str:
    """A path that cannot be taken for a flag."""
    return f"./{path}" if str(path).startswith("-") else Path(path).as_posix()


def _shell(words: Iterable[str]) -> str:
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
