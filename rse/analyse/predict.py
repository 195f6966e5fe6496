"""Label the rows of a file with a saved tree."""

import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

import rse
from rse.batch import Refused
from rse.files.reading import Reading, as_flags
from rse.files.values import _inert


@contextmanager
def refusing() -> Iterator[None]:
    """Turn what is wrong with a user's file into one line, which names flags."""
    try:
        yield
    except OSError as error:
        raise Refused(f"cannot read {error.filename!r}: {error.strerror}") from error
    except ValueError as error:
        raise Refused(as_flags(" ".join(str(error).splitlines()))) from error


def predict(model: Path, file: Path, out: Path | None, options: dict[str, Any]) -> None:
    """Write the file's own columns, then `prediction` and each class's probability.

    `options` are those of `read_table`, and overrule the model's. With no `out`, print the rows.
    """
    with refusing():
        if out:
            _check_target(out, model, file)
        labelled, read = _labelled(model, file, options)

    # Spelt like the file, the result opens in the spreadsheet program that saved it.
    sep = ";" if read.options.get("sep") == ";" else ","
    sep = "\t" if out and out.suffix.lower() == ".tsv" else sep
    inert = labelled.map(_inert).rename(columns=_inert)
    if n := (inert.values != labelled.values).sum() + (inert.columns != labelled.columns).sum():
        read.notes.append(f"Cells given an apostrophe, lest they run as formulas: {n:,}.")
    text = inert.to_csv(
        index=False, sep=sep, decimal=read.options.get("decimal", "."), lineterminator="\n"
    )
    if out:
        # Without a byte order mark, Excel takes accented text for the computer's own encoding.
        _write_whole(text.encode("ascii" if text.isascii() else "utf-8-sig"), out)
    else:
        rest = memoryview(text.encode())
        while rest:  # an unbuffered stream may take only a part, and fail at the next write
            rest = rest[sys.stdout.buffer.write(rest) :]
        sys.stdout.flush()
    for note in read.notes:
        print(f"rse: note: {as_flags(note)}", file=sys.stderr)
    if out:
        print(f"Wrote {out}; rows labelled: {len(labelled):,}")


def _labelled(model: Path, file: Path, options: dict[str, Any]) -> tuple[pd.DataFrame, Reading]:
    tree = rse.load_json(model)
    names, nodes = tree.columns_.names, tree.tree_
    needed = {names[j] for j in nodes.feature[~nodes.is_leaf]}
    read = Reading.of(file, options, options.pop("skip", ()), like=tree, needed=needed)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        warnings.filterwarnings("ignore", "X has feature names")  # a tree fitted to an array
        shares = tree.predict_proba(read.table.reindex(columns=names))
    read.notes += [str(warning.message) for warning in caught]

    added = {"prediction": [str(label) for label in tree.classes_[shares.argmax(axis=1)]]}
    added |= {f"probability_{c}": share for c, share in zip(tree.classes_, shares.T, strict=True)}
    prefix = ""
    while any(prefix + name in read.text for name in added):
        prefix += "new_"
    if prefix:
        read.notes.append(f"Their names are taken, so the added columns start with {prefix!r}.")
    return read.text.join(pd.DataFrame(added, read.text.index).add_prefix(prefix)), read


def _check_target(out: Path, *sources: Path) -> None:
    if out.exists() and not out.is_file():
        raise Refused(f"--out {out} is not a regular file")
    if out.exists() and any(map(out.samefile, sources)):
        raise Refused(f"--out {out} would overwrite what is read; choose another file")
    if out.suffix.lower() not in (".csv", ".tsv", ".txt", ""):
        raise Refused(f"--out writes CSV or TSV, so it cannot end in {out.suffix}")


def _write_whole(content: bytes, out: Path) -> None:
    """If the disk fills, an earlier file stays as it was."""
    try:
        (target := out.resolve()).parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as staging:
            Path(staging, "rows").write_bytes(content)
            Path(staging, "rows").replace(target)
    except OSError as error:
        raise Refused(f"cannot write {out}: {error.strerror}") from error
