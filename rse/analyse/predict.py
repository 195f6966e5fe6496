"""Label the rows of a file with a saved tree."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

import rse
from rse.batch import Refused
from rse.batch.folders import replace_file
from rse.files.messages import Note, as_flags, naming
from rse.files.reading import File
from rse.files.values import inert
from rse.publish.tables import for_excel


@contextmanager
def refusing() -> Iterator[None]:
    """Turn what is wrong with a user's file into one line, which names flags."""
    try:
        yield
    except OSError as error:
        raise Refused(f"cannot read {error.filename!r}: {error.strerror}") from error
    except ValueError as error:
        raise Refused(as_flags(" ".join(str(error).splitlines()))) from error


def predict(model: Path, path: Path, out: Path | None, options: dict[str, Any]) -> None:
    """Write the file's own columns, then `prediction` and each class's probability.

    `options` are those of `read_table`, and overrule the model's. With no `out`, print the rows.
    """
    with refusing():
        if out:
            _check_target(out, model, path)
        labelled, file = _labelled(model, path, options)
    text = _as_csv(labelled, file, out)
    if out:
        _write_whole(for_excel(text), out)
    else:
        rest = memoryview(text.encode())
        while rest:  # an unbuffered stream may take only a part, and fail at the next write
            rest = rest[sys.stdout.buffer.write(rest) :]
        sys.stdout.flush()
    for note in file.notes:
        print(f"rse: note: {as_flags(str(note))}", file=sys.stderr)
    if out:
        print(f"Wrote {out}; rows labelled: {len(labelled):,}")


def _labelled(model: Path, path: Path, options: dict[str, Any]) -> tuple[pd.DataFrame, File]:
    tree = rse.load_json(model)
    names = tree.columns_.names
    needed = [names[j] for j in sorted(set(tree.tree_.feature[~tree.tree_.is_leaf]))]
    with naming(path):
        file = File.read(path, options, options.pop("skip", ()), like=tree)
        table = file.table_like(tree, needed)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        warnings.filterwarnings("ignore", "X has feature names")  # a tree fitted to an array
        shares = tree.predict_proba(table.reindex(columns=names))
    file.notes += [Note(str(warning.message)) for warning in caught]

    added = {"prediction": [str(label) for label in tree.classes_[shares.argmax(axis=1)]]}
    added |= {f"probability_{c}": share for c, share in zip(tree.classes_, shares.T, strict=True)}
    prefix = ""
    while any(prefix + name in file.text for name in added):
        prefix += "new_"
    if prefix:
        note = f"Their names are taken, so the added columns start with {prefix!r}."
        file.notes.append(Note(note))
    predictions = pd.DataFrame(added, file.text.index).add_prefix(prefix)
    return pd.concat([file.text, predictions], axis=1), file


def _as_csv(labelled: pd.DataFrame, file: File, out: Path | None) -> str:
    """Spelt like the file, so that it opens in the spreadsheet program that saved that."""
    sep = ";" if file.options.get("sep") == ";" else ","
    if out and out.suffix.lower() == ".tsv":
        sep = "\t"
    safe = labelled.map(inert).rename(columns=inert)
    n_changed = (safe.values != labelled.values).sum() + (safe.columns != labelled.columns).sum()
    if n_changed:
        note = f"Cells given an apostrophe, lest they run as formulas: {n_changed:,}."
        file.notes.append(Note(note))
    decimal = file.options.get("decimal", ".")
    return safe.to_csv(index=False, sep=sep, decimal=decimal, lineterminator="\n")


def _check_target(out: Path, *sources: Path) -> None:
    if out.exists() and not out.is_file():
        raise Refused(f"--out {out} is not a regular file")
    if out.exists() and any(map(out.samefile, sources)):
        raise Refused(f"--out {out} would overwrite what is read; choose another file")
    if out.suffix.lower() not in (".csv", ".tsv", ".txt", ""):
        raise Refused(f"--out writes CSV or TSV, so it cannot end in {out.suffix}")


def _write_whole(content: bytes, out: Path) -> None:
    try:
        replace_file(out.resolve(), content)
    except OSError as error:
        raise Refused(f"cannot write {out}: {error.strerror}") from error
