"""The `rse` command."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rse import __version__
from rse.batch import Failed, Refused

#: Put before the value of a -p, or argparse would take one such as -1e-3 for a flag.
_NOT_A_FLAG = "\0"


def _jobs(text: str) -> int:
    if not text.removeprefix("-").isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"give a number of cores, or -1 for all, not {text!r}")
    return int(text)


def _path(text: str) -> Path:
    return Path(os.path.expanduser(text))  # Windows's shells leave "~" as it is


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**31:
        raise argparse.ArgumentTypeError(f"give a whole number from 0 to {2**31 - 1}, not {text!r}")
    return int(text)


def _leaves(text: str) -> int:
    if not text.isdecimal() or not 2 <= int(text) < 2**31:
        raise argparse.ArgumentTypeError(f"give a whole number of at least 2, not {text!r}")
    return int(text)


#: Options, each with its placeholder and help. Those that take a list come first.
_LISTS = {
    "drop": ("COLUMN", "leave these out"),
    "categorical": ("COLUMN", "take these as text, exactly as they are written"),
    "numerical": ("COLUMN", "treat these as numbers, though they could be codes"),
    "keep": ("COLUMN", "use these, though they look like identifiers, dates or leaks"),
    "cost": ("CLASS=WEIGHT", "what a mistake on a row of this class costs (default: 1)"),
    "na_values": ("TEXT", "what marks a missing value, besides an empty cell"),
    "skip": ("LINE", "leave these lines out, such as units or a footnote"),
}
_SETTINGS = {
    "group": ("COLUMN", "hold out together the rows that share its value, such as one person's"),
    "sep": ("CHAR", "a character, tab or space (default: found from the file)"),
    "decimal": ("CHAR", ". or , (default: found from the file)"),
    "header": ("N", "how many rows lie above the header, or none if there is no header"),
    "encoding": ("NAME", "such as cp1252 or utf-16 (default: utf-8)"),
    "sheet": ("NAME", "the worksheet of a workbook"),
    "scoring": ("NAME", "what to tune for, such as balanced_accuracy, f1_macro or roc_auc"),
    "method": ("NAME", "keep this tree from the report's table, such as CART, in place of ours"),
}
_READING = ("na_values", "skip", "sep", "decimal", "header", "encoding", "sheet")


def _add_options(command: argparse.ArgumentParser, names: Iterable[str]) -> None:
    for name in names:
        metavar, text = (_LISTS | _SETTINGS)[name]
        flag = "--" + name.replace("_", "-")
        if name in _LISTS:
            command.add_argument(flag, metavar=metavar, help=text, nargs="+", action="extend")
        else:
            command.add_argument(flag, metavar=metavar, help=text)


def _given(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def _add_analyse(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add(
        "file", type=_path, metavar="FILE", help="CSV, TSV or xlsx; up to 50 MB and 5 million cells"
    )
    add("--target", required=True, metavar="COLUMN", help="the column that holds the classes")
    add("--out", type=_path, metavar="DIR", help="default: results/FILE_COLUMN")
    add("--jobs", type=_jobs, default=-1, metavar="N", help="default: all cores")
    add("--seed", type=_seed, default=0, metavar="N", help="default: 0")
    add("--max-leaves", type=_leaves, metavar="N", help="the most leaves, or rules, in the tree")
    _add_options(command, _LISTS | _SETTINGS)
    command.set_defaults(run=_analyse)


def _add_predict(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("model", type=_path, metavar="MODEL", help="a tree from rse analyse or rse.export_json")
    add("file", type=_path, metavar="FILE", help="by default, read as the model's own file was")
    add("--out", type=_path, metavar="FILE", help="a CSV or TSV file (default: print the rows)")
    _add_options(command, _READING)
    command.set_defaults(run=_predict)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="rse", description="Two-term RS-entropy decision trees.")
    parser.add_argument("--version", action="version", version=f"rse {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    reproduce = commands.add_parser("reproduce", help="regenerate the figures and tables")
    _add_analyse(commands.add_parser("analyse", help="compare the methods on your own table"))
    _add_predict(commands.add_parser("predict", help="label a file's rows with a saved tree"))
    refresh = commands.add_parser("refresh", help="rerun a checkout's notebooks in place")
    for command in (reproduce, refresh):
        command.add_argument(
            "notebooks",
            nargs="*",
            metavar="NOTEBOOK",
            help="numbers, names or files (default: 00 to 10)",
        )
        command.add_argument("--all", action="store_true", help="also those beyond the paper")
    reproduce.add_argument(
        "--out", type=_path, default="results", metavar="DIR", help="default: results"
    )
    reproduce.add_argument("--jobs", type=_jobs, default=-1, metavar="N", help="default: all cores")
    reproduce.add_argument(
        "-p",
        nargs=2,
        type=lambda word: word.removeprefix(_NOT_A_FLAG),
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        dest="parameters",
        help="set a notebook parameter, such as -p seed 3 or -p datasets wine,car",
    )
    reproduce.set_defaults(run=_reproduce)
    refresh.set_defaults(run=_refresh)
    return parser


# Each command imports what it needs, so that --help and refusals come at once.


def _reproduce(arguments: argparse.Namespace) -> int:
    from rse.batch import catalogue

    notebooks = catalogue.select(arguments.notebooks, arguments.all)
    requests = catalogue.parse(notebooks, dict(arguments.parameters))
    from rse.batch.runner import reproduce

    return 0 if reproduce(requests, arguments.out, arguments.jobs) else 1


def _analyse(arguments: argparse.Namespace) -> None:
    from rse.analyse.command import analyse

    options = _given(arguments, "target", "max_leaves", *_LISTS, *_SETTINGS)
    print(f"Open {analyse(arguments.file, options, arguments.out, arguments.seed, arguments.jobs)}")


def _predict(arguments: argparse.Namespace) -> None:
    from rse.analyse.predict import predict

    predict(arguments.model, arguments.file, arguments.out, _given(arguments, *_READING))


def _refresh(arguments: argparse.Namespace) -> None:
    from rse.batch import catalogue, runner

    runner.refresh(catalogue.select(arguments.notebooks, arguments.all))


def main(argv: list[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack a letter of a path
        sys.stdout.reconfigure(errors="backslashreplace")
    words = list(sys.argv[1:] if argv is None else argv)
    for i in range(2, len(words)):
        if words[i - 2] == "-p":
            words[i] = _NOT_A_FLAG + words[i]
    arguments = _parser().parse_args(words)
    # A job scheduler's SIGTERM stops the kernels and keeps what is finished, as Ctrl-C does.
    usual_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return arguments.run(arguments) or 0
    except (Refused, Failed) as error:
        print(f"rse: {error}", file=sys.stderr)
        return 2 if isinstance(error, Refused) else 1
    except BrokenPipeError:  # the reader, such as head, has had enough
        return 141
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"rse: {place}{error.strerror or error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("rse: interrupted; finished results are kept", file=sys.stderr)
        return 130
    finally:
        signal.signal(signal.SIGTERM, usual_handler)
