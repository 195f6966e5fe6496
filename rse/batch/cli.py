"""The `rse` command."""

import argparse
import sys
from pathlib import Path

from rse import __version__
from rse.batch import Failed, Refused


def _jobs(text: str) -> int:
    if not text.removeprefix("-").isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"give a number of cores, or -1 for all, not {text!r}")
    return int(text)


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**31:
        raise argparse.ArgumentTypeError(f"give a whole number from 0 to {2**31 - 1}, not {text!r}")
    return int(text)


#: The options of `analyse` that say how to read the file: each one's placeholder and help.
_LISTS = {
    "drop": ("COLUMN", "leave these out"),
    "categorical": ("COLUMN", "treat these numbers as levels"),
    "keep": ("COLUMN", "use these, though they look like identifiers or dates"),
    "na_values": ("TEXT", "what marks a gap, besides an empty cell"),
}
_SETTINGS = {
    "sep": ("CHAR", "a character, tab or space (default: found from the file)"),
    "decimal": ("CHAR", ". or , (default: found from the file)"),
    "header": ("N", "how many rows lie above the header, or none if there is no header"),
    "encoding": ("NAME", "such as cp1252 or utf-16 (default: utf-8)"),
    "sheet": ("NAME", "the worksheet of an xlsx file"),
}


def _add_analyse(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("file", type=Path, metavar="FILE", help="CSV, TSV or xlsx; up to 50 MB and 5 million cells")
    add("--target", required=True, metavar="COLUMN", help="the column that holds the classes")
    add("--out", type=Path, metavar="DIR", help="default: results/FILE_COLUMN")
    add("--jobs", type=_jobs, default=-1, metavar="N", help="default: all cores")
    add("--seed", type=_seed, default=0, metavar="N", help="default: 0")
    for name, (metavar, text) in _LISTS.items():
        flags = dict.fromkeys([f"--{name.replace('_', '-')}", f"--{name}"])
        add(*flags, nargs="+", action="extend", metavar=metavar, help=text)
    for name, (metavar, text) in _SETTINGS.items():
        add(f"--{name}", metavar=metavar, help=text)
    command.set_defaults(run=_analyse)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="rse", description="Two-term RS-entropy decision trees.")
    parser.add_argument("--version", action="version", version=f"rse {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    reproduce = commands.add_parser("reproduce", help="regenerate the figures and tables")
    _add_analyse(commands.add_parser("analyse", help="compare the methods on your own table"))
    refresh = commands.add_parser("refresh", help="rerun a checkout's notebooks in place")
    for command in (reproduce, refresh):
        command.add_argument(
            "notebooks", nargs="*", metavar="NOTEBOOK", help="numbers or names (default: 00 to 10)"
        )
        command.add_argument("--all", action="store_true", help="also those beyond the paper")
    reproduce.add_argument(
        "--out", type=Path, default="results", metavar="DIR", help="default: results"
    )
    reproduce.add_argument("--jobs", type=_jobs, default=-1, metavar="N", help="default: all cores")
    reproduce.add_argument(
        "-p", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"), dest="parameters",
        help="set a notebook parameter, such as -p seed 3 or -p datasets wine,car",
    )  # fmt: skip
    reproduce.set_defaults(run=_reproduce)
    refresh.set_defaults(run=_refresh)
    return parser


# Each command imports what it needs, so that --help and refusals come at once.


def _reproduce(arguments: argparse.Namespace) -> None:
    from rse.batch import catalogue

    notebooks = catalogue.select(arguments.notebooks, arguments.all)
    changes = catalogue.parse(notebooks, arguments.parameters)
    from rse.batch.runner import reproduce

    print(f"Open {reproduce(changes, arguments.out, arguments.jobs)}")


def _analyse(arguments: argparse.Namespace) -> None:
    from rse.batch.analyse import analyse

    options = {name: getattr(arguments, name) for name in ("target", *_LISTS, *_SETTINGS)}
    options = {name: value for name, value in options.items() if value is not None}
    print(f"Open {analyse(arguments.file, options, arguments.out, arguments.seed, arguments.jobs)}")


def _refresh(arguments: argparse.Namespace) -> None:
    from rse.batch import catalogue, runner

    runner.refresh(catalogue.select(arguments.notebooks, arguments.all))


def main(argv: list[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        arguments.run(arguments)
    except (Refused, Failed) as error:
        print(f"rse: {error}", file=sys.stderr)
        return 2 if isinstance(error, Refused) else 1
    except KeyboardInterrupt:
        print("rse: interrupted; finished results are kept", file=sys.stderr)
        return 130
    return 0
