"""A progress bar with the time left, wherever a person is waiting."""

import io
import os
import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

from rse.workers import LISTENERS

T = TypeVar("T")
#: Set in the kernels of a batch run, which relays their bars to the terminal.
RELAYED = "RSE_RELAY_PROGRESS"
_LAYOUT = "{desc} |{bar:16}| {postfix[0]}/{total_fmt}, {remaining} left"


class _Output(io.TextIOBase):
    """One output of a cell, which each write replaces."""

    encoding = "utf-8"

    def __init__(self) -> None:
        from IPython.display import display

        self.handle = display({"text/plain": ""}, raw=True, display_id=True)

    def write(self, text: str) -> int:
        self.handle.update({"text/plain": text.strip()} if text.strip() else {}, raw=True)
        return len(text)


def is_attended() -> bool:
    """Whether this is a notebook's kernel, with a person at its front end."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    kernel = getattr(shell, "kernel", None)
    if kernel is None:
        return False
    # A front end offers to answer input(). nbval and papermill do not.
    return bool(kernel.get_parent().get("content", {}).get("allow_stdin"))


def progress(results: Iterable[T], total: int, label: str = "") -> Iterator[T]:
    """Yield `results` as they come, and show how many of `total` are done.

    A slow search in this process moves the bar between one result and the next.
    """
    is_watched = is_attended() or RELAYED in os.environ or sys.stderr.isatty()
    if not (is_watched and total):
        yield from results
        return
    file = _Output() if is_attended() else sys.stderr
    # Calls differ much in length, so the mean of all predicts better than the last few.
    style = {"smoothing": 0, "miniters": 0, "leave": False, "bar_format": _LAYOUT}
    with tqdm(desc=label, total=total, file=file, postfix=[0], **style) as bar:

        def move(share_of_next: float) -> None:
            bar.update(min(bar.postfix[0] + share_of_next, total) - bar.n)

        LISTENERS.append(move)
        try:
            for result in results:
                yield result
                bar.postfix[0] += 1
                move(0)
        finally:
            LISTENERS.remove(move)
